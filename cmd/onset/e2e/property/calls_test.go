package property_test

const hookName = "ship-hook"

var hookSettings = [][]string{
	{"", `"fields":[{"name":"total","type":"number","required":true}]`},
	{"", `"dedupe_key":"body.total"`},
	{"", `"discard_if":"body.total == 0"`},
	{"", "", `"input":{"mode":"fanout","expression":"body.lines"}`, `"input":{"mode":"once","expression":"lookup('crm/client', body.client)"}`},
	{"", "", `"debounce":{"period":"1m"}`, `"throttle":{"limit":2,"period":"10m"}`},
	{"", "", `"per_member":true`},
}

var callCommands = []command{
	{2, saveHook},
	{6, func(w *world) {
		body := pick(w, `{`+fields+`}`, `{`+fields+`}`, `{"total":"not a number","client":"$id","lines":[]}`)
		w.name("run", w.sendAs(w.newest("token"), "POST /hooks/1/"+hookName, body).Text("run"))
	}},
	{1, func(w *world) {
		w.name("token", w.send("POST /v1/triggers/"+hookName+"/renew-token", "").Text("token"))
	}},
	calls(1, "PATCH /v1/triggers/"+hookName, `{"enabled":$mostly}`),
}

func saveHook(w *world) {
	w.name("token", w.send("PUT /v1/triggers/"+hookName, w.definition(hookName, `"kind":"api"`, hookSettings)).Text("token"))
}
