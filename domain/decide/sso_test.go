package decide_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	dt "github.com/onset-engine/onset/domain/domaintest"
	"github.com/onset-engine/onset/domain/event"
)

var groupsHaveRoles = dt.Settings(`{"sso_groups":{"staff":"member","finance":"viewer","ops":"admin","board":"owner"}}`)

func claimsOf(subject string, groups ...string) access.Claims {
	return access.Claims{Identity: event.PlainKey(subject), Name: subject, Groups: groups}
}

// admit gives a new member the subject as their id.
func admit(subject string, groups ...string) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) {
		return decide.Admit(h.Catalog, subject, claimsOf(subject, groups...)).Events, nil
	}
}

func link(member string, claims access.Claims) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) { return decide.Link(h.Catalog, member, claims) }
}

func changeGroups(groups string, by access.Role) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) {
		return decide.ChangeGroups(h.Catalog, data.JSON(`{"sso_groups":`+groups+`}`), by, "own")
	}
}

func giveRole(id string, role access.Role, caller string) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) {
		return decide.GiveRole(h.Catalog, h.Members[id], role, caller, access.Owner)
	}
}

func TestANewPersonGetsTheHighestRoleOfTheirGroups(t *testing.T) {
	dt.Given(t, groupsHaveRoles).When(admit("ana", "staff", "ops", "chess", "finance")).Then(
		&access.MemberSaved{Member: "ana", Name: "ana", Role: access.Admin}, &access.MemberLinked{Member: "ana", Identity: event.PlainKey("ana")})
}

func TestEveryRoleOfAMemberCanComeFromAGroup(t *testing.T) {
	for _, role := range access.PersonalRoles {
		granted, _ := access.GroupRoles{"group": role}.RoleOf([]string{"group"})
		require.Equal(t, role, granted)
	}
}

func TestAPersonWithoutAGroupThatHasARoleIsNotLetIn(t *testing.T) {
	h := dt.Given(t, groupsHaveRoles)

	for _, groups := range [][]string{nil, {}, {""}, {"chess"}, {"OPS"}} {
		require.Zero(t, decide.Admit(h.Catalog, "new", claimsOf("ana", groups...)), groups)
	}
}

func TestAMemberWhoLosesEveryGroupIsSignedOutAndNotRemoved(t *testing.T) {
	h := dt.Given(t, groupsHaveRoles, admit("ana", "ops"), signIn("a", "ana"))

	require.Empty(t, decide.Admit(h.Catalog, "new", claimsOf("ana")).Member)
	h.When(admit("ana")).Then(&access.SessionClosed{Session: "a"})
}

func TestANewMembersNameIsOneFreeLine(t *testing.T) {
	h := dt.Given(t, groupsHaveRoles, dt.Member("ana", access.Admin), dt.Member("ana (2)", access.Admin))

	for given, name := range map[string]string{
		"ANA": "ANA (3)", "Owner": "Owner (2)", "Ben\n\x00Li": "Ben Li", "\t": "member", "a" + strings.Repeat("é", 100): "a" + strings.Repeat("é", 59),
	} {
		admitted := decide.Admit(h.Catalog, "new", access.Claims{Identity: event.PlainKey("7"), Name: given, Groups: []string{"staff"}})
		require.Equal(t, &access.MemberSaved{Member: "new", Name: name, Role: access.Member}, admitted.Events[0].Data)
	}
}

func TestGroupsTakeTheRoleOfAnOwnerOnlyIfAnotherMemberIsOne(t *testing.T) {
	h := dt.Given(t, groupsHaveRoles, dt.Key("first", access.Owner), admit("ana", "board"))
	require.Equal(t, decide.Admission{Member: "ana", KeptRole: true}, decide.Admit(h.Catalog, "new", claimsOf("ana", "finance")))

	h.And(admit("ben", "board")).When(admit("ana", "finance")).Then(&access.MemberSaved{Member: "ana", Name: "ana", Role: access.Viewer})
}

func TestGroupsTakeTheRoleOfAnAdminUnlessNobodyElseIsInCharge(t *testing.T) {
	h := dt.Given(t, groupsHaveRoles, admit("ana", "ops"))
	h.When(admit("ana", "finance")).ThenNothing()

	h.And(dt.Key("first", access.Admin)).When(admit("ana", "finance")).ThenTypes("member.saved")
}

func TestALinkNeedsAFreeIdentityWithAGroup(t *testing.T) {
	h := dt.Given(t, groupsHaveRoles, admit("ben", "staff"), dt.Member("ana", access.Admin), signIn("a", "ana"))

	h.When(link("ana", claimsOf("ben", "staff"))).ThenRefused("identity_taken", "")
	h.When(link("ana", claimsOf("7", "chess"))).ThenRefused("no_group", "")
	h.When(link("ana", claimsOf("7", "ops"))).Then(&access.SessionClosed{Session: "a"}, &access.MemberLinked{Member: "ana", Identity: event.PlainKey("7")})
}

func TestOnlyAnOwnerChangesWhichGroupsAreOwners(t *testing.T) {
	h := dt.Given(t, groupsHaveRoles)

	for _, groups := range []string{`{"chess":"owner"}`, `{"ops":"owner"}`, `{"board":"admin"}`, `{"board":null}`, `null`} {
		h.When(changeGroups(groups, access.Admin)).ThenRefused("forbidden", "")
		h.When(changeGroups(groups, access.Owner)).ThenNothing()
	}
}

func TestGroupsThatAreRefused(t *testing.T) {
	h := dt.Given(t)

	h.When(changeGroups(`{"ops":"worker"}`, access.Owner)).ThenRefused("invalid", "sso_groups.ops")
	h.When(changeGroups(`{"ops ":"admin"}`, access.Owner)).ThenRefused("invalid", "sso_groups.ops ")
}

func TestAGroupThatLosesItsRoleSignsOutTheLinkedMembersWithThatRole(t *testing.T) {
	h := dt.Given(t, groupsHaveRoles, admit("ana", "ops"), admit("ben", "staff"), dt.Member("local", access.Admin),
		signIn("a", "ana"), signIn("own", "ana"), signIn("b", "ben"), signIn("l", "local"))

	h.When(changeGroups(`{"chess":"admin"}`, access.Admin)).ThenNothing()
	h.When(changeGroups(`{"ops":"viewer"}`, access.Admin)).Then(&access.SessionClosed{Session: "a"})
}

func TestTheOnlyMemberWhoIsAnOwnerCannotStepDown(t *testing.T) {
	h := dt.Given(t, dt.Key("first", access.Owner), dt.Member("boss", access.Owner), dt.Member("ana", access.Admin))

	h.When(giveRole("boss", access.Admin, "boss")).ThenRefused("last_owner", "")
	h.When(giveRole("boss", access.Owner, "boss")).ThenNothing()
	h.And(giveRole("ana", access.Owner, "boss")).When(giveRole("boss", access.Admin, "boss")).ThenTypes("member.saved")
}

func TestAKeyCanDemoteTheOnlyMemberWhoIsAnOwner(t *testing.T) {
	dt.Given(t, dt.Key("first", access.Owner), dt.Member("boss", access.Owner)).When(giveRole("boss", access.Admin, "first")).ThenTypes("member.saved")
}
