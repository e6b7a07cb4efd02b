package people

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

func profileRoutes(site *ui.Site) {
	site.Get(ui.ProfilePath, access.MayLook, showProfile)
	site.Post(ui.ProfilePath+"/password", access.MayLook, changePassword)
}

func showProfile(r *ui.Request) error {
	hasPassword, err := auth.HasPassword(r.Call)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: r.Account.Name}, profile(hasPassword))
}

func changePassword(r *ui.Request) error {
	return parts.Done(r, r.Site.Service.Auth.ChangePassword(r.Call, r.Form.Get("current"), r.Form.Get("password")), "Your password is set, and your other sessions have ended.")
}
