package waiting

import (
	"strings"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/handlers/approvals"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
)

func showApprovals(r *ui.Request) error {
	after, err := paging.ParsePlace(r.Query("cursor"))
	if err != nil {
		return err
	}
	list, err := approvals.List(r.Call, after, ui.PageSize)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Approvals"}, inbox(list))
}

func askToDecide(r *ui.Request, id event.ID) error {
	approval, err := approvals.Get(r.Call, id)
	if err != nil {
		return err
	}
	return r.Render(decisionDialog(approval))
}

func decide(r *ui.Request, id event.ID) error {
	approved, err := ui.IsApproval(r.Form)
	if err != nil {
		return err
	}
	r.Once()
	decision := approvals.Decision{Step: r.Form.Get("step"), Comment: strings.ReplaceAll(r.Form.Get("comment"), "\r\n", "\n")}
	if _, err = approvals.Decide(r.Call, id, approved, decision); approved {
		return parts.Done(r, err, "You have approved it.")
	}
	return parts.Done(r, err, "You have rejected it.")
}

// deciders names the roles that may decide.
func deciders(a approvals.Approval) string {
	var roles []string
	for _, role := range a.Roles {
		roles = append(roles, string(role))
	}
	return strings.Join(roles, ", ")
}
