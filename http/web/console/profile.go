package console

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/http/web/ui"
)

func profileRoutes(site *ui.Site) {
	site.Get(ui.ProfilePath, domain.MayLook, showProfile)
	site.Post(ui.ProfilePath+"/password", domain.MayLook, changePassword)
}

func showProfile(r *ui.Request) error {
	hasPassword, err := r.Call.HasPassword()
	if err != nil {
		return err
	}
	return show(r, ui.Page{Title: r.Account.Name}, profile(hasPassword))
}

func changePassword(r *ui.Request) error {
	return done(r, r.Call.ChangePassword(r.Form.Get("current"), r.Form.Get("password")), "Your password is set, and your other sessions have ended.")
}
