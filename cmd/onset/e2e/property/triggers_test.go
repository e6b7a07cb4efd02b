package property_test

import "strings"

var triggerNames = []string{"invoice-1", "invoice-2", "ship-1"}

// triggerSettings has, for each setting, the ways to write it. Empty leaves it out.
var triggerSettings = [][]string{
	{"", `"on":["created","updated","deleted"]`},
	{"", "", `"when":{"match":"all","conditions":[{"field":"paid","op":"is","value":true}]}`},
	{"", `"discard_if":"record.total == 0"`, `"discard_if":"6 / record.total == 2"`},
	{"", `"requeue_if":"blank(lookup('crm/client', record.client))","requeue_limit":"2h"`},
	{"", "", `"unique_key":"[activity.ref.id, record.total]"`},
	{"", `"recheck":false`},
	{
		"", `"input":{"mode":"fanout","expression":"record.lines"}`,
		`"input":{"mode":"once","expression":"[record, prior, lookup('crm/client', record.client)]"}`,
		`"input":{"mode":"once","expression":"referrers('shop/sale', 'client', 'a')"}`,
	},
	{"", "", "", `"debounce":{"period":"1m","key":"activity.ref.id"}`, `"debounce":{"period":"1m","mode":"all"}`},
	{"", "", "", `"throttle":{"limit":2,"period":"10m"}`, `"throttle":{"limit":2,"period":"10m","overflow":"skip"}`},
	{"", "", "", `"concurrency":{"limit":2}`, `"concurrency":{"limit":1,"key":"activity.ref.id","overflow":"skip"}`},
	{"", "", `"per_member":true`},
}

var triggerCommands = []command{
	{4, func(w *world) {
		name := w.fill("$trigger")
		w.send("PUT /v1/triggers/"+name+"?draft=$seldom", w.trigger(name))
	}},
	{1, func(w *world) {
		w.send("POST /v1/apply", `{"dry_run":$seldom,"workflows":{"ship":{"steps":[`+w.steps("ship")+`]}},"triggers":{"ship-1":`+w.trigger("ship-1")+`}}`)
	}},
	calls(1, "PATCH /v1/triggers/$trigger?draft=$seldom", `{"discard_if":"record.total == $n"}`),
	calls(1, "DELETE /v1/triggers/$trigger?draft=$bool", ""),
	calls(1, "POST /v1/triggers/$trigger/disable", ""),
	calls(2, "POST /v1/triggers/$trigger/enable", ""),
	calls(1, "POST /v1/triggers/$trigger/run", `{"input":$n}`),
}

func (w *world) trigger(name string) string {
	return w.definition(name, `"kind":"activity","connection":"shop","type":"sale"`, triggerSettings)
}

// definition makes a trigger's, for the workflow that its name begins with.
func (w *world) definition(name, kind string, settings [][]string) string {
	workflow, _, _ := strings.Cut(name, "-")
	definition := "{" + kind + `,"workflow":"` + workflow + `"`
	for _, ways := range settings {
		if setting := pick(w, ways...); setting != "" {
			definition += "," + setting
		}
	}
	return definition + "}"
}
