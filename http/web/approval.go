package web

import (
	"errors"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/handlers/approvals"
	"github.com/onset-engine/onset/http/web/ui"
)

var errNoApproval = run.ErrUnknownApproval.Because("there is no such link")

// approvalPage shows the holder of a link its approval. The link is the only credential, so the page uses no cookie.
type approvalPage struct {
	approvals.Linked
	Path    string
	Typed   string  // the comment of a decision that was not stored
	Fault   string  // what is wrong with that comment
	Notice  *notice // why that decision was not stored
	TooLate bool    // the approval was not open when that decision came
}

// stageNotices say what has become of an approval that is not open.
var stageNotices = map[approvals.Stage]notice{
	approvals.NotYetAsked: {Title: "This is not ready to be decided", Text: "The work has not reached this approval yet. Open the link again later."},
	approvals.Approved:    {Title: "Approved", Text: "The decision is recorded, and cannot be changed."},
	approvals.Rejected:    {Title: "Rejected", Text: "The decision is recorded, and cannot be changed."},
	approvals.TimedOut:    {Title: "The time to decide has passed", Text: "Nobody decided in time."},
	approvals.Withdrawn:   {Title: "This no longer needs a decision", Text: "The work was cancelled, or went another way."},
	approvals.Erased:      {Title: "This approval is closed", Text: "Its details are no longer kept."},
}

func showApproval(r *ui.Request) error { return approvalPage{}.show(r) }

func (p approvalPage) show(r *ui.Request) (err error) {
	if p.Linked, err = approvals.Look(r.Site.Service.Node, r.Param("token")); err != nil {
		return err
	}
	p.Path = run.ApprovalPath + r.Param("token")
	if closed, isClosed := stageNotices[p.Stage]; isClosed {
		return show(r, closed.Title+": "+p.Title, p.outcome(closed))
	}
	return show(r, "Approve or reject: "+p.Title, p.question())
}

func decideApproval(r *ui.Request) error {
	posted, err := r.Posted()
	if err != nil {
		return err
	}
	approved, err := ui.IsApproval(posted)
	if err != nil {
		return err
	}
	p := approvalPage{Typed: strings.ReplaceAll(posted.Get("comment"), "\r\n", "\n")}
	err = approvals.DecideByLink(r.Site.Service.Node, r.Param("token"), approved, p.Typed)
	switch refused, ok := errors.AsType[*refusal.Error](err); {
	case err == nil:
		return r.Redirect(run.ApprovalPath + r.Param("token"))
	case !ok:
		return err
	case refused.Reason == run.ErrNotAwaitingApproval:
		r.HTTP.Status(fiber.StatusConflict)
		p.TooLate = true
	case refused.Field == "comment":
		r.HTTP.Status(fiber.StatusUnprocessableEntity)
		p.Typed, p.Fault = strings.ToValidUTF8(p.Typed, "\uFFFD"), "Nothing was decided. The comment "+refused.Message+"."
	case isTemporary(refused):
		p.Notice = explain(r, err)
	default:
		return err
	}
	return p.show(r)
}
