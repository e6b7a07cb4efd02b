// Package web serves Onset's HTML pages. It has the pages that need no script: forms, approvals and signing in. The
// console is in the subpackages. Pages turn requests into calls of the handlers, and hold no business rule and no SQL.
package web

import (
	"log/slog"

	"github.com/a-h/templ"
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/handlers/address"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/http/web/builder"
	"github.com/onset-engine/onset/http/web/console"
	"github.com/onset-engine/onset/http/web/ui"
)

const sentSuffix = "/sent"

// Routes returns a function that adds the pages to a router. publicURL is the address at which the public reaches
// the server, or "" if none is set.
func Routes(service *handlers.Services, log *slog.Logger, publicURL string) func(fiber.Router) {
	return func(router fiber.Router) {
		site := ui.New(router, service, log, publicURL)
		plainRoutes(site)
		console.Routes(site)
		builder.Routes(site)
		site.ShowUnknownPages()
	}
}

func plainRoutes(site *ui.Site) {
	add := func(method, path string, handler ui.Handler) {
		site.Plain(method, path, func(r *ui.Request) error {
			if err := handler(r); err != nil {
				return fail(r, err)
			}
			return nil
		})
	}
	add(fiber.MethodGet, ui.SignInPath, showSignIn)
	add(fiber.MethodPost, ui.SignInPath, signIn)
	add(fiber.MethodGet, auth.SignInLinkPath+":token", showLink)
	add(fiber.MethodPost, auth.SignInLinkPath+":token", useLink)
	add(fiber.MethodPost, ssoStartPath, beginSSO)
	add(fiber.MethodGet, auth.SSOCallbackPath, finishSSO)
	add(fiber.MethodPost, ui.SignOutPath, signOut)
	add(fiber.MethodGet, ui.FormsPath, listForms)
	for path, open := range map[string]opener{address.LinkPath + ":token": openLink, address.MemberFormPath + ":name": openMembersForm} {
		add(fiber.MethodGet, path, open.then(showForm))
		add(fiber.MethodPost, path, open.then(submitForm))
		add(fiber.MethodGet, path+sentSuffix, open.then(confirmForm))
	}
	add(fiber.MethodGet, run.ApprovalPath+":token", showApproval)
	add(fiber.MethodPost, run.ApprovalPath+":token", decideApproval)
	add(fiber.MethodGet, run.ApprovalPath+"*", func(*ui.Request) error { return errNoApproval })
	add(fiber.MethodGet, address.LinkPath+"*", func(*ui.Request) error { return errNoForm })
}

func show(r *ui.Request, title string, body templ.Component) error {
	return r.Render(ui.PlainLayout(title, body))
}
