package settings

import (
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func workspaceRoutes(site *ui.Site) {
	site.Get(workspacesPath, access.MayOwn, showWorkspaces)
	site.Get(workspacesPath+"/~new", access.MayOwn, func(r *ui.Request) error { return r.Render(newWorkspaceDialog()) })
	site.Post(workspacesPath, access.MayOwn, createWorkspace)
	site.Get(workspacesPath+"/:name/delete", access.MayOwn, func(r *ui.Request) error {
		return r.Render(deleteWorkspaceDialog(r.Param("name"), r.Query("erase") != ""))
	})
	site.Post(workspacesPath+"/:name/delete", access.MayOwn, deleteWorkspace)
}

func showWorkspaces(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	list, err := admin.ListWorkspaces(r.Call, q)
	if err != nil {
		return err
	}
	return show(r, "Workspaces", workspaceList(list))
}

// createWorkspace also adds the workspace's first admin, because the key that a new workspace has cannot sign in.
func createWorkspace(r *ui.Request) error {
	name, first := strings.TrimSpace(r.Form.Get("name")), auth.Invitation{Name: strings.TrimSpace(r.Form.Get("admin")), Role: access.Admin}
	if err := access.CheckGrant(first.Name, first.Role, access.Admin, access.PersonalRoles); err != nil {
		return refusal.Field("admin", "is not a name that a member can have")
	}
	key, err := admin.CreateWorkspace(r.Call, name)
	if err != nil {
		return err
	}
	inside, err := r.Site.Service.Node.Authenticate(r.Call.Context, key.Token)
	if err != nil {
		return err
	}
	link, err := auth.Invite(inside, first)
	if err != nil {
		return err
	}
	return r.ShowDialog(openedDialog(name, link.At(r.Call.BaseURL), key.Token))
}

func deleteWorkspace(r *ui.Request) error {
	name := r.Param("name")
	if strings.TrimSpace(r.Form.Get("confirmation")) != name {
		return refusal.Field("confirmation", "is not the workspace's name")
	} else if r.Form.Has("erase") {
		return page.Done(r, admin.DeleteWorkspace(r.Call, name, true), "The workspace is deleted, and its erasure has begun.")
	}
	return page.Done(r, admin.DeleteWorkspace(r.Call, name, false), "The workspace is deleted.")
}
