package catalog

import (
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
)

// IsDeleted reports whether the workspace was deleted. Only a deletion leaves a workspace with no key
// and no member.
func (c *Catalog) IsDeleted() bool { return len(c.Keys)+len(c.Members) == 0 }

// DeletedThrough returns the last position before a deleted workspace was reopened, or head if it was
// not reopened. Later events belong to whoever reopened the workspace.
func (c *Catalog) DeletedThrough(head event.Position) event.Position {
	for id := range c.Keys {
		head = min(head, c.Revision(event.Subject{Kind: event.SubjectKey, Name: id})-1)
	}
	for id := range c.Members {
		head = min(head, c.Revision(event.Subject{Kind: event.SubjectMember, Name: id})-1)
	}
	return head
}

// Admits reports whether a credential is a key that exists, or a session or sign-in link that is open. A key that has
// expired still exists, so that its holder can be told why it fails.
func (c *Catalog) Admits(credential event.Subject, now time.Time) bool {
	if credential.Kind == event.SubjectSession {
		return c.Sessions[credential.Name].IsOpen(now)
	}
	_, exists := c.Keys[credential.Name]
	return exists
}

// MemberNamed finds a member by the name they sign in with, in any letter case.
func (c *Catalog) MemberNamed(name string) (access.Person, bool) {
	name = access.FoldName(name)
	for _, p := range c.Members {
		if access.FoldName(p.Name) == name {
			return p, true
		}
	}
	return access.Person{}, false
}

// MemberLinkedTo finds the member who signs in with an identity of the identity provider.
func (c *Catalog) MemberLinkedTo(identity event.Key) (access.Person, bool) {
	for _, p := range c.Members {
		if p.SSO && p.Identity == identity {
			return p, true
		}
	}
	return access.Person{}, false
}

func setIdentity(c *Catalog, member string, identity event.Key) {
	p := c.Members[member]
	p.SSO, p.Identity = !identity.IsZero(), identity
	c.Members[member] = p
}
