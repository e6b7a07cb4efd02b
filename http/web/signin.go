package web

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/web/ui"
)

type signInPage struct {
	Workspace, Name, Next string
	Notice                *notice
}

func (p signInPage) show(r *ui.Request) error {
	p.Workspace = cmp.Or(p.Workspace, r.LastWorkspace(), call.DefaultWorkspace)
	return show(r, "Sign in", p.view(r.SignInCSRF(), r.Site.Service.Auth.TakesPasswords(), r.Site.Service.Auth.SSO.Provider() != nil))
}

func showSignIn(r *ui.Request) error {
	return signInPage{Workspace: r.Query("workspace"), Next: localPath(r.Query("next"))}.show(r)
}

func signIn(r *ui.Request) error {
	posted, err := r.Posted()
	if err != nil {
		return err
	}
	page := signInPage{Workspace: strings.TrimSpace(posted.Get("workspace")), Name: posted.Get("name"), Next: localPath(posted.Get("next"))}
	var session auth.SignedIn
	if err = r.SignInCSRF().Check(r, posted); err == nil {
		given := auth.Credentials{Workspace: page.Workspace, Name: page.Name, Password: posted.Get("password")}
		session, err = r.Site.Service.Auth.SignIn(context.Background(), given, r.HTTP.IP())
	}
	switch {
	case err == nil:
		return startSession(r, session, page.Next)
	case errors.Is(err, access.ErrUnauthenticated):
		r.HTTP.Status(fiber.StatusUnprocessableEntity)
		page.Notice = &notice{Title: "You are not signed in", Text: "The workspace, name or password is wrong."}
	default:
		page.Notice = explain(r, err)
	}
	return page.show(r)
}

// startSession signs the browser in. It redirects to the page that was asked for, or else to the role's home page.
func startSession(r *ui.Request, session auth.SignedIn, next string) error {
	call, err := r.Site.Service.Node.Authenticate(context.Background(), session.Token)
	if err != nil {
		return err
	}
	me, err := auth.GetMe(call)
	if err != nil {
		return err
	} else if err := r.StartSession(session, me.Workspace); err != nil {
		return err
	}
	return r.Redirect(cmp.Or(next, ui.HomeOf(call.Role)))
}

func signOut(r *ui.Request) error {
	posted, err := r.Posted()
	if err != nil {
		return err
	} else if r.Account, err = r.SignedIn(); err != nil {
		return err
	} else if r.Account == nil {
		return r.Redirect(ui.SignInPath)
	} else if err := r.Account.CSRF.Check(r, posted); err != nil {
		return err
	} else if err := r.EndSession(); err != nil {
		return err
	}
	return r.Redirect(ui.With(ui.SignInPath, "workspace", r.Account.Workspace))
}

// localPath returns path if it stays on this site, and "" otherwise. Browsers read a backslash as a slash, and
// drop tabs and line breaks, so those are refused too.
func localPath(path string) string {
	odd := func(c rune) bool { return c <= ' ' || c > '~' || c == '\\' }
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.ContainsFunc(path, odd) {
		return ""
	}
	return path
}
