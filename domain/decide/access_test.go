package decide_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/decide"
	dt "github.com/onset-engine/onset/domain/domaintest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/times"
)

func revokeKey(id string, by access.Role) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) { return decide.RevokeKey(h.Catalog, id, by) }
}

func changeRole(id string, role, by access.Role) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) {
		p, err := decide.ManagedMember(h.Catalog, id, by)
		if err != nil {
			return nil, err
		}
		return decide.ChangeRole(h.Catalog, p, role, by)
	}
}

func removeMember(id string) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) { return decide.RemoveMember(h.Catalog, h.Members[id]) }
}

func addMember(name string, role, by access.Role) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) {
		added, err := decide.AddMember(h.Catalog, "new", name, role, by)
		return []event.Pending{added}, err
	}
}

func signIn(session, member string) dt.Command {
	return func(h *dt.History) ([]event.Pending, error) {
		return decide.SignIn(h.Catalog, session, member, h.Now, access.SessionLife), nil
	}
}

func TestAMemberNeedsAFreeNameAndAPersonalRole(t *testing.T) {
	h := dt.Given(t, dt.Member("ana", access.Member))

	h.When(addMember("ANA ", access.Viewer, access.Owner)).ThenRefused("member_exists", "")
	h.When(addMember(" ", access.Member, access.Owner)).ThenRefused("invalid", "name")
	h.When(addMember("ben", access.Ingest, access.Owner)).ThenRefused("invalid", "role")
	h.When(addMember(" Ben ", access.Viewer, access.Admin)).Then(&access.MemberSaved{Member: "new", Name: "Ben", Role: access.Viewer})
}

func TestAnAdminNeitherMakesNorChangesAnOwner(t *testing.T) {
	h := dt.Given(t, dt.Key("first", access.Owner), dt.Member("boss", access.Owner), dt.Member("ana", access.Admin))

	for _, command := range []dt.Command{
		addMember("twin", access.Owner, access.Admin), changeRole("ana", access.Owner, access.Admin),
		changeRole("boss", access.Viewer, access.Admin), revokeKey("first", access.Admin),
	} {
		h.When(command).ThenRefused("forbidden", "")
	}
}

func TestTheLastOwnerStays(t *testing.T) {
	h := dt.Given(t, dt.Key("first", access.Owner), dt.Member("ana", access.Admin))

	h.When(revokeKey("first", access.Owner)).ThenRefused("last_owner", "")
	h.And(changeRole("ana", access.Owner, access.Owner)).When(revokeKey("first", access.Owner)).Then(&access.KeyRevoked{Key: "first"})
	h.When(changeRole("ana", access.Admin, access.Owner)).ThenRefused("last_owner", "")
	h.When(removeMember("ana")).ThenRefused("last_owner", "")
}

func TestAWorkspaceWithoutAnOwnerKeepsItsLastAdmin(t *testing.T) {
	h := dt.Given(t, dt.Key("first", access.Admin))

	h.When(revokeKey("first", access.Admin)).ThenRefused("last_admin", "")
	h.And(dt.Member("heir", access.Admin), revokeKey("first", access.Admin))
	h.When(changeRole("heir", access.Viewer, access.Admin)).ThenRefused("last_admin", "")
	h.When(removeMember("heir")).ThenRefused("last_admin", "")
}

func TestANewRoleEndsOnlyThatMembersSessions(t *testing.T) {
	h := dt.Given(t, dt.Member("ana", access.Member), dt.Member("ben", access.Member), signIn("a", "ana"), signIn("b", "ben"))

	h.When(changeRole("ana", access.Member, access.Admin)).ThenNothing()
	h.When(changeRole("ana", access.Viewer, access.Admin)).
		Then(&access.SessionClosed{Session: "a"}, &access.MemberSaved{Member: "ana", Name: "ana", Role: access.Viewer})
}

func TestSetupsAndAccountsEndWithTheRightToHaveThem(t *testing.T) {
	dt.Mail(t)
	h := dt.Given(t, dt.Workflow("invoice"), dt.OnSales(`"per_member":true`),
		dt.Member("ana", access.Member), dt.Member("ben", access.Member), dt.Member("cem", access.Member), dt.Key("key", access.Member),
		dt.Account("anas", "ana", "ana"), dt.Account("shared", "", "office"))
	for _, member := range []string{"ana", "ben", "cem", "key"} {
		h.And(dt.Setup("invoice", member, `{}`))
	}

	h.When(removeMember("ana")).ThenTypes("setup.deleted", "account.disconnected", "member.removed")
	h.When(changeRole("ben", access.Viewer, access.Owner)).ThenTypes("setup.deleted", "member.saved")
	h.When(revokeKey("key", access.Owner)).ThenTypes("setup.deleted", "key.revoked")
	h.When(changeRole("cem", access.Admin, access.Owner)).ThenTypes("member.saved")
	require.Equal(t, []string{"cem"}, h.EnabledMembers("invoice"))
	require.Len(t, h.Setups["invoice"], 1)
}

func TestSigningInClosesTheMembersExpiredSessions(t *testing.T) {
	h := dt.Given(t, signIn("old", "ana"), dt.TimePasses(time.Hour), signIn("open", "ana"), dt.TimePasses(14*times.Day-time.Hour))

	h.When(signIn("new", "ana")).
		Then(&access.SessionClosed{Session: "old"}, &access.SessionOpened{Session: "new", Member: "ana", Until: h.Now.Add(14 * times.Day)})
}

func TestOnlyExpiredSessionsArePruned(t *testing.T) {
	h := dt.Given(t, signIn("old", "ana"), dt.TimePasses(time.Hour), signIn("open", "ana"), dt.TimePasses(14*times.Day-time.Hour))

	h.When(func(h *dt.History) ([]event.Pending, error) {
		return decide.CloseExpiredSessions(h.Catalog, h.Now), nil
	}).
		Then(&access.SessionClosed{Session: "old"})
}

func TestANewSignInLinkReplacesTheEarlierLink(t *testing.T) {
	offer := func(id, name string) dt.Command {
		return func(h *dt.History) ([]event.Pending, error) {
			return decide.OfferLink(h.Catalog, id, name, access.Admin, h.Now)
		}
	}
	h := dt.Given(t, dt.Member("ana", access.Member), dt.Member("boss", access.Owner), signIn("session", "ana"), offer("first", "ana"))

	h.When(offer("second", "ANA")).
		Then(&access.SessionClosed{Session: "first"}, &access.SessionOpened{Session: "second", Member: "ana", Until: h.Now.Add(times.Day), Link: true})
	h.When(offer("third", "boss")).ThenRefused("forbidden", "")
	h.When(offer("third", "nobody")).ThenRefused("unknown_member", "name")
}

func TestOnlyAnAdminEndsAnotherMembersSession(t *testing.T) {
	end := func(session, caller string, by access.Role) dt.Command {
		return func(h *dt.History) ([]event.Pending, error) {
			return decide.CloseSession(h.Catalog, session, caller, by)
		}
	}
	h := dt.Given(t, dt.Member("ana", access.Member), dt.Member("boss", access.Owner), signIn("a1", "ana"), signIn("a2", "ana"), signIn("b", "boss"))

	for _, role := range []access.Role{access.Member, access.Viewer, access.Auditor} {
		h.When(end("a1", "other", role)).ThenRefused("unknown_session", "")
	}
	h.When(end("b", "other", access.Admin)).ThenRefused("forbidden", "")
	h.When(end("a1", "other", access.Admin)).Then(&access.SessionClosed{Session: "a1"})
	h.When(end("a2", "ana", access.Member)).Then(&access.SessionClosed{Session: "a2"})
}

func TestAKeyThatExpiresLeavesNobodyInCharge(t *testing.T) {
	for role, code := range map[access.Role]string{access.Owner: "last_owner", access.Admin: "last_admin"} {
		brief := &access.KeyCreated{Key: "brief", Name: "brief", Role: role, ExpiresAt: dt.Time(t, "2100-01-01T00:00:00Z")}
		h := dt.Given(t, dt.Key("first", role), dt.Happened(brief))

		h.When(revokeKey("first", role)).ThenRefused(code, "")
		h.When(revokeKey("brief", role)).Then(&access.KeyRevoked{Key: "brief"})
	}
}
