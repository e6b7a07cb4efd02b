package people_test

import "slices"

// The groups of roles. They are written out here, and not taken from the code.
const (
	owners    = "owner"
	builders  = "owner admin"
	planners  = builders + " planner"
	exporters = builders + " auditor"
	readers   = builders + " viewer planner auditor"
	users     = builders + " member"
	people    = readers + " member"
	writers   = builders + " ingest worker"
	workers   = builders + " worker"
	everyone  = people + " ingest worker"
)

// right says who may use a route, and how to call it so that it succeeds.
type right struct {
	route string // as the OpenAPI document has it
	roles string
	names string // the values of its path's parameters, and then any query
	body  string
	// foreign is what an admin of another workspace gets for this one's names.
	// It is 404 by default, and without names success.
	foreign int
	// short is what those who may call it get, where success takes a provider or a failure.
	short int
}

// ownThing is the answer to a call whose names are free for any workspace to use.
const ownThing = 200

const (
	sale       = "shop $sale 1"
	oneStep    = `{"title":"$secret","steps":[{"id":"work","kind":"worker"}]}`
	salesWatch = `{"workflow":"$flow","kind":"activity","connection":"shop","type":"$sale","title":"$secret","per_member":true}`
	module     = `{"workflows":{"greet":{"steps":[{"id":"work","kind":"worker"}]}},
		"triggers":{"orders":{"workflow":"greet","kind":"activity","connection":"store","type":"order"}}}`
	mapping     = `{"connections":{"store":"$connection"}}`
	leaseFields = `"run":"$leased","lease":"$lease"`
)

// keyless are the routes that take no key of a workspace.
var keyless = []string{"GET /healthz", "GET /readyz", "POST /v1/sessions", "POST /hooks/{workspace}/{name}", "POST /hooks/{workspace}/connections/{name}"}

// rights is in an order in which each call still finds what it names.
var rights = slices.Concat(overviewRights, operationRights, appRights, timeRights, connectionRights, coreRights)

var coreRights = []right{
	{route: "GET /v1/status", roles: everyone},
	{route: "GET /v1/me", roles: everyone},
	{route: "GET /v1/workspace", roles: readers},
	{route: "GET /v1/configuration", roles: readers},
	{route: "GET /v1/projections", roles: readers},
	{route: "GET /v1/audit/head", roles: readers},
	{route: "GET /v1/audit/export", roles: exporters, names: "?payloads=true"},
	{route: "GET /v1/keys", roles: exporters},
	{route: "GET /v1/members", roles: exporters},
	{route: "GET /v1/sessions", roles: exporters},
	{route: "GET /v1/secrets", roles: readers},
	{route: "GET /v1/signing-secret", roles: builders},
	{route: "GET /v1/records/{connection}/{type}", roles: readers + " worker", names: "shop $sale", foreign: ownThing},
	{route: "GET /v1/records/{connection}/{type}/{id}", roles: readers + " worker", names: sale},
	{route: "GET /v1/records/{connection}/{type}/{id}/timeline", roles: readers, names: sale, foreign: ownThing},
	{route: "GET /v1/search", roles: readers + " worker", names: "?q=1", foreign: ownThing},
	{route: "GET /v1/record-types", roles: readers},
	{route: "GET /v1/record-types/{connection}/{type}", roles: readers + " ingest", names: "shop $sale"},
	{route: "GET /v1/workflows", roles: readers},
	{route: "GET /v1/workflows/{name}", roles: readers, names: "$flow"},
	{route: "GET /v1/workflows/{name}/versions", roles: readers, names: "$flow"},
	{route: "GET /v1/workflows/{name}/history", roles: readers, names: "$flow"},
	{route: "GET /v1/workflows/{name}/setups", roles: readers, names: "$flow"},
	{route: "GET /v1/workflows/{name}/setup", roles: users, names: "$flow"},
	{route: "GET /v1/setups", roles: users},
	{route: "GET /v1/forms", roles: users},
	{route: "GET /v1/forms/{name}", roles: users, names: "$form"},
	{route: "GET /v1/triggers", roles: readers},
	{route: "GET /v1/triggers/{name}", roles: readers, names: "$watch"},
	{route: "GET /v1/triggers/{name}/history", roles: readers, names: "$watch"},
	{route: "GET /v1/triggers/{name}/ticks", roles: readers, names: "$clock"},
	{route: "GET /v1/activities/{id}/explain", roles: readers, names: "$activity ?trigger=$watch"},
	{route: "GET /v1/waits", roles: readers},
	{route: "GET /v1/runs", roles: people},
	{route: "GET /v1/runs/summary", roles: people},
	{route: "GET /v1/runs/{id}", roles: people + " worker", names: "$run"},
	{route: "GET /v1/runs/{id}/attempts", roles: people + " worker", names: "$run"},
	{route: "GET /v1/incidents", roles: readers},
	{route: "GET /v1/incidents/{id}", roles: readers, names: "$run", short: 404},
	{route: "GET /v1/tasks", roles: readers},
	{route: "GET /v1/tasks/{id}", roles: readers + " ingest", names: "$task"},
	{route: "GET /v1/modules", roles: readers},
	{route: "GET /v1/modules/{name}", roles: readers, names: "common", foreign: ownThing},
	{route: "GET /v1/connected-modules", roles: readers},
	{route: "GET /v1/connected-modules/{name}", roles: readers, names: "common"},

	{route: "POST /v1/schedules/preview", roles: people, body: `{"cron":"@daily"}`},
	{route: "POST /v1/projections/verify", roles: exporters, body: `{"names":["answers"]}`},
	{route: "POST /v1/projections/rebuild", roles: builders, body: `{"names":["answers"]}`},
	{route: "POST /v1/workspaces", roles: owners, body: `{"name":"third"}`},
	{route: "DELETE /v1/workspaces/{name}", roles: owners, names: "third"},
	{route: "POST /v1/workspaces/{name}/erase", roles: owners, names: "third"},
	{route: "GET /v1/workspaces/{name}/erasure", roles: owners, names: "third"},
	{route: "PATCH /v1/workspace", roles: builders, body: `{"retention":"90d"}`},
	{route: "POST /v1/workspace/retention", roles: builders},
	{route: "POST /v1/keys", roles: builders, body: `{"name":"more","role":"viewer"}`},
	{route: "POST /v1/members", roles: builders, body: newMember("more", "viewer")},
	{route: "POST /v1/signing-secret/rotate", roles: builders},
	{route: "POST /v1/apply", roles: planners, body: `{"dry_run":true,"workflows":{"more":` + oneStep + `}}`},
	{route: "POST /v1/sweep", roles: builders},

	{route: "POST /v1/runs/extend", roles: workers, body: `{"lease":"1h","leases":[{` + leaseFields + `}]}`, foreign: 409},
	{route: "POST /v1/runs/complete", roles: workers, body: `{"results":[{` + leaseFields + `,"status":"succeeded"}]}`, foreign: 409},
	{route: "POST /v1/runs/claim", roles: workers, body: `{"queue":"$flow"}`},
	{route: "POST /v1/runs/retry", roles: builders},
	{route: "POST /v1/runs/cancel", roles: builders, body: `{"workflow":"none"}`},
	{route: "POST /v1/runs/rerun", roles: builders, body: `{"workflow":"none"}`},
	{route: "POST /v1/runs/{id}/retry", roles: builders, names: "$run", short: 409},
	{route: "POST /v1/runs/{id}/rerun", roles: builders, names: "$run"},
	{route: "POST /v1/runs/{id}/cancel", roles: users, names: "$run"},
	{route: "POST /v1/runs/{id}/erase", roles: builders, names: "$run"},
	{route: "POST /v1/tasks/{id}/cancel", roles: builders, names: "$task"},

	{route: "POST /v1/forms/{name}", roles: users, names: "$form"},
	{route: "POST /v1/activities/{id}/replay", roles: builders, names: "$activity", body: `{"trigger":"$watch"}`},
	{route: "POST /v1/triggers/{name}/run", roles: users, names: "$watch"},
	{route: "POST /v1/triggers/{name}/test", roles: builders, names: "$watch", body: `{"activity":"$activity"}`},
	{route: "POST /v1/triggers/{name}/backtest", roles: planners, names: "$watch"},
	{route: "POST /v1/triggers/{name}/replay", roles: builders, names: "$watch"},
	{route: "POST /v1/triggers/{name}/backfill", roles: builders, names: "$clock", body: `{"from":"2030-01-06T00:00:00Z"}`},
	{route: "POST /v1/connections/{name}/renew-token", roles: builders, names: "$hook"},
	{route: "POST /v1/triggers/{name}/renew-token", roles: builders, names: "$hook"},
	{route: "POST /v1/triggers/{name}/revoke-link", roles: builders, names: "$link"},
	{route: "POST /v1/triggers/{name}/disable", roles: builders, names: "$watch"},
	{route: "POST /v1/triggers/{name}/enable", roles: builders, names: "$watch"},
	{route: "PATCH /v1/triggers/{name}", roles: builders, names: "$watch", body: `{"note":"edited"}`},

	{route: "POST /v1/workflows/{name}/run", roles: users, names: "$flow"},
	{route: "POST /v1/workflows/{name}/setup/pause", roles: users, names: "$flow"},
	{route: "POST /v1/workflows/{name}/setup/resume", roles: users, names: "$flow"},
	{route: "POST /v1/workflows/{name}/setups/{member}/pause", roles: builders, names: "$flow $member"},
	{route: "POST /v1/workflows/{name}/setups/{member}/resume", roles: builders, names: "$flow $member"},
	{route: "PUT /v1/workflows/{name}/setup", roles: users, names: "$flow", body: `{"time":"10:00"}`},
	{route: "POST /v1/workflows/{name}/pause", roles: builders, names: "$flow"},
	{route: "POST /v1/workflows/{name}/resume", roles: builders, names: "$flow"},
	{route: "POST /v1/workflows/{name}/unpublish", roles: builders, names: "$flow"},
	{route: "POST /v1/workflows/{name}/publish", roles: builders, names: "$flow"},

	{route: "POST /v1/syncs/{connection}/{type}/{id}/finish", roles: builders + " ingest", names: "shop full $full", foreign: 409},
	{route: "DELETE /v1/syncs/{connection}/{type}/{id}", roles: builders + " ingest", names: "shop half $half", foreign: 409},
	{route: "DELETE /v1/records/{connection}/{type}/{id}/suppression", roles: builders, names: "shop $sale erased"},
	{route: "DELETE /v1/record-types/{connection}/{type}", roles: builders, names: "shop $sale"},
	{route: "DELETE /v1/workflows/{name}/setup", roles: users, names: "$flow"},
	{route: "DELETE /v1/triggers/{name}", roles: builders, names: "$watch"},
	{route: "DELETE /v1/workflows/{name}", roles: builders, names: "$flow"},
	{route: "DELETE /v1/connected-modules/{name}", roles: builders, names: "common"},
	{route: "DELETE /v1/secrets/{name}", roles: builders, names: "$token"},
	{route: "DELETE /v1/keys/{key}", roles: builders, names: "$key"},
	{route: "DELETE /v1/sessions/{session}", roles: people, names: "$session"},
	{route: "PATCH /v1/members/{member}", roles: builders, names: "$member", body: `{"role":"viewer"}`},
	{route: "DELETE /v1/members/{member}", roles: builders, names: "$member"},

	{route: "PUT /v1/me/password", roles: people, body: `{"current":"` + password + `","password":"another password"}`},
	{route: "PUT /v1/modules/{name}", roles: owners, names: "more", body: module},
	{route: "PUT /v1/connected-modules/{name}", roles: builders, names: "common", body: mapping, foreign: ownThing},
	{route: "PUT /v1/accounts/{name}", roles: users, names: "$spare", body: deskAccount, foreign: ownThing},
	{route: "PUT /v1/secrets/{name}", roles: builders, names: "$token", body: `{"value":"another value"}`, foreign: ownThing},
	{route: "PUT /v1/workflows/{name}", roles: builders, names: "$flow", body: oneStep, foreign: ownThing},
	{route: "PUT /v1/triggers/{name}", roles: builders, names: "$watch ?draft=true", body: salesWatch, foreign: ownThing},
	{route: "PUT /v1/record-types/{connection}/{type}", roles: builders, names: "shop $sale", body: `{}`, foreign: ownThing},
	{route: "POST /v1/syncs/{connection}/{type}", roles: builders + " ingest", names: "shop $sale", foreign: ownThing},
	{route: "POST /v1/records/{connection}/{type}", roles: writers, names: "shop $sale", body: `[{"id":2}]`, foreign: ownThing},
	{route: "PUT /v1/records/{connection}/{type}/{id}", roles: writers, names: sale, body: `{"total":2}`, foreign: ownThing},
	{route: "PATCH /v1/records/{connection}/{type}/{id}", roles: writers, names: sale, body: `{"total":3}`, foreign: ownThing},
	{route: "DELETE /v1/records/{connection}/{type}/{id}", roles: writers, names: sale, foreign: ownThing},
	{route: "POST /v1/records/{connection}/{type}/{id}/erase", roles: builders, names: sale, foreign: ownThing},
}
