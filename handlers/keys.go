package handlers

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// identity is whom a token stands for. It may be cached, as each command and
// query checks in its own transaction that its key or session is still good.
type identity struct {
	Workspace  domain.WorkspaceID
	Actor      domain.Actor
	Role       domain.Role
	Person     string         // the member's id, or the key's
	credential domain.Subject // the key or the session; zero for the command line and for visitors
	until      time.Time      // when a session ends
}

var errRevoked = domain.ErrUnauthenticated.Because("the key has been revoked, or the session has ended")

// stands reports whether the identity is still good, given what is there.
func (who identity) stands(now time.Time, exists func(domain.Subject) bool) bool {
	return who.credential.Kind == "" || (who.until.IsZero() || now.Before(who.until)) && exists(who.credential)
}

// sessionPrefix tells a session's id from a key's, where a token's hash points to one.
const sessionPrefix = "session:"

const tokenPrefix = "onset_"

func newToken(workspace domain.WorkspaceID) string {
	return fmt.Sprintf("%s%d_%s", tokenPrefix, workspace, strings.ToLower(rand.Text()))
}

// workspaceOf reads the workspace out of a token. The first owner's can be any text.
func workspaceOf(token string) domain.WorkspaceID {
	number, _, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), "_")
	if id, err := strconv.ParseInt(number, 10, 32); err == nil && id > 0 && strings.HasPrefix(token, tokenPrefix) {
		return domain.WorkspaceID(id)
	}
	return domain.DefaultWorkspace
}

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// AdmitCommandLine makes a token that owns the default workspace for as long as
// this process lives. Call it before serving.
func (s *Service) AdmitCommandLine() string {
	token := newToken(domain.DefaultWorkspace)
	s.local = hashToken(token)
	return token
}

// Authenticate begins a call for whoever holds a token.
func (s *Service) Authenticate(ctx context.Context, token string) (*Call, error) {
	hash := hashToken(token)
	who, known := s.tokens.Get(hash)
	if hash == s.local {
		who = identity{Workspace: domain.DefaultWorkspace, Actor: domain.ActorOperator, Role: domain.Owner}
	} else if !known {
		var err error
		if who, err = s.identify(ctx, workspaceOf(token), hash); err != nil {
			return nil, err
		}
		s.tokens.Add(hash, who)
	}
	return &Call{identity: who, ctx: ctx, service: s, Stopping: ctx}, nil
}

// Require refuses a call whose role lacks a permission.
func (c *Call) Require(may domain.Permission) error {
	if err := may.Check(c.Role); err != nil {
		return c.forbid(err)
	}
	return nil
}

// forbid first tells a caller whose cached identity has ended that it has.
func (c *Call) forbid(why error) error { return cmp.Or(c.confirm(), why) }

// anonymous begins a call for someone who has no key.
func (s *Service) anonymous(workspace domain.WorkspaceID) *Call {
	return &Call{identity: identity{Workspace: workspace}, ctx: context.Background(), service: s, Stopping: context.Background()}
}

func (s *Service) identify(ctx context.Context, workspace domain.WorkspaceID, hash string) (identity, error) {
	who, err := eventstore.Ask(ctx, s.store, workspace, func(s *eventstore.Session) (identity, error) {
		id, isSession := strings.CutPrefix(string(s.Plain(eventstore.Token, hash)), sessionPrefix)
		if isSession {
			return signedIn(s, id), nil
		}
		credential := domain.Subject{Kind: domain.SubjectKey, Name: id}
		key := configuration.Of(s, s.Position, credential).Keys[id]
		return identity{workspace, key.Actor(), key.Role, key.ID, credential, time.Time{}}, nil
	})
	if who.Person == "" && (err == nil || errors.Is(err, eventstore.ErrNoWorkspace)) {
		err = domain.ErrUnauthenticated.Because("the key is not known, or has been revoked; an owner can recover access with: onset keys create")
	}
	return who, err
}

func signedIn(s *eventstore.Session, id string) identity {
	credential := domain.Subject{Kind: domain.SubjectSession, Name: id}
	session := configuration.Of(s, s.Position, credential).Sessions[id]
	p := configuration.Of(s, s.Position, memberSubject(session.Member)).Members[session.Member]
	return identity{s.Workspace, p.Actor(), p.Role, p.ID, credential, session.Until}
}

// NewKey is a key with its token, which is shown this once.
type NewKey struct {
	ID    string      `json:"id"`
	Name  string      `json:"name"`
	Role  domain.Role `json:"role"`
	Token string      `json:"-"`
}

func createKey(tx *eventstore.Tx, name string, role, by domain.Role, token string) (NewKey, error) {
	key := NewKey{newShortID(), name, role, token}
	created, err := domain.CreateKey(key.ID, name, role, by)
	if err == nil {
		tx.Emit(created)
		tx.PutPlain(eventstore.Token, hashToken(token), []byte(key.ID))
	}
	return key, err
}

// CreateKey makes a key for the call's workspace.
func (c *Call) CreateKey(name string, role domain.Role) (NewKey, error) {
	return command[NewKey]{decide: func(tx *eventstore.Tx, _ *domain.Catalog) (NewKey, error) {
		return createKey(tx, name, role, c.Role, newToken(c.Workspace))
	}}.run(c)
}

// RecoverKey makes a key on the word of whoever can reach the database.
func RecoverKey(ctx context.Context, store *eventstore.Store, workspace, name string, role domain.Role) (key NewKey, _ error) {
	id, err := FindWorkspace(ctx, store, workspace)
	if err != nil {
		return key, err
	}
	err = store.Append(id, eventstore.Command{Actor: domain.ActorOperator, Decide: func(tx *eventstore.Tx) (err error) {
		key, err = createKey(tx, name, role, domain.Owner, newToken(id))
		return err
	}})
	return key, err
}

// RevokeKey ends a key at once, on every node.
func (c *Call) RevokeKey(id string) error {
	return c.do(func(tx *eventstore.Tx, catalog *domain.Catalog) error {
		return tx.EmitAll(catalog.RevokeKey(id, c.Role))
	})
}

// Keys lists the workspace's keys.
func (c *Call) Keys(q paging.Query) (paging.List[domain.APIKey], error) {
	return list(c, domain.SubjectKey, q, func(catalog *domain.Catalog, id string) domain.APIKey { return catalog.Keys[id] })
}

// list pages through the subjects of a kind.
func list[T any](c *Call, kind domain.SubjectKind, q paging.Query, show func(*domain.Catalog, string) T) (paging.List[T], error) {
	return ask(c, func(s *eventstore.Session) (paging.List[T], error) { return configuration.List(s, kind, q, show), nil })
}
