package web

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/openid"
	"github.com/onset-engine/onset/http/web/ui"
)

const ssoStartPath = "/sso/start"

// beginSSO sends the browser to the identity provider. It answers with a page that refreshes, because the content
// security policy does not let a form's redirect leave the site.
func beginSSO(r *ui.Request) error {
	posted, err := r.Posted()
	if err != nil {
		return err
	}
	page := signInPage{Workspace: cmp.Or(strings.TrimSpace(posted.Get("workspace")), call.DefaultWorkspace), Next: localPath(posted.Get("next"))}
	var redirect auth.Redirect
	if err = r.SignInCSRF().Check(r, posted); err == nil {
		redirect, err = r.Site.Service.Auth.SSO.Begin(context.Background(), page.Workspace, page.Next, r.BaseURL(), r.HTTP.IP())
	}
	if err != nil {
		page.Notice = explainSSO(r, err)
		return page.show(r)
	}
	r.KeepFlow(redirect.Flow)
	r.HTTP.Set("Refresh", "0; url="+redirect.URL)
	return show(r, "Signing in", leaving(redirect.URL))
}

func finishSSO(r *ui.Request) error {
	session, to, err := r.Site.Service.Auth.SSO.Finish(context.Background(), r.Flow(), openid.AnswerOf(r.Query), r.HTTP.IP())
	if to != (auth.Destination{}) {
		r.DropFlow()
	} else if account, _ := r.SignedIn(); account != nil { // the member has gone back to a sign-in that is finished
		return r.Redirect(ui.HomeOf(account.Call.Role))
	}
	switch {
	case err == nil:
		return startSession(r, session, to.Next)
	case to.Linking != "":
		return show(r, "Not linked", explainSSO(r, err).notLinked())
	}
	return signInPage{Workspace: to.Workspace, Next: to.Next, Notice: explainSSO(r, err)}.show(r)
}

// ssoTitles has the refusals whose own message a person may read, because it is about that person.
var ssoTitles = map[*refusal.Reason]string{
	access.ErrNoGroup:       "You have no access to this workspace",
	access.ErrIdentityTaken: "That account is in use",
	openid.ErrDenied:        "The identity provider did not sign you in",
	refusal.ErrInvalid:      "Check the workspace",
}

func explainSSO(r *ui.Request, err error) *notice {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok || ssoTitles[refused.Reason] == "" {
		return explain(r, err)
	}
	if r.HTTP.Status(fiber.StatusForbidden); refused.Reason == refusal.ErrInvalid {
		r.HTTP.Status(fiber.StatusUnprocessableEntity)
	}
	return &notice{Title: ssoTitles[refused.Reason], Text: ui.Sentence(refused.Message)}
}
