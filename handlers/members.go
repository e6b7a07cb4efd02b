package handlers

import (
	"cmp"
	"crypto/rand"
	"strings"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

func newShortID() string { return strings.ToLower(rand.Text()[:12]) }

func memberSubject(id string) domain.Subject {
	return domain.Subject{Kind: domain.SubjectMember, Name: id}
}

// NewMember is someone to let in.
type NewMember struct {
	Name     string      `json:"name" doc:"What they sign in with"`
	Role     domain.Role `json:"role" enum:"owner,admin,member,viewer,auditor"`
	Password string      `json:"password"`
}

// AddMember lets someone sign in. A repeat is known by its name and role alone,
// as the log must not hold a digest of the password.
func (c *Call) AddMember(m NewMember) (domain.Person, error) {
	if err := domain.CheckPassword("password", m.Password); err != nil {
		return domain.Person{}, err
	}
	if c.once != nil {
		c.once.request = c.hasher().Key("add member", m.Name, string(m.Role))
	}
	hash := c.service.passwords.hash(m.Password)
	return command[domain.Person]{decide: func(tx *eventstore.Tx, catalog *domain.Catalog) (domain.Person, error) {
		id := newShortID()
		added, err := catalog.AddMember(id, m.Name, m.Role, c.Role)
		if err == nil {
			tx.Emit(added)
			tx.PutPlain(eventstore.Password, id, hash)
		}
		return catalog.Members[id], err
	}}.run(c)
}

// MemberChange is a new role, a new password, or both.
type MemberChange struct {
	Role     domain.Role `json:"role,omitzero" enum:"owner,admin,member,viewer,auditor"`
	Password string      `json:"password,omitzero"`
}

// ChangeMember signs the member out everywhere, if it changes anything.
func (c *Call) ChangeMember(id string, change MemberChange) (domain.Person, error) {
	var hash []byte
	if change.Password != "" {
		if err := domain.CheckPassword("password", change.Password); err != nil {
			return domain.Person{}, err
		}
		hash = c.replacement(change.Password)
	}
	return command[domain.Person]{decide: func(tx *eventstore.Tx, catalog *domain.Catalog) (domain.Person, error) {
		p, err := catalog.Manage(id, c.Role)
		if err == nil && change.Role != "" {
			err = tx.EmitAll(catalog.ChangeRole(p, change.Role, c.Role))
		}
		if err == nil && hash != nil {
			setPassword(tx, catalog, id, hash, "")
		}
		return catalog.Members[id], err
	}}.run(c)
}

// replacement hashes a new password. Its request keeps no idempotency key, as
// that would put a digest of the password in the log.
func (c *Call) replacement(password string) []byte {
	c.once = nil
	return c.service.passwords.hash(password)
}

func setPassword(tx *eventstore.Tx, catalog *domain.Catalog, member string, hash []byte, keptSession string) {
	_ = tx.EmitAll(catalog.SignOut(member, keptSession), nil)
	tx.Emit(domain.Draft{Fact: &domain.PasswordChanged{Member: member}})
	tx.PutPlain(eventstore.Password, member, hash)
}

// ChangePassword sets the caller's own, and ends their other sessions.
func (c *Call) ChangePassword(current, next string) error {
	if c.credential.Kind != domain.SubjectSession {
		return c.forbid(domain.ErrForbidden.Because("a key has no password; sign in first"))
	} else if err := domain.CheckPassword("password", next); err != nil {
		return err
	}
	var own account
	stored, err := ask(c, func(s *eventstore.Session) ([]byte, error) {
		catalog := configuration.Of(s, s.Position, configuration.Workspace, memberSubject(c.Person))
		own = accountOf(catalog.Name, catalog.Members[c.Person].Name)
		return s.Plain(eventstore.Password, c.Person), nil
	})
	if err != nil {
		return err
	}
	if stored != nil { // whoever was let in by a link has none yet
		if right, err := c.service.passwords.check(stored, current, own); !right {
			return cmp.Or(err, refusal.Field("current", "is not your password"))
		}
	}
	hash := c.replacement(next)
	return c.do(func(tx *eventstore.Tx, catalog *domain.Catalog) error {
		setPassword(tx, catalog, c.Person, hash, c.credential.Name)
		return nil
	})
}

// RemoveMember ends a member at once, with their sessions and setups.
func (c *Call) RemoveMember(id string) error {
	return c.do(func(tx *eventstore.Tx, catalog *domain.Catalog) error {
		p, err := catalog.Manage(id, c.Role)
		if err == nil {
			err = tx.EmitAll(catalog.RemoveMember(p))
		}
		if err == nil {
			tx.DeleteSecret(eventstore.Password, id)
		}
		return err
	})
}

// Members lists them.
func (c *Call) Members(q paging.Query) (paging.List[domain.Person], error) {
	return list(c, domain.SubjectMember, q, func(catalog *domain.Catalog, id string) domain.Person { return catalog.Members[id] })
}

// Me is who a call is by.
type Me struct {
	ID        string       `json:"id" doc:"The member's, or the key's"`
	Actor     domain.Actor `json:"actor"`
	Role      domain.Role  `json:"role"`
	Workspace string       `json:"workspace"`
	Session   string       `json:"session,omitzero"`
}

// Me reads it.
func (c *Call) Me() (Me, error) {
	return ask(c, func(s *eventstore.Session) (Me, error) {
		me := Me{ID: c.Person, Actor: c.Actor, Role: c.Role, Workspace: configuration.Of(s, s.Position, configuration.Workspace).Name}
		if c.credential.Kind == domain.SubjectSession {
			me.Session = c.credential.Name
		}
		return me, nil
	})
}
