package people

import (
	"context"
	"slices"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
)

const (
	membersPath  = "/members"
	keysPath     = membersPath + "/keys"
	sessionsPath = membersPath + "/sessions"
)

func memberRoutes(site *ui.Site) {
	site.Get(membersPath, access.MayAudit, showPeople(auth.ListMembers, memberList))
	site.Get(membersPath+"/invite", access.MayBuild, parts.Dialog(inviteDialog))
	site.Post(membersPath+"/invite", access.MayBuild, func(r *ui.Request) error {
		return invite(r, auth.Invitation{Name: r.Form.Get("name"), Role: access.Role(r.Form.Get("role"))})
	})
	site.Post(membersPath+"/link", access.MayBuild, func(r *ui.Request) error { return invite(r, auth.Invitation{Name: r.Query("name")}) })
	site.Get(membersPath+"/:id/role", access.MayBuild, func(r *ui.Request) error { return r.Render(roleDialog(r.Query("name"), r.Query("role"))) })
	site.Post(membersPath+"/:id/role", access.MayBuild, func(r *ui.Request) error {
		p, err := r.Site.Service.Auth.ChangeMember(r.Call, r.Param("id"), auth.MemberChange{Role: access.Role(r.Form.Get("role"))})
		return parts.Done(r, err, p.Name+" now has the role "+string(p.Role)+".")
	})
	site.Post(membersPath+"/:id/remove", access.MayBuild, func(r *ui.Request) error {
		return parts.Done(r, auth.RemoveMember(r.Call, r.Param("id")), "The member is removed.")
	})

	site.Post(membersPath+"/:id/unlink", access.MayBuild, func(r *ui.Request) error {
		p, err := r.Site.Service.Auth.ChangeMember(r.Call, r.Param("id"), auth.MemberChange{SSO: new(false)})
		return parts.Done(r, err, p.Name+" is unlinked, and needs a sign-in link to get in.")
	})

	keyRoutes(site)
	ssoRoutes(site)
	hostRoutes(site)

	site.Get(sessionsPath, access.MayAudit, showPeople(namedSessions, sessionList))
	site.Post(sessionsPath+"/:id/end", access.MayBuild, func(r *ui.Request) error {
		return parts.Done(r, auth.CloseSession(r.Call, r.Param("id")), "It has ended.")
	})
}

func peoplePage() ui.Page { return ui.Page{Title: "Members and keys", Actions: peopleActions()} }

func showPeople[T any](read func(*call.Call, paging.Query) (paging.List[T], error), view func(paging.List[T]) templ.Component) ui.Handler {
	return func(r *ui.Request) error {
		q, err := r.Paging()
		if err != nil {
			return err
		}
		list, err := read(r.Call, q)
		if err != nil {
			return err
		}
		return parts.Show(r, peoplePage(), view(list))
	}
}

// namedSessions lists sessions, with each member's name in place of the member's id.
func namedSessions(call *call.Call, q paging.Query) (paging.List[access.MemberSession], error) {
	list, err := auth.ListSessions(call, q)
	if err != nil {
		return list, err
	}
	members, err := ui.All(call, auth.ListMembers)
	names := map[string]string{}
	for _, p := range members {
		names[p.ID] = p.Name
	}
	for i, s := range list.Items {
		list.Items[i].Member = names[s.Member]
	}
	return list, err
}

func invite(r *ui.Request, i auth.Invitation) error {
	link, err := auth.Invite(r.Call, i)
	if err != nil {
		return err
	}
	use := "Pass it on yourself. It works once, within a day."
	if r.Site.Service.Auth.TakesPasswords() && !link.Member.SSO {
		use += " It lets them choose a password."
	}
	return r.ShowDialog(secretDialog("Sign-in link for "+link.Member.Name, link.At(r.Call.BaseURL), use))
}

var (
	memberRoles = []ui.Option{
		{Value: "member", Label: "Member: uses forms and their own setups"},
		{Value: "viewer", Label: "Viewer: reads records, configuration and runs"},
		{Value: "planner", Label: "Planner: a viewer who may also dry-run and backtest"},
		{Value: "auditor", Label: "Auditor: a viewer who also reads and exports the log"},
		{Value: "admin", Label: "Admin: builds, replays and manages people"},
		{Value: "owner", Label: "Owner: also manages owners and workspaces"},
	}
	keyRoles = append([]ui.Option{
		{Value: "ingest", Label: "Ingest: writes records"},
		{Value: "worker", Label: "Worker: claims and completes steps"},
	}, memberRoles...)
)

// mayManage reports whether the viewer may grant a role, or change a member or a key that has the role.
func mayManage(ctx context.Context, role access.Role) bool {
	return ui.May(ctx, access.MayBuild) && (role != access.Owner || ui.May(ctx, access.MayOwn))
}

func grantable(ctx context.Context, roles []ui.Option) []ui.Option {
	return slices.DeleteFunc(slices.Clone(roles), func(o ui.Option) bool { return !mayManage(ctx, access.Role(o.Value)) })
}
