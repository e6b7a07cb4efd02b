package property_test

import "time"

var workspaceCommands = []command{
	{2, func(w *world) {
		w.send("PATCH /v1/workspace", pick(w, `{"enabled":false}`, `{"run_quota":{"limit":30,"per":"day"}}`, allowAll, allowAll, allowAll))
	}},
	calls(1, "PUT /v1/secrets/token", `{"value":"secret number $n"}`),
	calls(1, "DELETE /v1/secrets/token", ""),
	calls(1, "POST /v1/signing-secret/rotate", ""),
	calls(1, "POST /v1/workspaces", `{"name":"other-$n"}`),
	calls(1, "POST /v1/workspaces/other-$n/erase", ""),
	{1, func(w *world) { w.name("key", w.send("POST /v1/keys", `{"name":"key-$n","role":"ingest"}`).Text("id")) }},
	{1, func(w *world) {
		until := w.Clock.Now().Add(pick(w, time.Minute, time.Hour, -time.Hour)).Format(time.RFC3339)
		w.name("key", w.send("POST /v1/keys", `{"name":"brief-$n","role":"$role","expires_at":"`+until+`"}`).Text("id"))
	}},
	calls(1, "DELETE /v1/keys/$key", ""),
}

const allowAll = `{"enabled":true,"run_quota":null}`
