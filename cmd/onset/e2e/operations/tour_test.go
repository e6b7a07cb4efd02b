package operations_test

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// tour calls every operation as a user would. Each call that it shows is an example in the reference.
func (g *guide) tour() {
	for _, part := range []func(){
		g.workflows, g.triggers, g.records, g.work, g.hindsight, g.schedules, g.timeRules, g.calls, g.connections, g.people, g.modules,
		g.workspace, g.accounts, g.consents, g.operations, g.removals,
	} {
		part()
		g.WaitIdle()
	}
}

func (g *guide) workflows() {
	g.show("PUT /v1/secrets/crm-token", `{"value": "the CRM's token"}`)
	g.titled("For a worker").show("PUT /v1/workflows/invoice", `{"title": "Send an invoice", "steps": [{"id": "send", "kind": "worker"}]}`)
	g.titled("With a signed request").show("PUT /v1/workflows/notify", `{"steps": [{"id": "large", "kind": "filter", "if": "record.total > 100"},
		{"id": "call", "kind": "http", "url": "https://crm.example.com/sales", "headers": {"Authorization": "Bearer {{ secret('crm-token') }}"}}]}`)
	g.show("POST /v1/workflows/invoice/publish")
	g.show("POST /v1/workflows/invoice/pause", `{"hold": true}`)
	g.show("POST /v1/workflows/invoice/resume")
	g.show("GET /v1/workflows/invoice")
	g.show("GET /v1/workflows")
	g.show("GET /v1/workflows/invoice/versions")
	g.show("GET /v1/workflows/invoice/history?limit=1")
}

func (g *guide) triggers() {
	g.titled("Activity").show("PUT /v1/triggers/paid-sale", `{"workflow": "invoice", "kind": "activity", "connection": "shop", "type": "sale",
		"when": {"conditions": [{"field": "status", "op": "is", "value": "paid"}]}, "discard_if": "record.total == 0"}`)
	g.show("PATCH /v1/triggers/paid-sale", `{"requeue_if": "blank(lookup('crm/client', record.client))"}`)
	g.show("POST /v1/triggers/paid-sale/disable")
	g.show("POST /v1/triggers/paid-sale/enable")
	g.show("GET /v1/triggers/paid-sale")
	g.show("GET /v1/triggers")
	g.show("GET /v1/triggers/paid-sale/history?limit=1")
	g.show("POST /v1/triggers/paid-sale/test", `{"sample": {"record": {"status": "paid", "total": 0}}}`)
}

func (g *guide) records() {
	g.show("PUT /v1/record-types/shop/sale", `{"fields": {"total": {"type": "number"}, "client": {"references": "crm/client", "indexed": true}}, "ignore_fields": ["seen_at"]}`)
	g.show("GET /v1/record-types/shop/sale")
	g.show("GET /v1/record-types")
	g.show("POST /v1/records/crm/client", `[{"id": 7, "plan": "pro"}, {"id": 8, "plan": "free"}]`)
	g.show("PUT /v1/records/shop/sale/1001", `{"status": "open", "total": 19.90, "client": 7}`)
	g.activity = g.show("PATCH /v1/records/shop/sale/1001", `{"status": "paid"}`).Text("activity")
	g.show("POST /v1/changes", `{"changes": [{"connection": "billing", "type": "customer", "id": 7, "data": {"plan": "pro"}},
		{"connection": "billing", "type": "trial", "id": 7, "version": 12, "delete": true}]}`)
	g.show("GET /v1/records/shop/sale/1001")
	g.show("GET /v1/records/shop/sale")
	g.titled("With an expression").show("GET /v1/records/crm/client?where=record.plan=='pro'")
	g.show("GET /v1/search?q=pro")
	g.show("GET /v1/records/shop/sale/1001/timeline")
	g.titled("With the records that refer to it").show("GET /v1/records/crm/client/7/timeline?referrers=true")
	g.Put("shop/sale/1002", `{"status": "paid", "total": 5, "client": 9}`)
	g.WaitIdle()
	g.show("GET /v1/waits")
	g.show("POST /v1/syncs/crm/lead/"+g.show("POST /v1/syncs/crm/lead").Text("sync")+"/finish", `{"force": false}`)
	g.WaitIdle()
	g.show("DELETE /v1/syncs/crm/lead/" + g.OK("POST /v1/syncs/crm/lead", "").Text("sync"))
}

func (g *guide) work() {
	item := g.show("POST /v1/runs/claim", `{"queue": "invoice", "max": 100, "wait": "20s", "lease": "1m"}`).Get("items.0")
	run, held := "/v1/runs/"+item.Get("run").Str, strings.Trim(item.Get("{run,lease}").Raw, "{}")
	g.show("POST /v1/runs/extend", `{"leases": [{`+held+`}], "lease": "5m"}`)
	g.show("POST /v1/runs/complete", `{"results": [{`+held+`, "status": "succeeded", "output": {"invoice": 17}}]}`)
	g.show("GET " + run)
	g.show("GET /v1/runs")
	g.show("GET /v1/runs/summary")
	g.show("POST /v1/runs/" + g.show("POST "+run+"/rerun").Text("id") + "/cancel")
	manual := g.show("POST /v1/workflows/invoice/run", `{"input": {"sale": 1001}}`).Text("id")
	g.show("POST /v1/runs/"+manual+"/erase", `{"dry_run": true}`)
	g.show("GET " + run + "/attempts")
	g.repair()
}

// repair lets a run fail for long enough to open an incident.
func (g *guide) repair() {
	g.DetectIncidents()
	g.Publish("export")
	failed := g.OK("POST /v1/workflows/export/run", `{"input": {"month": "2026-12"}}`).Text("id")
	g.OK("POST /v1/runs/complete", `{"results": [`+enginetest.Result(g.Claim("export")[0], `"status": "failed", "error": "the disk is full"`)+"]}")
	// On a slow database, a check can come before the failure is visible, or end after the clock has moved again.
	for checks := 0; !g.Get("/v1/incidents").Get("items.0").Exists(); checks++ {
		require.Less(g.T, checks, 10, "no incident opens")
		g.After(5 * time.Second)
	}
	g.show("GET /v1/incidents/" + g.show("GET /v1/incidents").Text("items.0.id"))
	g.Await(g.show("POST /v1/runs/rerun", `{"workflow": "export", "status": "failed", "dry_run": true}`))
	g.show("POST /v1/runs/"+failed+"/retry", `{"version": "published"}`)
	g.Await(g.show("POST /v1/runs/retry", `{"workflow": "invoice"}`))
	g.Await(g.show("POST /v1/runs/cancel", `{"workflow": "export"}`))
	g.OK("DELETE /v1/workflows/export", "")
}

func (g *guide) hindsight() {
	g.show("GET /v1/activities/" + g.activity + "/explain?trigger=paid-sale")
	g.show("POST /v1/triggers/paid-sale/backtest", `{"trigger": {"discard_if": "record.total < 50"}}`)
	replay := g.show("POST /v1/activities/"+g.activity+"/replay", `{"trigger": "paid-sale"}`)
	g.Await(replay)
	g.show("GET /v1/tasks/" + replay.Text("task"))
	g.show("GET /v1/tasks?limit=1")
	g.Await(g.show("POST /v1/triggers/paid-sale/replay", `{"from": "2027-01-01T00:00:00Z", "rate": 100}`))
	g.Await(g.show("POST /v1/sweep", `{"from": "2027-01-01T00:00:00Z"}`))

	g.OnSales("every-sale", "invoice", `"apply_from": "2027-01-01T00:00:00Z"`)
	slow := g.OK("POST /v1/triggers/every-sale/replay", `{"rate": 0.01}`)
	g.show("POST /v1/tasks/" + slow.Text("task") + "/cancel")
	g.OK("DELETE /v1/triggers/every-sale", "")
}

func (g *guide) schedules() {
	g.show("POST /v1/schedules/preview", `{"cron": "30 2 * * *", "timezone": "Europe/Berlin", "after": "2027-03-27T12:00:00Z", "count": 2}`)
	g.titled("Schedule").show("PUT /v1/triggers/mornings", `{"workflow": "invoice", "kind": "schedule", "cron": "0 9 * * 1-5", "timezone": "Europe/Berlin"}`)
	g.show("POST /v1/triggers/mornings/run", `{"input": {"team": "sales"}}`)
	g.Await(g.show("POST /v1/triggers/mornings/backfill", `{"from": "2027-01-04T00:00:00Z", "to": "2027-01-06T00:00:00Z"}`))
	g.show("GET /v1/triggers/mornings/ticks")
}

func (g *guide) timeRules() {
	g.titled("With an approval").show("PUT /v1/workflows/refund", `{"steps": [{"id": "ask", "kind": "approval", "message": "Refund {{ input.amount }}?", "timeout": "2d"}]}`)
	g.OK("POST /v1/workflows/refund/publish", "")
	small, large := g.OK("POST /v1/workflows/refund/run", `{"input": {"amount": 20}}`), g.OK("POST /v1/workflows/refund/run", `{"input": {"amount": 900}}`)
	g.titled("Date").show("PUT /v1/triggers/renewal", `{"workflow": "invoice", "kind": "date", "connection": "billing", "type": "subscription",
		"field": "renews_at", "offset": "-3d", "time": "09:00", "timezone": "Europe/Berlin"}`)
	g.Put("billing/subscription/5", `{"renews_at": "2036-06-01"}`)
	g.WaitIdle()
	g.show("GET /v1/upcoming?trigger=renewal")
	g.show("GET /v1/records/billing/subscription/5/explain?trigger=renewal")
	g.show("GET /v1/approvals")
	g.show("POST /v1/runs/"+small.Text("id")+"/approve", `{"comment": "As agreed"}`)
	g.show("POST /v1/runs/"+large.Text("id")+"/reject", `{"step": "ask"}`)
	g.OK("DELETE /v1/triggers/renewal", "")
	g.OK("DELETE /v1/workflows/refund", "")
}

func (g *guide) calls() {
	const fields = `"fields": [{"name": "email", "type": "text", "required": true}]`
	g.titled("API").show("PUT /v1/triggers/signup", `{"workflow": "invoice", "kind": "api", `+fields+`}`)
	g.as(g.show("POST /v1/triggers/signup/renew-token").Text("token")).show("POST /hooks/1/signup", `{"email": "name@example.com"}`)
	g.titled("Public form").show("PUT /v1/triggers/contact", `{"workflow": "invoice", "kind": "public_form", `+fields+`}`)
	g.show("POST /v1/triggers/contact/revoke-link")
	g.titled("Form").show("PUT /v1/triggers/resend", `{"workflow": "invoice", "kind": "form", `+fields+`}`)
	g.show("GET /v1/forms")
	g.show("GET /v1/forms/resend")
	g.show("POST /v1/forms/resend", `{"input": {"email": "name@example.com"}}`)
}

func (g *guide) people() {
	g.OK("PATCH /v1/triggers/mornings", `{"per_member": true}`)
	id := g.show("POST /v1/members", `{"name": "billing", "role": "member", "password": "a long password"}`).Text("id")
	member := g.as(g.as("").show("POST /v1/sessions", `{"name": "billing", "password": "a long password"}`).Text("token"))
	member.show("GET /v1/me")
	member.show("PUT /v1/me/password", `{"current": "a long password", "password": "a longer password"}`)
	member.show("PUT /v1/workflows/invoice/setup", `{"time": "07:30", "timezone": "Europe/Lisbon"}`)
	member.show("POST /v1/workflows/invoice/setup/pause")
	member.show("POST /v1/workflows/invoice/setup/resume")
	member.show("GET /v1/workflows/invoice/setup")
	member.show("GET /v1/setups")
	g.show("POST /v1/workflows/invoice/setups/" + id + "/pause")
	g.show("POST /v1/workflows/invoice/setups/" + id + "/resume")
	g.show("GET /v1/workflows/invoice/setups")
	g.show("POST /v1/sign-in-links", `{"name": "billing"}`)
	g.show("GET /v1/members")
	g.show("GET /v1/sessions")
	member.show("DELETE /v1/workflows/invoice/setup")
	member.show("DELETE /v1/sessions/current")
	g.show("PATCH /v1/members/"+id, `{"role": "viewer"}`)
	g.show("DELETE /v1/members/" + id)
}

func (g *guide) modules() {
	g.show("PUT /v1/modules/refunds", `{"workflows": {"pay": {"steps": [{"id": "send", "kind": "worker"}]}},
		"triggers": {"returns": {"workflow": "pay", "kind": "activity", "connection": "store", "type": "return"}}}`)
	g.show("GET /v1/modules/refunds")
	g.show("GET /v1/modules")
	g.show("PUT /v1/connected-modules/refunds", `{"connections": {"store": "shop"}}`)
	g.show("GET /v1/connected-modules/refunds")
	g.show("GET /v1/connected-modules")
	g.show("DELETE /v1/connected-modules/refunds")
}

func (g *guide) workspace() {
	g.show("POST /v1/apply", `{"workflows": {"welcome": {"steps": [{"id": "send", "kind": "worker"}]}},
		"triggers": {"new-client": {"workflow": "welcome", "kind": "activity", "connection": "crm", "type": "client", "on": ["created"]}}}`)
	g.show("GET /v1/configuration")
	g.show("POST /v1/workspaces", `{"name": "staging"}`)
	g.show("DELETE /v1/workspaces/staging")
	g.show("POST /v1/workspaces/staging/erase")
	g.show("GET /v1/workspaces/staging/erasure")
	g.show("PATCH /v1/workspace", `{"retention": "90d", "timezone": "Europe/Berlin"}`)
	g.show("GET /v1/overview?period=1h")
	g.show("GET /v1/workspace")
	g.show("POST /v1/workspace/retention")
	key := g.show("POST /v1/keys", `{"name": "importer", "role": "ingest"}`).Text("id")
	g.show("GET /v1/keys")
	g.show("DELETE /v1/keys/" + key)
	g.show("GET /v1/secrets")
	g.show("GET /v1/signing-secret")
	g.show("POST /v1/signing-secret/rotate", `{"overlap": "1h"}`)
}

func (g *guide) operations() {
	g.as("").show("GET /healthz")
	g.as("").show("GET /readyz")
	g.show("GET /metrics")
	g.show("GET /v1/status?wait=10s")
	g.OK("POST /v1/records/crm/client", `[{"id": 10}]`, "Idempotency-Key", "clients-2027-01-11")
	g.show("GET /v1/idempotency-keys/clients-2027-01-11")
	g.show("GET /v1/projections")
	g.show("POST /v1/projections/verify", `{"names": ["timeline"]}`)
	g.show("POST /v1/projections/rebuild", `{"names": ["timeline"]}`)
	g.show("GET /v1/audit/events?limit=1")
	g.show("GET /v1/audit/head")
	g.show("GET /v1/audit/export?type=record.updated")
}

func (g *guide) removals() {
	g.show("DELETE /v1/records/shop/sale/1001")
	g.Await(g.show("POST /v1/records/crm/client/8/erase", `{"dry_run": false}`))
	g.show("DELETE /v1/records/crm/client/8/suppression")
	g.show("DELETE /v1/record-types/shop/sale")
	g.show("DELETE /v1/triggers/paid-sale")
	g.show("POST /v1/workflows/invoice/unpublish")
	g.show("DELETE /v1/workflows/invoice")
	g.show("DELETE /v1/secrets/crm-token")
}
