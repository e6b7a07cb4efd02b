package access

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// The lifetimes of a session and of an unused sign-in link.
const (
	SessionLife = 14 * times.Day
	LinkLife    = times.Day
)

// Refusals of members and sessions.
var (
	ErrUnknownMember  = refusal.New(refusal.NotFound, "unknown_member")
	ErrMemberExists   = refusal.New(refusal.Conflict, "member_exists")
	ErrUnknownSession = refusal.New(refusal.NotFound, "unknown_session")
)

var PersonalRoles = []Role{Owner, Admin, Member, Viewer, Planner, Auditor}

// FirstOwner is the name of the member whom the first start's link signs in.
const FirstOwner = "owner"

// Person is a member, who signs in with a password or through an identity provider. A password is stored separately, as a hash.
type Person struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	CreatedAt time.Time `json:"created_at"`
	SSO       bool      `json:"sso,omitzero" doc:"True if the member signs in by single sign-on, and gets the role from groups"`
	Identity  event.Key `json:"-"` // as in Claims
}

// Actor names the member in events.
func (p Person) Actor() event.Actor { return event.Actor("member:" + p.Name + "/" + p.ID) }

// MemberSession is one sign-in, or a link that can be exchanged for a sign-in. Anything that ends a
// member's sessions therefore also ends the member's links.
type MemberSession struct {
	ID        string    `json:"id"`
	Member    string    `json:"member"`
	CreatedAt time.Time `json:"created_at"`
	Until     time.Time `json:"expires_at"`
	Link      bool      `json:"link,omitzero" doc:"True for a sign-in link that has not been used yet"`
}

// IsOpen is false once the session has expired.
func (s MemberSession) IsOpen(now time.Time) bool { return now.Before(s.Until) }

// CheckPassword refuses a password that is too short to resist guessing, or too long.
func CheckPassword(field, password string) error {
	if utf8.RuneCountInString(password) < 10 || len(password) > 1024 {
		return refusal.Field(field, "must have at least 10 characters, and at most 1,024 bytes")
	}
	return nil
}

// FoldName normalizes a member's name. All spellings that sign in as one member have the same result.
func FoldName(name string) string { return strings.ToLower(strings.ToUpper(strings.TrimSpace(name))) }

// MemberSaved adds a member, or changes a member's role.
type MemberSaved struct {
	Member string `json:"member"`
	Name   string `json:"name"`
	Role   Role   `json:"role"`
}

func (*MemberSaved) Type() string { return "member.saved" }
func (f *MemberSaved) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectMember, Name: f.Member}
}

// PasswordChanged records that a member has a new password. No event holds the password.
type PasswordChanged struct {
	Member string `json:"member"`
}

func (*PasswordChanged) Type() string { return "member.password_changed" }
func (f *PasswordChanged) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectMember, Name: f.Member}
}

// MemberRemoved records that a member was removed.
type MemberRemoved struct {
	Member string `json:"member"`
}

func (*MemberRemoved) Type() string { return "member.removed" }
func (f *MemberRemoved) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectMember, Name: f.Member}
}
func (*MemberRemoved) Removes() {}

// SessionOpened records a sign-in, or the creation of a sign-in link.
type SessionOpened struct {
	Session string    `json:"session"`
	Member  string    `json:"member"`
	Until   time.Time `json:"until"`
	Link    bool      `json:"link,omitzero"`
}

func (*SessionOpened) Type() string { return "session.opened" }
func (f *SessionOpened) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectSession, Name: f.Session}
}

// SessionClosed ends a session at once.
type SessionClosed struct {
	Session string `json:"session"`
}

func (*SessionClosed) Type() string { return "session.closed" }
func (f *SessionClosed) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectSession, Name: f.Session}
}
func (*SessionClosed) Removes() {}
