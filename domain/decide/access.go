package decide

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// RevokeKey revokes a key and deletes the key's setups.
func RevokeKey(c *catalog.Catalog, id string, by access.Role) ([]event.Pending, error) {
	key, found := c.Keys[id]
	switch {
	case !found:
		return nil, access.ErrUnknownKey.Because("there is no key %.60q", id)
	case key.Role == access.Owner && by != access.Owner:
		return nil, access.ErrForbidden.Because("only an owner may revoke an owner's key")
	}
	revoked := append(dropSetups(c, id), event.Pending{Data: &access.KeyRevoked{Key: id}})
	if !key.ExpiresAt.IsZero() {
		return revoked, nil
	}
	return revoked, checkNotLastManager(c, key.Role)
}

// checkNotLastManager refuses to remove the role of the last owner. In a workspace that has no owner,
// it protects the last admin. A key that expires does not count, because it would leave nobody in charge.
func checkNotLastManager(c *catalog.Catalog, leaving access.Role) error {
	holders := map[access.Role]int{}
	for _, key := range c.Keys {
		if key.ExpiresAt.IsZero() {
			holders[key.Role]++
		}
	}
	for _, p := range c.Members {
		holders[p.Role]++
	}
	switch {
	case leaving == access.Owner && holders[access.Owner] == 1:
		return access.ErrLastOwner.Because("this is the last owner; first make another, who is a member or a key that does not expire")
	case leaving == access.Admin && holders[access.Owner]+holders[access.Admin] == 1:
		return access.ErrLastAdmin.Because("this is the workspace's last admin; first make another, who is a member or a key that does not expire")
	}
	return nil
}

// CheckStepDown refuses a member who would give up their own role, if no other member could then sign in with that
// role. Keys do not count, because a key cannot sign in to the console.
func CheckStepDown(c *catalog.Catalog, p access.Person) error {
	for _, other := range c.Members {
		if other.ID != p.ID && (other.Role == access.Owner || other.Role == p.Role) {
			return nil
		}
	}
	switch p.Role {
	case access.Owner:
		return access.ErrLastOwner.Because("you are the only member who is an owner; make another member an owner first")
	case access.Admin:
		return access.ErrLastAdmin.Because("you are the only member who is an admin; make another member an admin first")
	}
	return nil
}

// AddMember adds a member. The argument by is the role of the caller.
func AddMember(c *catalog.Catalog, id, name string, role, by access.Role) (event.Pending, error) {
	if err := access.CheckGrant(name, role, by, access.PersonalRoles); err != nil {
		return event.Pending{}, err
	} else if _, taken := c.MemberNamed(name); taken {
		return event.Pending{}, access.ErrMemberExists.Because("there is a member %q already", name)
	}
	return event.Pending{Data: &access.MemberSaved{Member: id, Name: strings.TrimSpace(name), Role: role}}, nil
}

// ManagedMember returns a member, or a refusal if a caller with the role by may not change that
// member.
func ManagedMember(c *catalog.Catalog, id string, by access.Role) (access.Person, error) {
	p, found := c.Members[id]
	if !found {
		return p, access.ErrUnknownMember.Because("there is no member %.60q", id)
	} else if p.Role == access.Owner && by != access.Owner {
		return p, access.ErrForbidden.Because("only an owner may change an owner")
	}
	return p, nil
}

// GiveRole is ChangeRole at the request of the member or the key whose id is caller.
func GiveRole(c *catalog.Catalog, p access.Person, role access.Role, caller string, by access.Role) ([]event.Pending, error) {
	if role == p.Role {
		return nil, nil
	} else if err := RequireLocal(p, "role"); err != nil {
		return nil, err
	}
	pending, err := ChangeRole(c, p, role, by)
	if err == nil && p.ID == caller && role != access.Owner {
		err = CheckStepDown(c, p)
	}
	return pending, err
}

// ChangeRole changes a member's role. It also signs the member out, because a session carries the
// role. If the new role may not have setups, the member's setups are deleted, because the member could
// no longer switch them off.
func ChangeRole(c *catalog.Catalog, p access.Person, role, by access.Role) (_ []event.Pending, err error) {
	if err := access.CheckGrant(p.Name, role, by, access.PersonalRoles); err != nil || role == p.Role {
		return nil, err
	}
	pending := SignOut(c, p.ID, "")
	if access.MayUse.Check(role) != nil {
		pending = append(pending, dropSetups(c, p.ID)...)
	}
	if role != access.Owner {
		err = checkNotLastManager(c, p.Role)
	}
	return append(pending, event.Pending{Data: &access.MemberSaved{Member: p.ID, Name: p.Name, Role: role}}), err
}

// RemoveMember removes a member, with the member's sessions and setups.
func RemoveMember(c *catalog.Catalog, p access.Person) ([]event.Pending, error) {
	return slices.Concat(SignOut(c, p.ID, ""), dropSetups(c, p.ID), []event.Pending{{Data: &access.MemberRemoved{Member: p.ID}}}), checkNotLastManager(c, p.Role)
}

// SignOut closes all of a member's sessions, except the session whose id is but.
func SignOut(c *catalog.Catalog, member, but string) []event.Pending {
	return closeSessions(c, func(s access.MemberSession) bool { return s.Member == member && s.ID != but })
}

// SignIn opens a session that lasts for life, and clears away the member's expired ones.
func SignIn(c *catalog.Catalog, id, member string, now time.Time, life time.Duration) []event.Pending {
	expired := closeSessions(c, func(s access.MemberSession) bool { return s.Member == member && !s.IsOpen(now) })
	return append(expired, event.Pending{Data: &access.SessionOpened{Session: id, Member: member, Until: now.Add(life), Link: false}})
}

// CloseExpiredSessions closes the sessions and sign-in links that have expired.
func CloseExpiredSessions(c *catalog.Catalog, now time.Time) []event.Pending {
	return closeSessions(c, func(s access.MemberSession) bool { return !s.IsOpen(now) })
}

// OfferLink creates a sign-in link for the named member, and closes the member's earlier link.
func OfferLink(c *catalog.Catalog, id, name string, by access.Role, now time.Time) ([]event.Pending, error) {
	p, found := c.MemberNamed(name)
	if !found {
		return nil, refusal.Within("name", access.ErrUnknownMember.Because("there is no member %.60q", name))
	} else if _, err := ManagedMember(c, p.ID, by); err != nil {
		return nil, err
	}
	earlier := closeSessions(c, func(s access.MemberSession) bool { return s.Member == p.ID && s.Link })
	return append(earlier, event.Pending{Data: &access.SessionOpened{Session: id, Member: p.ID, Until: now.Add(access.LinkLife), Link: true}}), nil
}

// CloseSession closes a session. Owners and admins may close other members' sessions, and everyone
// else only their own.
func CloseSession(c *catalog.Catalog, id, caller string, by access.Role) ([]event.Pending, error) {
	s, found := c.Sessions[id]
	if !found || s.Member != caller && access.MayBuild.Check(by) != nil {
		return nil, access.ErrUnknownSession.Because("there is no session %.60q", id)
	} else if _, err := ManagedMember(c, s.Member, by); err != nil && s.Member != caller {
		return nil, err
	}
	return []event.Pending{{Data: &access.SessionClosed{Session: id}}}, nil
}

func closeSessions(c *catalog.Catalog, closes func(access.MemberSession) bool) (pending []event.Pending) {
	for _, id := range slices.Sorted(maps.Keys(c.Sessions)) {
		pending = append(pending, event.If(closes(c.Sessions[id]), &access.SessionClosed{Session: id})...)
	}
	return pending
}
