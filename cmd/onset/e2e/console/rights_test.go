package console_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The groups of roles. They are written out here, and not taken from the code.
const (
	owners    = "owner"
	builders  = owners + " admin"
	exporters = builders + " auditor"
	readers   = exporters + " viewer planner"
	everyone  = readers + " member"
)

// furnished gives the console's pages and actions, each with the roles that may use it.
func (s shop) furnished() (pages, actions map[string]string) {
	s.OK("PUT /v1/modules/billing", billing)
	s.OnSales("sales", "invoice")
	s.OK("PUT /v1/connections/hook", orderHook)
	activity := s.Put("shop/sale/1", `{}`)
	task := s.Await(s.OK("POST /v1/activities/"+activity+"/replay", `{"trigger":"sales"}`)).Text("id")
	run, replay := "/runs/"+s.Runs().Text("items.0.id"), "/records/activities/"+activity+"/replay?trigger=sales"
	const sale = "?connection=shop&type=sale&id=1"
	return map[string]string{
			"/me": everyone, "/runs": everyone, "/records": readers, "/records/of/shop/sale": readers, "/records/waiting": readers,
			"/records/write": builders, "/records/import": builders, "/records/of/shop/sale/declaration": builders, "/records/delete" + sale: builders,
			"/settings": builders, "/settings/signing": builders, "/settings/signing/show": builders, "/settings/signing/rotate": builders,
			"/settings/configuration": builders, "/settings/workspaces": owners, "/settings/workspaces/~new": owners, "/modules/~publish": owners,
			"/approvals": everyone, "/upcoming": readers, "/records/ask" + sale: readers, "/records/explain" + sale + "&trigger=sales": readers,
			"/connections": readers, "/connections/hook": readers, "/connections/hook/history": readers, "/connections/hook/set-aside": readers,
			"/connections/~new": builders, "/connections/~new/postgres": builders, "/connections/~editor?connection=hook": builders,
			"/connections/hook/pause": builders, "/connections/hook/resync": builders, "/connections/hook/delete": builders,
			"/incidents": readers, "/incidents/alerts": builders,
			"/search": readers, "/search?q=1": readers, "/records/of/shop/sale/indexes": builders,
			timelineOf("1"): readers, "/records/activities/" + activity + "/why?trigger=sales": readers, replay: builders,
			"/tasks": readers, "/tasks/" + task: readers, "/tasks/replay": builders, "/modules": readers, "/modules/billing/connect?version=1": builders,
			"/members": exporters, "/members/keys": exporters, "/members/sessions": exporters,
			"/members/sso": exporters, "/members/sso/group": builders, "/members/hosts": exporters,
			"/members/invite": builders, "/members/keys/new": builders,
			"/members/x/role": builders, "/projections": readers, "/audit": exporters, "/audit/export": exporters,
		}, map[string]string{
			"/approvals/" + s.Runs().Text("items.0.id"): everyone,
			replay: builders, run + "/rerun": builders, run + "/cancel": builders + " member", "/runs/retry": builders,
			run + "/retry": builders, "/runs/cancel": builders, "/runs/rerun": builders, "/tasks/" + task + "/confirm": builders, "/incidents/alerts": builders,
			"/records/write": builders, "/records/import": builders, "/records/import/preview": builders, "/records/delete": builders, "/records/erase": builders,
			"/records/readmit": builders, "/records/of/shop/sale/declaration": builders, run + "/erase": builders, "/example": builders,
			"/connections/~new/postgres": builders, "/connections/~editor/save": builders, "/connections/~editor/check": builders, "/connections/~editor/redraw": builders,
			"/connections/x/pause": builders, "/connections/x/resume": builders, "/connections/x/resync": builders, "/connections/x/delete": builders,
			"/connections/x/check": builders, "/connections/x/renew-token": builders, "/connections/x/set-aside/retry": builders, "/connections/x/set-aside/discard": builders,
			"/settings": builders, "/settings/retention": builders, "/settings/signing/rotate": builders, "/settings/configuration": builders,
			"/settings/workspaces": owners, "/settings/workspaces/x/delete": owners, "/modules/~publish": owners,
			"/records/of/shop/sale/indexes": builders,
			"/tasks/replay":                 builders, "/tasks/sweep": builders, "/tasks/" + task + "/cancel": builders,
			"/members/invite": builders, "/members/link": builders, "/members/x/role": builders, "/members/x/remove": builders,
			"/members/x/unlink": builders, "/members/sso/group": builders, "/members/sso/group/remove": builders, "/members/hosts": builders, "/me/link": everyone,
			"/members/keys": builders, "/members/keys/x/revoke": builders, "/members/sessions/x/end": builders,
			"/modules/billing/connect": builders, "/modules/billing/switch": builders, "/modules/billing/disconnect": builders,
			"/projections/verify?name=x": exporters, "/projections/rebuild?name=x": builders, "/audit/export": exporters, "/me/password": everyone,
		}
}

func TestEachPageAndActionAnswersItsRolesAlone(t *testing.T) {
	s := newShop(t)
	pages, actions := s.furnished()

	for role := range strings.FieldsSeq(everyone) {
		v := s.signedIn(role)
		for path, roles := range pages {
			want := map[bool]int{true: 200, false: 403}[slices.Contains(strings.Fields(roles), role)]
			assert.Equal(t, want, v.Page(path).Status, "%s gets %s", role, path)
		}
		for path, roles := range actions {
			reply := v.Act(path, "")
			assert.Equal(t, slices.Contains(strings.Fields(roles), role), reply.Status != 403, "%s posts %s: %s", role, path, reply.Body)
		}
	}
}

func TestNothingAnswersWithoutASessionAndNothingChangesWithoutItsToken(t *testing.T) {
	s := newShop(t)
	pages, actions := s.furnished()
	admin, nobody := s.signedIn("admin"), s.visitor()
	admin.CSRF = s.signedIn("owner").CSRF
	s.WaitIdle()
	before := s.Get("/v1/audit/head").Body

	for path := range pages {
		assert.Contains(t, nobody.Page(path).Header.Get("Location"), "/sign-in?next=", path)
	}
	for path := range actions {
		assert.Contains(t, nobody.Act(path, "").Header.Get("HX-Redirect"), "/sign-in", path)
		assert.Equal(t, 403, admin.Act(path, "name=x&role=viewer").Status, path)
	}

	require.Equal(t, before, s.Get("/v1/audit/head").Body)
}

func TestAMemberSeesOnlyTheirOwnRuns(t *testing.T) {
	s := newShop(t)
	s.OK("PUT /v1/triggers/request", `{"workflow":"invoice","kind":"form"}`)
	s.Publish("payroll")
	other, v := "/runs/"+s.OK("POST /v1/workflows/payroll/run", "").Text("id"), s.signedIn("member")
	require.Equal(t, 303, v.Request("POST /forms/request", "onset:csrf="+v.CSRF).Status)

	require.Contains(t, v.Reads("/runs"), "Queued invoice request")
	require.NotContains(t, v.Reads("/runs"), "payroll")
	require.Equal(t, 404, v.Page(other).Status)
	require.Equal(t, 404, v.Act(other+"/cancel", "").Status)
	require.Equal(t, "/forms", v.Page("/").Header.Get("Location"))
}

func TestABadAddressIsRefusedWithItsCause(t *testing.T) {
	v := newShop(t).signedIn("admin")

	for path, cause := range map[string]string{
		"/?period=1y": "Period is 1h", "/runs?status=odd": "Status is one of", "/runs?cursor=x": "Cursor is not", "/runs?trigger=%00": "not valid text",
		"/runs/7": "is not an id", "/records/timeline": "Connection", "/records/of/%ff/x": "not valid text", "/audit?from=then": "From is a position",
		"/records/find?of=shop": "is not a record type", "/runs?incident=7": "is not an id", "/incidents/7": "is not an id",
	} {
		page := v.Page(path)
		assert.Contains(t, []int{404, 422}, page.Status, path)
		assert.Contains(t, page.Body, cause, path)
	}
	require.Contains(t, v.Reads(timelineOf("\x00..")), "No record of this type has exactly this id")
}

func TestAMistypedAddressGetsAPageInABrowserAndJSONElsewhere(t *testing.T) {
	v := newShop(t).signedIn("viewer")

	page := v.Request("GET /trigers", "", "Accept", "text/html")

	require.Equal(t, 404, page.Status)
	require.Contains(t, page.Body, "The console has no page at this address.")
	require.Equal(t, "application/problem+json", v.Request("GET /v1/trigers", "", "Accept", "text/html").Header.Get("Content-Type"))
}

func TestThePolicyAllowsOnlyTheConsolesOwnFiles(t *testing.T) {
	page := newShop(t).signedIn("viewer").Page("/")

	require.Equal(t, "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "+
		"script-src 'self'; connect-src 'self'; img-src 'self'", page.Header.Get("Content-Security-Policy"))
	require.Contains(t, page.Body, "Nothing has run yet")
}
