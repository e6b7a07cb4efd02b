package builder_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

// The groups of roles. They are written out here, and not taken from the code.
const (
	builders = "admin"
	users    = builders + " member"
	readers  = builders + " viewer auditor"
	everyone = readers + " member"
)

var pages = map[string]string{
	"/triggers": readers, "/triggers/api": readers, "/triggers/event": readers, "/triggers/threshold": readers, "/triggers/public_form": readers,
	"/triggers/api/history": readers, "/triggers/schedule/ticks": readers, "/triggers/schedule/backfill": builders, "/triggers/api/run": users,
	"/triggers/~new": builders, "/triggers/~editor?trigger=api": builders, "/workflows/~editor?workflow=rich": builders,
	"/workflows": everyone, "/workflows/invoice": everyone, "/workflows/invoice/versions": readers, "/workflows/rich/history": readers,
	"/workflows/invoice/setups": readers, "/workflows/invoice/setup": users, "/workflows/~setups": users, "/workflows/invoice/pause": builders,
	"/workflows/~secrets": readers, "/workflows/~secrets/set?name=shared": builders,
	"/accounts": everyone, "/accounts/~new": users, "/accounts/~connect?provider=json_api": users, "/accounts/~apps": everyone, "/accounts/~apps/github": builders,
}

var actions = map[string][]string{
	builders: {
		"/triggers/~editor/redraw?kind=api", "/triggers/~editor/save?kind=api", "/triggers/~editor/test?kind=api", "/triggers/~editor/backtest?kind=api",
		"/triggers/~editor/latest?kind=api", "/triggers/~editor/choices?kind=api", "/triggers/x/switch", "/triggers/x/delete", "/triggers/x/discard",
		"/triggers/x/renew", "/triggers/x/revoke", "/triggers/x/backfill", "/triggers/api/run",
		"/workflows/~editor/redraw", "/workflows/~editor/save", "/workflows/x/publish", "/workflows/x/unpublish", "/workflows/x/pause", "/workflows/x/resume",
		"/triggers/x/check", "/workflows/x/delete", "/workflows/x/restore", "/workflows/x/setups/y/switch", "/workflows/rich/run", "/workflows/~secrets/set", "/workflows/~secrets/x/delete",
		"/accounts/~apps/github", "/accounts/~apps/github/delete",
	},
	users: {"/workflows/x/setup", "/workflows/x/setup/switch", "/workflows/x/setup/delete", "/workflows/x/setup/links/y/revoke", "/accounts/~connect", "/accounts/x/swap", "/accounts/x/disconnect"},
}

func TestEachPageAndActionAnswersItsRolesAloneAndShowsNoSecret(t *testing.T) {
	e := newShop(t)
	furnish(e)
	link := e.Get("/v1/triggers/public_form").Text("url")

	for role := range strings.FieldsSeq(everyone) {
		v := web.SignedIn(e, role)
		for path, roles := range pages {
			page := v.Page(path)
			assert.Equal(t, map[bool]int{true: 200, false: 403}[slices.Contains(strings.Fields(roles), role)], page.Status, "%s gets %s", role, path)
			assert.NotContains(t, page.Body, "not to be shown", path)
			assert.False(t, role != builders && strings.Contains(page.Body, link), "%s sees the form's link in %s", role, path)
		}
		for roles, paths := range actions {
			for _, path := range paths {
				reply := v.Act(path, "")
				assert.Equal(t, slices.Contains(strings.Fields(roles), role), reply.Status != 403, "%s posts %s: %s", role, path, reply.Body)
			}
		}
	}
}

func TestAMemberReachesNothingThatIsNotOpenToMembers(t *testing.T) {
	e := newShop(t)
	furnish(e)
	v := web.SignedIn(e, "member")

	for _, path := range []string{"/workflows/rich", "/accounts/crm/swap", "/accounts/crm/disconnect", "/accounts/~connect?account=crm"} {
		require.Equal(t, 404, v.Page(path).Status, path)
	}
	require.Equal(t, 404, v.Act("/accounts/crm/disconnect", "force=true").Status)
	require.Equal(t, 409, v.Act("/accounts/~connect?provider=json_api", "name=crm&token=t&settings.base_url=http://"+stub).Status)
	require.NotContains(t, v.Reads("/workflows/invoice"), "Wait for a worker")
}
