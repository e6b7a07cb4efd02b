package access

import (
	"slices"
	"strings"
	"unicode"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// Refusals of single sign-on.
var (
	ErrNoGroup       = refusal.New(refusal.Forbidden, "no_group")
	ErrIdentityTaken = refusal.New(refusal.Conflict, "identity_taken")
	ErrSSOMember     = refusal.New(refusal.Conflict, "sso_member")
)

const (
	maxGroups    = 200
	maxGroupName = 256
)

// GroupRoles gives a role to the people in each of an identity provider's groups.
type GroupRoles map[string]Role

// Check refuses a group whose name could never match, and a role that a member cannot have.
func (g GroupRoles) Check() error {
	if len(g) > maxGroups {
		return refusal.Field("sso_groups", "has more than the limit of %d groups", maxGroups)
	}
	return refusal.InOrder("sso_groups", g, func(group string, role Role) error {
		switch {
		case group == "" || group != strings.TrimSpace(group) || len(group) > maxGroupName || strings.ContainsFunc(group, unicode.IsControl):
			return refusal.ErrInvalid.Because("a group's name is one line of up to %d bytes, with no space at either end", maxGroupName)
		case !slices.Contains(PersonalRoles, role):
			return refusal.ErrInvalid.Because("the role is one of %v", PersonalRoles)
		}
		return nil
	})
}

// RoleOf returns the highest role that any of a person's groups has. It returns false if none of them has a role.
func (g GroupRoles) RoleOf(groups []string) (Role, bool) {
	for _, role := range rolesByRank {
		if slices.ContainsFunc(groups, func(group string) bool { return g[group] == role }) {
			return role, true
		}
	}
	return "", false
}

// rolesByRank lists the roles of members from the highest down.
var rolesByRank = []Role{Owner, Admin, Auditor, Planner, Viewer, Member}

// Claims is what an identity provider says of a person who has signed in there.
type Claims struct {
	// Identity is the keyed hash of the issuer and the subject. Only the identity says who the person is.
	Identity event.Key
	// Name is used only to name a new member.
	Name   string
	Groups []string
}

// MemberLinked records that a member signs in through an identity provider, and no longer has a password.
type MemberLinked struct {
	Member   string    `json:"member"`
	Identity event.Key `json:"identity"`
}

func (*MemberLinked) Type() string             { return "member.linked" }
func (f *MemberLinked) Subject() event.Subject { return event.MemberSubject(f.Member) }

// MemberUnlinked records that a member no longer signs in through an identity provider.
type MemberUnlinked struct {
	Member string `json:"member"`
}

func (*MemberUnlinked) Type() string             { return "member.unlinked" }
func (f *MemberUnlinked) Subject() event.Subject { return event.MemberSubject(f.Member) }
