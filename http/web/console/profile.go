package console

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/http/web/ui"
)

func profileRoutes(site *ui.Site) {
	site.Get(ui.ProfilePath, domain.MayLook, showProfile)
	site.Post(ui.ProfilePath+"/password", domain.MayLook, changePassword)
}

func showProfile(r *ui.Request) error { return r.Show(ui.Page{Title: r.Account.Name}, profile()) }

func changePassword(r *ui.Request) error {
	if err := r.Call.ChangePassword(r.Form.Get("current"), r.Form.Get("password")); err != nil {
		return err
	}
	return r.Done("Your password is set, and your other sessions have ended.", "")
}
