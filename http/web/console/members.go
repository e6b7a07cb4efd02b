package console

import (
	"context"
	"slices"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
)

const (
	membersPath  = "/members"
	keysPath     = membersPath + "/keys"
	sessionsPath = membersPath + "/sessions"
)

func memberRoutes(site *ui.Site) {
	site.Get(membersPath, domain.MayAudit, showPeople((*handlers.Call).Members, memberList))
	site.Get(membersPath+"/invite", domain.MayBuild, dialog(inviteDialog))
	site.Post(membersPath+"/invite", domain.MayBuild, func(r *ui.Request) error {
		return invite(r, handlers.Invitation{Name: r.Form.Get("name"), Role: domain.Role(r.Form.Get("role"))})
	})
	site.Post(membersPath+"/link", domain.MayBuild, func(r *ui.Request) error { return invite(r, handlers.Invitation{Name: r.Query("name")}) })
	site.Get(membersPath+"/:id/role", domain.MayBuild, func(r *ui.Request) error { return r.Render(roleDialog(r.Query("name"), r.Query("role"))) })
	site.Post(membersPath+"/:id/role", domain.MayBuild, func(r *ui.Request) error {
		p, err := r.Call.ChangeMember(r.Param("id"), handlers.MemberChange{Role: domain.Role(r.Form.Get("role"))})
		return done(r, err, p.Name+" now has the role "+string(p.Role)+".")
	})
	site.Post(membersPath+"/:id/remove", domain.MayBuild, func(r *ui.Request) error {
		return done(r, r.Call.RemoveMember(r.Param("id")), "The member is removed.")
	})

	site.Get(keysPath, domain.MayAudit, showPeople((*handlers.Call).Keys, keyList))
	site.Get(keysPath+"/new", domain.MayBuild, dialog(keyDialog))
	site.Post(keysPath, domain.MayBuild, createKey)
	site.Post(keysPath+"/:id/revoke", domain.MayBuild, func(r *ui.Request) error {
		return done(r, r.Call.RevokeKey(r.Param("id")), "The key is revoked.")
	})

	site.Get(sessionsPath, domain.MayAudit, showPeople(namedSessions, sessionList))
	site.Post(sessionsPath+"/:id/end", domain.MayBuild, func(r *ui.Request) error {
		return done(r, r.Call.CloseSession(r.Param("id")), "It has ended.")
	})
}

func showPeople[T any](read func(*handlers.Call, paging.Query) (paging.List[T], error), view func(paging.List[T]) templ.Component) ui.Handler {
	return func(r *ui.Request) error {
		q, err := r.Paging()
		if err != nil {
			return err
		}
		list, err := read(r.Call, q)
		if err != nil {
			return err
		}
		return show(r, ui.Page{Title: "Members and keys", Actions: peopleActions()}, view(list))
	}
}

// namedSessions gives each its member's name in place of their id.
func namedSessions(call *handlers.Call, q paging.Query) (paging.List[domain.Session], error) {
	list, err := call.Sessions(q)
	if err != nil {
		return list, err
	}
	members, err := ui.All(call.Members)
	names := map[string]string{}
	for _, p := range members {
		names[p.ID] = p.Name
	}
	for i, s := range list.Items {
		list.Items[i].Member = names[s.Member]
	}
	return list, err
}

func invite(r *ui.Request, i handlers.Invitation) error {
	link, err := r.Call.Invite(i)
	if err != nil {
		return err
	}
	return r.ShowDialog(secretDialog("Sign-in link for "+link.Member.Name, link.At(r.Call.BaseURL),
		"Pass it on yourself. It works once, within a day, and lets them choose a password."))
}

func createKey(r *ui.Request) error {
	key, err := r.Call.CreateKey(r.Form.Get("name"), domain.Role(r.Form.Get("role")))
	if err != nil {
		return err
	}
	return r.ShowDialog(secretDialog("Key "+key.Name, key.Token, "Send it in the header Authorization: Bearer KEY."))
}

var (
	memberRoles = []ui.Option{
		{Value: "member", Label: "Member: uses forms and their own setups"},
		{Value: "viewer", Label: "Viewer: reads records, configuration and runs"},
		{Value: "auditor", Label: "Auditor: also reads and exports the log"},
		{Value: "admin", Label: "Admin: builds, replays and manages people"},
		{Value: "owner", Label: "Owner: also manages owners and workspaces"},
	}
	keyRoles = append([]ui.Option{
		{Value: "ingest", Label: "Ingest: writes records"},
		{Value: "worker", Label: "Worker: claims and completes steps"},
	}, memberRoles...)
)

// mayManage reports whether the viewer may give a role, or change one who has it.
func mayManage(ctx context.Context, role domain.Role) bool {
	return ui.May(ctx, domain.MayBuild) && (role != domain.Owner || ui.May(ctx, domain.MayOwn))
}

func grantable(ctx context.Context, roles []ui.Option) []ui.Option {
	return slices.DeleteFunc(slices.Clone(roles), func(o ui.Option) bool { return !mayManage(ctx, domain.Role(o.Value)) })
}
