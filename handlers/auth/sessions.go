// Package auth manages API keys, members, passwords, sessions, sign-in links and single sign-on.
package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/openid"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

var errSignIn = access.ErrUnauthenticated.Because("the workspace, name or password is wrong")

// Service signs members in, and sets their passwords.
type Service struct {
	SSO *SSO

	noPasswords bool
	node        *call.Node
	passwords   *passwords
	guesses     guesses
	requests    *call.Limiter[string] // by address; it is in memory, so that a flood does not reach the database
}

// Options says how members sign in. The zero value allows passwords and sign-in links.
type Options struct {
	Provider    *openid.Client // nil if there is no single sign-on
	SSOSession  time.Duration  // how long a session from single sign-on lasts; at most access.SessionLife
	NoPasswords bool
}

// New makes the service.
func New(node *call.Node, o Options) *Service {
	return &Service{
		SSO: &SSO{node, o.Provider, cmp.Or(o.SSOSession, DefaultSSOSession), call.NewLimiter[string](200*time.Millisecond, 200)}, noPasswords: o.NoPasswords,
		node: node, passwords: newPasswords(), guesses: guesses{node.Store, node.Vault.Hasher(event.SystemWorkspace)},
		requests: call.NewLimiter[string](6*time.Second, 30),
	}
}

// ErrPasswordsOff refuses to check or to set a password on a node whose operator has switched passwords off.
var ErrPasswordsOff = refusal.New(refusal.Forbidden, "passwords_off")

// TakesPasswords reports whether members can sign in with passwords.
func (s *Service) TakesPasswords() bool { return !s.noPasswords }

func (s *Service) requirePasswords() error {
	if s.noPasswords {
		return ErrPasswordsOff.Because("passwords are switched off on this server; people use single sign-on or a sign-in link, and programs use a key")
	}
	return nil
}

func (s *Service) checkNewPassword(password string) error {
	return cmp.Or(s.requirePasswords(), access.CheckPassword("password", password))
}

func (s *Service) allowRequest(address string) error {
	return s.requests.Allow(networkOf(address), "sign-ins from this address")
}

// Credentials are what a member signs in with.
type Credentials struct {
	Workspace string `json:"workspace,omitzero" doc:"Default: default"`
	Name      string `json:"name"`
	Password  string `json:"password"`
}

// SignedIn is a new session, whose token is shown this once.
type SignedIn struct {
	access.MemberSession
	Token string `json:"token" doc:"Send it as a Bearer token"`
}

// SignIn checks a member's password and opens a session. Attempts are limited by the client's address.
func (s *Service) SignIn(ctx context.Context, given Credentials, address string) (SignedIn, error) {
	if err := cmp.Or(s.requirePasswords(), s.allowRequest(address)); err != nil {
		return SignedIn{}, err
	}
	given.Workspace = cmp.Or(given.Workspace, call.DefaultWorkspace)
	workspace, person, stored, err := s.findMember(ctx, given)
	if err != nil {
		return SignedIn{}, err
	}
	isRight := func() bool { return s.passwords.matches(stored, given.Password) }
	if right, err := s.guesses.try(ctx, guess{given.Workspace, given.Name, address}, isRight); !right {
		return SignedIn{}, cmp.Or(err, error(errSignIn))
	}
	var signedIn SignedIn
	err = s.node.Store.Append(workspace, eventstore.Command{Actor: person.Actor(), Decide: func(tx *eventstore.Tx) error {
		if !bytes.Equal(vault.GetPlain(tx.Session, vault.Password, person.ID), stored) {
			return errSignIn // the password was changed, or the member removed, during the check
		}
		signedIn = openSession(tx, configuration.Current(tx.Session), person.ID, access.SessionLife)
		return nil
	}})
	return signedIn, err
}

func openSession(tx *eventstore.Tx, cat *catalog.Catalog, member string, life time.Duration) SignedIn {
	id, token := newShortID(), call.NewToken(tx.Workspace)
	_ = tx.EmitAll(decide.SignIn(cat, id, member, tx.Now, life), nil)
	vault.PutPlain(tx, vault.Token, call.HashToken(token), []byte(call.SessionPrefix+id))
	return SignedIn{cat.Sessions[id], token}
}

// findMember returns a member and their stored password. For an unknown name it returns no password and no error.
func (s *Service) findMember(ctx context.Context, given Credentials) (workspaceID event.WorkspaceID, p access.Person, stored []byte, err error) {
	if valid := data.CheckName("workspace", given.Workspace) == nil; !valid {
		return 0, p, nil, nil
	}
	if workspaceID, err = call.FindWorkspace(ctx, s.node.Store, given.Workspace); err == nil {
		err = s.node.Store.Read(ctx, workspaceID, func(session *eventstore.Session) error {
			s.node.Catalogs.Latest(session, func(c *catalog.Catalog) { p, _ = c.MemberNamed(given.Name) })
			stored = vault.GetPlain(session, vault.Password, p.ID)
			return nil
		})
	}
	if errors.Is(err, workspace.ErrUnknown) || errors.Is(err, eventstore.ErrNoWorkspace) {
		err = nil
	}
	return workspaceID, p, stored, err
}

// CurrentSession is the id that means the caller's own session in CloseSession.
const CurrentSession = "current"

// CloseSession signs someone out at once, on every node.
func CloseSession(c *call.Call, id string) error {
	if id == CurrentSession {
		id = c.Credential.Name
	}
	return c.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
		return tx.EmitAll(decide.CloseSession(cat, id, c.Person, c.Role))
	})
}

// ListSessions lists the unexpired sessions of all members.
func ListSessions(c *call.Call, q paging.Query) (paging.List[access.MemberSession], error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, now time.Time) (paging.List[access.MemberSession], error) {
		open := slices.DeleteFunc(slices.Collect(maps.Values(cat.Sessions)), func(s access.MemberSession) bool { return !s.IsOpen(now) })
		opening := func(s access.MemberSession) event.Position {
			return cat.Revision(event.Subject{Kind: event.SubjectSession, Name: s.ID})
		}
		return paging.Of(q, open, opening, func(s access.MemberSession) access.MemberSession { return s }), nil
	})
}
