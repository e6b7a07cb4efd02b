package people

import (
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

const ssoPath = membersPath + "/sso"

func ssoRoutes(site *ui.Site) {
	site.Get(ssoPath, access.MayAudit, showGroups)
	site.Get(ssoPath+"/group", access.MayBuild, func(r *ui.Request) error { return r.Render(groupDialog(r.Query("group"), r.Query("role"))) })
	site.Post(ssoPath+"/group", access.MayBuild, func(r *ui.Request) error {
		group, role := strings.TrimSpace(r.Form.Get("group")), access.Role(r.Form.Get("role"))
		return parts.Done(r, setGroup(r, group, &role), "The group "+group+" now has the role "+string(role)+".")
	})
	site.Post(ssoPath+"/group/remove", access.MayBuild, func(r *ui.Request) error {
		return parts.Done(r, setGroup(r, r.Query("group"), nil), "The group no longer has a role.")
	})
}

func showGroups(r *ui.Request) error {
	workspace, err := config.GetWorkspace(r.Call)
	if err != nil {
		return err
	}
	return parts.Show(r, peoplePage(), groupList(workspace.SSOGroups, r.Site.Service.Auth))
}

// setGroup gives a group a role, or with nil takes its role away. It leaves the other groups as they are.
func setGroup(r *ui.Request, group string, role *access.Role) error {
	_, err := config.ChangeSettings(r.Call, data.Encode(struct {
		Groups map[string]*access.Role `json:"sso_groups"`
	}{map[string]*access.Role{group: role}}))
	return err
}

// returnNote warns that removing a linked member does not keep the person out.
func returnNote(p access.Person) string {
	if !p.SSO {
		return ""
	}
	return " While one of their groups has a role, single sign-on lets them in again as a new member."
}
