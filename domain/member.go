package domain

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/onset-engine/onset/domain/refusal"
)

// How long a sign-in lasts, and a sign-in link that nobody uses.
const (
	SessionLife = 14 * Day
	LinkLife    = Day
)

// Refusals of members and sessions.
var (
	ErrUnknownMember  = refusal.New(refusal.NotFound, "unknown_member")
	ErrMemberExists   = refusal.New(refusal.Conflict, "member_exists")
	ErrUnknownSession = refusal.New(refusal.NotFound, "unknown_session")
)

var personalRoles = []Role{Owner, Admin, Member, Viewer, Auditor}

// Person is a member, who signs in with a password. That is kept apart, and hashed.
type Person struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	CreatedAt time.Time `json:"created_at"`
}

// Actor names the member in events.
func (p Person) Actor() Actor { return Actor("member:" + p.Name + "/" + p.ID) }

// Session is one sign-in, or a link that can be traded for one. What ends the one ends the other.
type Session struct {
	ID        string    `json:"id"`
	Member    string    `json:"member"`
	CreatedAt time.Time `json:"created_at"`
	Until     time.Time `json:"expires_at"`
	Link      bool      `json:"link,omitzero" doc:"It is a sign-in link that has not been used"`
}

// IsOpen is false once the session has expired.
func (s Session) IsOpen(now time.Time) bool { return now.Before(s.Until) }

// CheckPassword refuses one that is too short to resist guessing.
func CheckPassword(field, password string) error {
	if utf8.RuneCountInString(password) < 10 || len(password) > 1024 {
		return refusal.Field(field, "must have at least 10 characters, and at most 1,024 bytes")
	}
	return nil
}

// FoldName gives the one spelling of all that sign in as the same member.
func FoldName(name string) string { return strings.ToLower(strings.ToUpper(strings.TrimSpace(name))) }

// Named finds a member by the name they sign in with, in any letter case.
func (c *Catalog) Named(name string) (Person, bool) {
	name = FoldName(name)
	for _, p := range c.Members {
		if FoldName(p.Name) == name {
			return p, true
		}
	}
	return Person{}, false
}

// AddMember decides on a new member, added by someone with the role by.
func (c *Catalog) AddMember(id, name string, role, by Role) (Draft, error) {
	if err := checkGrant(name, role, by, personalRoles); err != nil {
		return Draft{}, err
	} else if _, taken := c.Named(name); taken {
		return Draft{}, ErrMemberExists.Because("there is a member %q already", name)
	}
	return Draft{Fact: &MemberSaved{id, strings.TrimSpace(name), role}}, nil
}

// Manage finds a member whom someone with the role by may change.
func (c *Catalog) Manage(id string, by Role) (Person, error) {
	p, found := c.Members[id]
	if !found {
		return p, ErrUnknownMember.Because("there is no member %.60q", id)
	} else if p.Role == Owner && by != Owner {
		return p, ErrForbidden.Because("only an owner may change an owner")
	}
	return p, nil
}

// ChangeRole also signs the member out, as a session carries its role. One who
// may no longer have setups loses them, as they could not switch them off.
func (c *Catalog) ChangeRole(p Person, role, by Role) (_ []Draft, err error) {
	if err := checkGrant(p.Name, role, by, personalRoles); err != nil || role == p.Role {
		return nil, err
	}
	drafts := c.SignOut(p.ID, "")
	if MayUse.Check(role) != nil {
		drafts = append(drafts, c.dropSetups(p.ID)...)
	}
	if role != Owner {
		err = c.keepInCharge(p.Role)
	}
	return append(drafts, Draft{Fact: &MemberSaved{p.ID, p.Name, role}}), err
}

// RemoveMember ends a member, their sessions and their setups.
func (c *Catalog) RemoveMember(p Person) ([]Draft, error) {
	return slices.Concat(c.SignOut(p.ID, ""), c.dropSetups(p.ID), []Draft{{Fact: &MemberRemoved{p.ID}}}), c.keepInCharge(p.Role)
}

// SignOut closes a member's sessions, but for one.
func (c *Catalog) SignOut(member, but string) []Draft {
	return c.closeSessions(func(s Session) bool { return s.Member == member && s.ID != but })
}

// SignIn opens a session, and clears away the member's expired ones.
func (c *Catalog) SignIn(id, member string, now time.Time) []Draft {
	expired := c.closeSessions(func(s Session) bool { return s.Member == member && !s.IsOpen(now) })
	return append(expired, Draft{Fact: &SessionOpened{id, member, now.Add(SessionLife), false}})
}

// OfferLink opens a sign-in link for the member of a name, and closes their earlier one.
func (c *Catalog) OfferLink(id, name string, by Role, now time.Time) ([]Draft, error) {
	p, found := c.Named(name)
	if !found {
		return nil, refusal.Within("name", ErrUnknownMember.Because("there is no member %.60q", name))
	} else if _, err := c.Manage(p.ID, by); err != nil {
		return nil, err
	}
	earlier := c.closeSessions(func(s Session) bool { return s.Member == p.ID && s.Link })
	return append(earlier, Draft{Fact: &SessionOpened{id, p.ID, now.Add(LinkLife), true}}), nil
}

// CloseSession ends one: anyone's for an admin, and else only one's own.
func (c *Catalog) CloseSession(id, caller string, by Role) ([]Draft, error) {
	s, found := c.Sessions[id]
	if !found || s.Member != caller && MayBuild.Check(by) != nil {
		return nil, ErrUnknownSession.Because("there is no session %.60q", id)
	} else if _, err := c.Manage(s.Member, by); err != nil && s.Member != caller {
		return nil, err
	}
	return []Draft{{Fact: &SessionClosed{id}}}, nil
}

func (c *Catalog) closeSessions(closes func(Session) bool) (drafts []Draft) {
	for _, id := range slices.Sorted(maps.Keys(c.Sessions)) {
		drafts = append(drafts, draftIf(closes(c.Sessions[id]), &SessionClosed{id})...)
	}
	return drafts
}

// MemberSaved adds a member, or gives them another role.
type MemberSaved struct {
	Member string `json:"member"`
	Name   string `json:"name"`
	Role   Role   `json:"role"`
}

func (*MemberSaved) Type() string       { return "member.saved" }
func (f *MemberSaved) Subject() Subject { return Subject{SubjectMember, f.Member} }

func (f *MemberSaved) configure(c *Catalog, e Event) {
	p, known := c.Members[f.Member]
	if !known {
		p.CreatedAt = e.At
	}
	c.Members[f.Member] = Person{f.Member, f.Name, f.Role, p.CreatedAt}
}

// PasswordChanged says that a member has a new password, which is in no event.
type PasswordChanged struct {
	Member string `json:"member"`
}

func (*PasswordChanged) Type() string              { return "member.password_changed" }
func (f *PasswordChanged) Subject() Subject        { return Subject{SubjectMember, f.Member} }
func (*PasswordChanged) configure(*Catalog, Event) {}

// MemberRemoved ends a member.
type MemberRemoved struct {
	Member string `json:"member"`
}

func (*MemberRemoved) Type() string                    { return "member.removed" }
func (f *MemberRemoved) Subject() Subject              { return Subject{SubjectMember, f.Member} }
func (f *MemberRemoved) configure(c *Catalog, _ Event) { delete(c.Members, f.Member) }
func (*MemberRemoved) removes()                        {}

// SessionOpened is a sign-in, or the making of a link for one.
type SessionOpened struct {
	Session string    `json:"session"`
	Member  string    `json:"member"`
	Until   time.Time `json:"until"`
	Link    bool      `json:"link,omitzero"`
}

func (*SessionOpened) Type() string       { return "session.opened" }
func (f *SessionOpened) Subject() Subject { return Subject{SubjectSession, f.Session} }

func (f *SessionOpened) configure(c *Catalog, e Event) {
	c.Sessions[f.Session] = Session{f.Session, f.Member, e.At, f.Until, f.Link}
}

// SessionClosed ends a session at once.
type SessionClosed struct {
	Session string `json:"session"`
}

func (*SessionClosed) Type() string                    { return "session.closed" }
func (f *SessionClosed) Subject() Subject              { return Subject{SubjectSession, f.Session} }
func (f *SessionClosed) configure(c *Catalog, _ Event) { delete(c.Sessions, f.Session) }
func (*SessionClosed) removes()                        {}
