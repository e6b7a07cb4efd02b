package ui

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/api"
)

const (
	sessionCookie cookie = "onset_session"
	// workspaceCookie outlasts the session, so that the sign-in page can offer the workspace that was used last.
	workspaceCookie cookie = "onset_workspace"
	// flowCookie ties a single sign-on to the browser that began it.
	flowCookie cookie = "onset_sso"
)

// Account is a member who is signed in.
type Account struct {
	Name      string
	Workspace string
	Session   string
	CSRF      CSRFToken
	Call      *call.Call
}

// SignedIn returns the member whose valid session is in the cookie, or nil. An API key in the cookie does not
// count as a session.
func (r *Request) SignedIn() (*Account, error) {
	token := sessionCookie.read(r)
	if token == "" {
		return nil, nil
	}
	var me auth.Me
	call, err := r.Site.Service.Node.Authenticate(context.Background(), token)
	if err == nil {
		me, err = auth.GetMe(call)
	}
	if errors.Is(err, access.ErrUnauthenticated) || err == nil && me.Session == "" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	api.CountFor(r.HTTP, call.Workspace)
	call.BaseURL = r.BaseURL()
	name := strings.TrimSuffix(strings.TrimPrefix(string(me.Actor), "member:"), "/"+me.ID)
	return &Account{name, me.Workspace, me.Session, csrfOf(token), call}, nil
}

// BaseURL returns the address at which the browser reaches the site.
func (r *Request) BaseURL() string {
	return cmp.Or(r.Site.publicURL, "http://"+string(r.HTTP.Request().Host()))
}

// LastWorkspace returns the workspace that the browser last signed in to, or "".
func (r *Request) LastWorkspace() string { return workspaceCookie.read(r) }

// KeepFlow gives the browser the sealed state of a single sign-on.
func (r *Request) KeepFlow(flow string) { flowCookie.set(r, flow, auth.FlowLife) }

// Flow returns what KeepFlow was given, or "".
func (r *Request) Flow() string { return flowCookie.read(r) }

// DropFlow makes the browser forget its single sign-on.
func (r *Request) DropFlow() { flowCookie.clear(r) }

// Authorize requires a member who is signed in and whose role has the permission. It sets Account and Call.
func (r *Request) Authorize(may access.Permission) (err error) {
	if r.Account, err = r.SignedIn(); err != nil {
		return err
	} else if r.Account == nil {
		return access.ErrUnauthenticated.Because("sign in first")
	}
	r.Call = r.Account.Call
	return may.Check(r.Call.Role)
}

// StartSession stores a new session in the browser's cookie, and ends the session that the cookie held before.
func (r *Request) StartSession(session auth.SignedIn, workspace string) error {
	earlier, err := r.SignedIn()
	if earlier != nil {
		err = earlier.close()
	}
	if err == nil {
		sessionCookie.set(r, session.Token, session.Until.Sub(session.CreatedAt))
		workspaceCookie.set(r, workspace, 365*times.Day)
	}
	return err
}

// EndSession ends the member's session, and clears the cookie.
func (r *Request) EndSession() error {
	err := r.Account.close()
	if err == nil {
		sessionCookie.clear(r)
	}
	return err
}

// close ends the session. It is not an error if the session has just ended in another way.
func (a *Account) close() error {
	err := auth.CloseSession(a.Call, auth.CurrentSession)
	if errors.Is(err, access.ErrUnauthenticated) {
		return nil
	}
	return err
}
