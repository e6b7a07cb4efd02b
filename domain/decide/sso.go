package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// Admission is what follows when a person has signed in at the identity provider.
type Admission struct {
	// Member is the id of the member who may be signed in, or "" if the person's groups give no role.
	Member string
	// KeptRole says that the groups give another role, but the member is the last one in charge.
	KeptRole bool
	// Events are appended whether or not the person is let in.
	Events []event.Pending
}

// Admit gives a person the role of their groups. It adds a new person as the member newID, and never takes them for an
// existing member of the same name.
//
// A member whose groups give no role is signed out everywhere. The member's role and setups stay, because the cause may
// be a mistake at the provider.
func Admit(c *catalog.Catalog, newID string, claims access.Claims) Admission {
	p, known := c.MemberLinkedTo(claims.Identity)
	role, granted := c.Settings.SSOGroups.RoleOf(claims.Groups)
	switch {
	case !granted && known:
		return Admission{Events: SignOut(c, p.ID, "")}
	case !granted:
		return Admission{}
	case !known:
		return Admission{Member: newID, Events: []event.Pending{
			{Data: &access.MemberSaved{Member: newID, Name: freeName(c, claims.Name), Role: role}},
			{Data: &access.MemberLinked{Member: newID, Identity: claims.Identity}},
		}}
	}
	changed, lastInCharge := ChangeRole(c, p, role, access.Owner)
	if lastInCharge != nil || p.Role == access.Owner && role != access.Owner && CheckStepDown(c, p) != nil {
		return Admission{Member: p.ID, KeptRole: true}
	}
	return Admission{Member: p.ID, Events: changed}
}

// freeName makes a provider's text fit to be a member's name, and adds a number if the name is taken. The name of the
// first owner always counts as taken, because the operator's sign-in link goes to that name.
func freeName(c *catalog.Catalog, given string) string {
	const longest = 120 // leaves room for the number
	given = strings.Join(strings.FieldsFunc(given, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	given = cmp.Or(strings.TrimSpace(strings.ToValidUTF8(given[:min(len(given), longest)], "")), "member")
	taken := map[string]bool{access.FirstOwner: true}
	for _, p := range c.Members {
		taken[access.FoldName(p.Name)] = true
	}
	name := given
	for n := 2; taken[access.FoldName(name)]; n++ {
		name = fmt.Sprintf("%s (%d)", given, n)
	}
	return name
}

// Link makes an existing member sign in through the identity provider, and signs the member out everywhere. It refuses
// a link with which the member could not sign in.
func Link(c *catalog.Catalog, member string, claims access.Claims) ([]event.Pending, error) {
	if other, linked := c.MemberLinkedTo(claims.Identity); linked && other.ID != member {
		return nil, access.ErrIdentityTaken.Because("that account at the provider already signs in as the member %q; an admin can remove that member", other.Name)
	} else if _, granted := c.Settings.SSOGroups.RoleOf(claims.Groups); !granted {
		return nil, NoGroup(claims.Name, c.Name)
	}
	return append(SignOut(c, member, ""), event.Pending{Data: &access.MemberLinked{Member: member, Identity: claims.Identity}}), nil
}

// NoGroup refuses a person whose groups give no role. It reads the same if the workspace does not exist.
func NoGroup(name, workspace string) error {
	return access.ErrNoGroup.Because("the provider knows you as %.128q, and none of your groups has a role in the workspace %.128q", name, workspace)
}

// SetLinked lets an admin end a member's single sign-on, which signs the member out everywhere. An admin cannot begin it.
func SetLinked(c *catalog.Catalog, p access.Person, linked bool) ([]event.Pending, error) {
	if linked == p.SSO {
		return nil, nil
	} else if linked {
		return nil, refusal.Field("sso", "can only be set to false; members link themselves, on their own page of the console")
	}
	return append(SignOut(c, p.ID, ""), event.Pending{Data: &access.MemberUnlinked{Member: p.ID}}), nil
}

// RequireLocal refuses to set the role or the password of a member who signs in through the identity provider. The next
// sign-in would undo the role, and a password would still work after the provider had locked the member out.
func RequireLocal(p access.Person, field string) error {
	if !p.SSO {
		return nil
	}
	return refusal.Within(field, access.ErrSSOMember.Because("cannot be set, because %q signs in by single sign-on; an admin can unlink the member first", p.Name))
}

// ChangeGroups decides what follows from a patch of the settings for the roles of groups. Only an owner may change which
// groups are owners.
//
// Onset does not store anyone's groups. So if a group loses its role, every linked member with that role is signed out,
// except for the session whose id is but. Their next sign-in decides again.
func ChangeGroups(c *catalog.Catalog, patch data.JSON, by access.Role, but string) ([]event.Pending, error) {
	settings, err := c.Settings.Patch(patch)
	if err != nil {
		return nil, err
	}
	before, after, lost := c.Settings.SSOGroups, settings.SSOGroups, map[access.Role]bool{}
	for _, group := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[group] == after[group] {
			continue
		} else if by != access.Owner && (before[group] == access.Owner || after[group] == access.Owner) {
			return nil, access.ErrForbidden.Because("only an owner may change which groups are owners")
		}
		lost[before[group]] = true
	}
	return closeSessions(c, func(s access.MemberSession) bool {
		p := c.Members[s.Member]
		return p.SSO && lost[p.Role] && s.ID != but
	}), nil
}
