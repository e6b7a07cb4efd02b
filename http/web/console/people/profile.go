package people

import (
	"errors"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/openid"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

func profileRoutes(site *ui.Site) {
	site.Get(ui.ProfilePath, access.MayLook, showProfile)
	site.Post(ui.ProfilePath+"/password", access.MayLook, changePassword)
	site.Post(ui.ProfilePath+"/link", access.MayLook, beginLink)
}

func showProfile(r *ui.Request) error {
	methods, err := auth.MethodsOf(r.Call)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: r.Account.Name}, profile(methods, r.Site.Service.Auth))
}

func changePassword(r *ui.Request) error {
	return parts.Done(r, r.Site.Service.Auth.ChangePassword(r.Call, r.Form.Get("current"), r.Form.Get("password")), "Your password is set, and your other sessions have ended.")
}

func beginLink(r *ui.Request) error {
	redirect, err := r.Site.Service.Auth.SSO.BeginLink(r.Call, ui.ProfilePath, r.HTTP.IP())
	if errors.Is(err, openid.ErrUnavailable) { // the cause is for the operator
		return refusal.ErrInvalid.Because("the identity provider does not answer; try again in a moment")
	} else if err != nil {
		return err
	}
	r.KeepFlow(redirect.Flow)
	r.HTTP.Set("HX-Redirect", redirect.URL)
	return r.HTTP.SendStatus(fiber.StatusNoContent)
}
