package handlers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

var errSignIn = domain.ErrUnauthenticated.Because("the workspace, name or password is wrong")

// Credentials are what a member signs in with.
type Credentials struct {
	Workspace string `json:"workspace,omitzero" doc:"Default: default"`
	Name      string `json:"name"`
	Password  string `json:"password"`
}

// SignedIn is a new session, whose token is shown this once.
type SignedIn struct {
	domain.Session
	Token string `json:"token" doc:"Send it as a Bearer token"`
}

// SignIn opens a session for someone at an address.
func (s *Service) SignIn(ctx context.Context, given Credentials, address string) (SignedIn, error) {
	if err := s.passwords.byAddress.allow(address, "sign-ins from this address"); err != nil {
		return SignedIn{}, err
	}
	given.Workspace = cmp.Or(given.Workspace, DefaultWorkspace)
	workspace, person, stored, err := s.findMember(ctx, given)
	if err != nil {
		return SignedIn{}, err
	}
	if right, err := s.passwords.check(stored, given.Password, accountOf(given.Workspace, given.Name)); !right {
		return SignedIn{}, cmp.Or(err, error(errSignIn))
	}
	var signedIn SignedIn
	err = s.store.Append(workspace, eventstore.Command{Actor: person.Actor(), Decide: func(tx *eventstore.Tx) error {
		if !bytes.Equal(tx.Plain(eventstore.Password, person.ID), stored) {
			return errSignIn // it was changed, or the member removed, during the check
		}
		signedIn = openSession(tx, configuration.Current(tx.Session), person.ID)
		return nil
	}})
	return signedIn, err
}

func openSession(tx *eventstore.Tx, catalog *domain.Catalog, member string) SignedIn {
	id, token := newShortID(), newToken(tx.Workspace)
	_ = tx.EmitAll(catalog.SignIn(id, member, tx.Now), nil)
	tx.PutPlain(eventstore.Token, hashToken(token), []byte(sessionPrefix+id))
	return SignedIn{catalog.Sessions[id], token}
}

// findMember gives no stored password, and no error, for a name that is not there.
func (s *Service) findMember(ctx context.Context, given Credentials) (workspace domain.WorkspaceID, p domain.Person, stored []byte, err error) {
	if possible := data.CheckName("workspace", given.Workspace) == nil; !possible {
		return 0, p, nil, nil
	}
	if workspace, err = FindWorkspace(ctx, s.store, given.Workspace); err == nil {
		err = s.store.Read(ctx, workspace, func(session *eventstore.Session) error {
			s.catalogs.Latest(session, func(c *domain.Catalog) { p, _ = c.Named(given.Name) })
			stored = session.Plain(eventstore.Password, p.ID)
			return nil
		})
	}
	if errors.Is(err, domain.ErrUnknownWorkspace) || errors.Is(err, eventstore.ErrNoWorkspace) {
		err = nil
	}
	return workspace, p, stored, err
}

// CurrentSession stands for the caller's own in CloseSession.
const CurrentSession = "current"

// CloseSession signs someone out at once, on every node.
func (c *Call) CloseSession(id string) error {
	if id == CurrentSession {
		id = c.credential.Name
	}
	return c.do(func(tx *eventstore.Tx, catalog *domain.Catalog) error {
		return tx.EmitAll(catalog.CloseSession(id, c.Person, c.Role))
	})
}

// Sessions lists everyone's that have not expired.
func (c *Call) Sessions(q paging.Query) (paging.List[domain.Session], error) {
	return latest(c, func(catalog *domain.Catalog, now time.Time) (paging.List[domain.Session], error) {
		open := slices.DeleteFunc(slices.Collect(maps.Values(catalog.Sessions)), func(s domain.Session) bool { return !s.IsOpen(now) })
		opening := func(s domain.Session) domain.Position {
			return catalog.Revision(domain.Subject{Kind: domain.SubjectSession, Name: s.ID})
		}
		return paging.Of(q, open, opening, func(s domain.Session) domain.Session { return s }), nil
	})
}
