package property_test

import "github.com/onset-engine/onset/cmd/onset/enginetest"

const password = "a password for everyone"

var peopleCommands = []command{
	{2, func(w *world) { w.join(w.fill("member-$n")) }},
	calls(1, "PATCH /v1/members/$member", `{"role":"$role"}`),
	calls(1, "PATCH /v1/members/$member", `{"password":"`+password+`"}`),
	calls(1, "DELETE /v1/members/$member", ""),
	calls(1, "DELETE /v1/sessions/$session", ""),
	{1, func(w *world) {
		w.asMember("PUT /v1/me/password", `{"current":"`+password+`","password":"`+password+`"}`)
	}},
	{5, func(w *world) {
		settings := `{"enabled":$mostly` + pick(w, `}`, `,"time":"1$n:00"}`, `,"timezone":"America/New_York"}`)
		w.nameLinks(w.asMember("PUT /v1/workflows/$workflow/setup", settings).Texts("triggers.#.url")...)
	}},
	{2, func(w *world) { w.asMember("POST /v1/workflows/$workflow/setup/"+pick(w, "pause", "resume"), "") }},
	{1, func(w *world) { w.send("POST /v1/workflows/$workflow/setups/$member/"+pick(w, "pause", "resume"), "") }},
	{1, func(w *world) { w.asMember("DELETE /v1/workflows/$workflow/setup", "") }},
	{2, func(w *world) {
		w.asMember(pick(w, "POST /v1/workflows/$workflow/run", "POST /v1/triggers/$schedule/run", "POST /v1/runs/$run/cancel"), "")
	}},
}

// join signs a member in, who is added first unless they are there, and switches their setups on.
func (w *world) join(name string) {
	credentials := `{"name":"` + name + `","password":"` + password + `"`
	w.send("POST /v1/members", credentials+`,"role":"member"}`)
	session := w.OK("POST /v1/sessions", credentials+"}")
	w.name("member", session.Text("member"))
	w.name("session", session.Text("id"))
	w.name("bearer", session.Text("token"))
	for _, workflow := range workflowNames[:2] {
		w.nameLinks(w.sendAs(session.Text("token"), "PUT /v1/workflows/"+workflow+"/setup", "").Texts("triggers.#.url")...)
	}
}

// asMember sends with a recent session, which may have ended since.
func (w *world) asMember(call, body string) enginetest.Reply {
	return w.sendAs(w.newest("bearer"), call, body)
}
