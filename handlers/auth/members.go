package auth

import (
	"cmp"
	"crypto/rand"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

func newShortID() string { return strings.ToLower(rand.Text()[:12]) }

// NewMember is a request to add a member.
type NewMember struct {
	Name     string      `json:"name" doc:"The name with which the member signs in"`
	Role     access.Role `json:"role" enum:"owner,admin,member,viewer,planner,auditor"`
	Password string      `json:"password"`
}

// AddMember adds a member with a password. A repeated request is recognized by its name and role alone, because the log
// must not hold a digest of the password.
func (s *Service) AddMember(c *call.Call, m NewMember) (access.Person, error) {
	if err := s.checkNewPassword(m.Password); err != nil {
		return access.Person{}, err
	}
	if c.Idempotency != nil {
		c.Idempotency.Request = c.Hasher().Key("add member", m.Name, string(m.Role))
	}
	hash := s.passwords.hash(m.Password)
	return call.Command[access.Person]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (access.Person, error) {
		id := newShortID()
		added, err := decide.AddMember(cat, id, m.Name, m.Role, c.Role)
		if err == nil {
			tx.Emit(added)
			vault.PutPlain(tx, vault.Password, id, hash)
		}
		return cat.Members[id], err
	}}.Run(c)
}

// MemberChange is a new role, a new password, the end of single sign-on, or several of these.
type MemberChange struct {
	Role     access.Role `json:"role,omitzero" enum:"owner,admin,member,viewer,planner,auditor"`
	Password string      `json:"password,omitzero"`
	SSO      *bool       `json:"sso,omitzero" doc:"False unlinks the member from the identity provider. Only members can link themselves."`
}

// ChangeMember unlinks a member, or changes the member's role or password. Any change signs the member out everywhere.
func (s *Service) ChangeMember(c *call.Call, id string, change MemberChange) (access.Person, error) {
	var hash []byte
	if change.Password != "" {
		if err := s.checkNewPassword(change.Password); err != nil {
			return access.Person{}, err
		}
		hash = s.hashNewPassword(c, change.Password)
	}
	return call.Command[access.Person]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (access.Person, error) {
		p, err := decide.ManagedMember(cat, id, c.Role)
		if err == nil && change.SSO != nil {
			err = tx.EmitAll(decide.SetLinked(cat, p, *change.SSO))
		}
		if err == nil && change.Role != "" {
			err = tx.EmitAll(decide.GiveRole(cat, cat.Members[id], change.Role, c.Person, c.Role))
		}
		if err == nil && hash != nil {
			err = setPassword(tx, cat, id, hash, "")
		}
		return cat.Members[id], err
	}}.Run(c)
}

// hashNewPassword hashes a password that replaces another. It drops the call's idempotency key, because storing the key
// would put a digest of the password in the log.
func (s *Service) hashNewPassword(c *call.Call, password string) []byte {
	c.Idempotency = nil
	return s.passwords.hash(password)
}

func setPassword(tx *eventstore.Tx, cat *catalog.Catalog, member string, hash []byte, keptSession string) error {
	if err := decide.RequireLocal(cat.Members[member], "password"); err != nil {
		return err
	}
	_ = tx.EmitAll(decide.SignOut(cat, member, keptSession), nil)
	tx.Emit(event.Pending{Data: &access.PasswordChanged{Member: member}})
	vault.PutPlain(tx, vault.Password, member, hash)
	return nil
}

// ChangePassword sets the caller's password, and ends the caller's other sessions.
func (s *Service) ChangePassword(c *call.Call, current, next string) error {
	if c.Credential.Kind != event.SubjectSession {
		return c.Forbid(access.ErrForbidden.Because("a key has no password; sign in first"))
	} else if err := s.checkNewPassword(next); err != nil {
		return err
	}
	var own guess
	stored, err := call.Query(c, func(s *eventstore.Session) ([]byte, error) {
		cat := configuration.Of(s, s.Position, configuration.Workspace, event.MemberSubject(c.Person))
		own = guess{workspace: cat.Name, name: cat.Members[c.Person].Name}
		return vault.GetPlain(s, vault.Password, c.Person), nil
	})
	if err != nil {
		return err
	}
	if stored != nil { // a member who signed in by a link has no password yet
		if right, err := s.guesses.try(c.Context, own, func() bool { return s.passwords.matches(stored, current) }); !right {
			return cmp.Or(err, refusal.Field("current", "is not your password"))
		}
	}
	hash := s.hashNewPassword(c, next)
	return c.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
		return setPassword(tx, cat, c.Person, hash, c.Credential.Name)
	})
}

// RemoveMember removes a member at once, with the member's sessions and setups.
func RemoveMember(c *call.Call, id string) error {
	return c.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
		p, err := decide.ManagedMember(cat, id, c.Role)
		if err == nil && id == c.Person {
			err = decide.CheckStepDown(cat, p)
		}
		if err == nil {
			err = tx.EmitAll(decide.RemoveMember(cat, p))
		}
		if err == nil {
			vault.Delete(tx, vault.Password, id)
		}
		return err
	})
}

// ListMembers lists the workspace's members.
func ListMembers(c *call.Call, q paging.Query) (paging.List[access.Person], error) {
	return call.List(c, event.SubjectMember, q, func(cat *catalog.Catalog, id string) access.Person { return cat.Members[id] })
}

// Me describes the caller.
type Me struct {
	ID        string      `json:"id" doc:"The id of the member or the key"`
	Actor     event.Actor `json:"actor"`
	Role      access.Role `json:"role"`
	Workspace string      `json:"workspace"`
	Session   string      `json:"session,omitzero"`
	ExpiresAt time.Time   `json:"expires_at,omitzero" doc:"When the key or the session expires"`
}

// GetMe returns the caller's identity.
func GetMe(c *call.Call) (Me, error) {
	return call.Query(c, func(s *eventstore.Session) (Me, error) {
		me := Me{ID: c.Person, Actor: c.Actor, Role: c.Role, ExpiresAt: c.Until, Workspace: configuration.Of(s, s.Position, configuration.Workspace).Name}
		if c.Credential.Kind == event.SubjectSession {
			me.Session = c.Credential.Name
		}
		return me, nil
	})
}
