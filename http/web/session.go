package web

import (
	"context"
	"errors"
	"strings"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
)

const sessionCookie cookie = "onset_session"

// account is a member who is signed in.
type account struct {
	Name      string
	Workspace string
	CSRF      csrfToken

	call *handlers.Call
}

// signedIn gives nil unless the cookie holds a session that is still good. A key is none.
func (r *request) signedIn() (*account, error) {
	token := sessionCookie.read(r)
	if token == "" {
		return nil, nil
	}
	var me handlers.Me
	call, err := r.site.service.Authenticate(context.Background(), token)
	if err == nil {
		me, err = call.Me()
	}
	if errors.Is(err, domain.ErrUnauthenticated) || err == nil && me.Session == "" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(strings.TrimPrefix(string(me.Actor), "member:"), "/"+me.ID)
	return &account{name, me.Workspace, csrfOf(token), call}, nil
}

// admit makes the page one for a member whose role has a permission.
func (r *request) admit(may domain.Permission) (_ *handlers.Call, err error) {
	if r.account, err = r.signedIn(); err != nil {
		return nil, err
	} else if r.account == nil {
		return nil, domain.ErrUnauthenticated.Because("sign in first")
	}
	return r.account.call, may.Check(r.account.call.Role)
}

// close ends the session, unless something else just has.
func (a *account) close() error {
	err := a.call.CloseSession(handlers.CurrentSession)
	if errors.Is(err, domain.ErrUnauthenticated) {
		return nil
	}
	return err
}
