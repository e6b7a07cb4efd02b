package web

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
)

var signInView = newView[signInPage]("sign_in.html")

type signInPage struct {
	Workspace, Name, Next string
	CSRF                  csrfToken
	Notice                *notice
}

func (p signInPage) show(r *request) error {
	p.Workspace, p.Next, p.CSRF = cmp.Or(p.Workspace, handlers.DefaultWorkspace), localPath(p.Next), r.signInCSRF()
	return signInView.show(r, "Sign in", p)
}

func showSignIn(r *request) error {
	return signInPage{Workspace: r.http.Query("workspace"), Next: r.http.Query("next")}.show(r)
}

// askToSignIn leads to the sign-in page, and from there back to this one.
func (r *request) askToSignIn(workspace string) error {
	query := url.Values{"next": {r.http.Path()}}
	if workspace != "" {
		query.Set("workspace", workspace)
	}
	return r.redirect(signInPath + "?" + query.Encode())
}

func signIn(r *request) error {
	posted, err := r.posted()
	if err != nil {
		return err
	}
	page := signInPage{Workspace: strings.TrimSpace(posted.Get("workspace")), Name: posted.Get("name"), Next: posted.Get("next")}
	if err = r.signInCSRF().check(r, posted); err == nil {
		err = r.openSession(handlers.Credentials{Workspace: page.Workspace, Name: page.Name, Password: posted.Get("password")})
	}
	switch {
	case err == nil:
		return r.redirect(localPath(page.Next))
	case errors.Is(err, domain.ErrUnauthenticated):
		r.http.Status(fiber.StatusUnprocessableEntity)
		page.Notice = &notice{Title: "You are not signed in", Text: "The workspace, name or password is wrong."}
	default:
		page.Notice = r.explain(err)
	}
	return page.show(r)
}

// openSession also ends the session whose cookie it replaces.
func (r *request) openSession(given handlers.Credentials) error {
	session, err := r.site.service.SignIn(context.Background(), given, r.http.IP())
	if err != nil {
		return err
	}
	earlier, err := r.signedIn()
	if earlier != nil {
		err = earlier.close()
	}
	if err == nil {
		sessionCookie.set(r, session.Token, session.Until.Sub(session.CreatedAt))
	}
	return err
}

func signOut(r *request) error {
	posted, err := r.posted()
	if err != nil {
		return err
	} else if r.account, err = r.signedIn(); err != nil {
		return err
	} else if r.account == nil {
		return r.redirect(signInPath)
	} else if err := r.account.CSRF.check(r, posted); err != nil {
		return err
	} else if err := r.account.close(); err != nil {
		return err
	}
	sessionCookie.clear(r)
	return r.redirect(signInPath + "?" + url.Values{"workspace": {r.account.Workspace}}.Encode())
}

// localPath gives the list of forms in place of anything that could lead off the
// site. Browsers read a backslash as a slash, and drop tabs and line breaks.
func localPath(path string) string {
	odd := func(c rune) bool { return c <= ' ' || c > '~' || c == '\\' }
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.ContainsFunc(path, odd) {
		return formsPath
	}
	return path
}
