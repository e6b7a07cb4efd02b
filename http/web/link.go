package web

import (
	"context"
	"errors"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/http/web/ui"
)

// linkPage asks for confirmation before a sign-in link is used up, and offers to set a password.
type linkPage struct {
	auth.Invited
	Path  string
	Fault string // what is wrong with the password

	offersPassword bool
}

func showLink(r *ui.Request) error { return linkPage{}.show(r) }

func (p linkPage) show(r *ui.Request) (err error) {
	if p.Invited, err = r.Site.Service.Auth.ReadLink(context.Background(), r.Param("token"), r.HTTP.IP()); err != nil {
		return err
	}
	p.Path, p.offersPassword = r.HTTP.Path(), r.Site.Service.Auth.TakesPasswords() && !p.SSO
	return show(r, "Sign in", p.view(r.SignInCSRF()))
}

func useLink(r *ui.Request) error {
	posted, err := r.Posted()
	if err != nil {
		return err
	} else if err := r.SignInCSRF().Check(r, posted); err != nil {
		return err
	}
	session, err := r.Site.Service.Auth.UseLink(context.Background(), r.Param("token"), posted.Get("password"), r.HTTP.IP())
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Field == "password" {
		r.HTTP.Status(fiber.StatusUnprocessableEntity)
		return linkPage{Fault: "This " + refused.Message + "."}.show(r)
	} else if err != nil {
		return err
	}
	return startSession(r, session, "")
}
