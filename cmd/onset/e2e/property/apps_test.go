package property_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	eventName     = "invoice-event"
	thresholdName = "ship-threshold"
)

// app is a list of items that takes one token, and as much of GitHub as a subscription needs.
type app struct {
	url string

	sync.Mutex
	items  []string
	status int
}

func (a *app) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.Lock()
	defer a.Unlock()
	if r.Header.Get("Authorization") != "Bearer good" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	switch w.WriteHeader(a.status); {
	case r.URL.Path == "/user" || r.Method == http.MethodPost:
		_, _ = fmt.Fprint(w, `{"id":1}`)
	case strings.HasPrefix(r.URL.Path, "/repos/"):
		_, _ = fmt.Fprint(w, "[]")
	default:
		_, _ = fmt.Fprint(w, "[", strings.Join(a.items, ","), "]")
	}
}

func (a *app) change(f func()) {
	a.Lock()
	defer a.Unlock()
	f()
}

var eventSettings = [][]string{
	{`"account":"desk-0"`, `"account":"desk-$n"`},
	{"", `"interval":"1h"`},
	{"", `"discard_if":"record.total == 0"`},
	{"", "", `"unique_key":"record.total"`},
	{"", "", `"debounce":{"period":"1m"}`},
	{"", "", `"per_member":true`},
}

var thresholdSettings = [][]string{
	{`"when":{"conditions":[{"field":"spend","op":"gt","value":$n}]}`},
	{"", `"by":"creative"`},
	{"", `"window":"90d"`},
}

var appCommands = []command{
	{2, saveListeners},
	{5, func(w *world) { addItem(w, pick(w, "id", "id", "id", "no id")) }},
	{1, func(w *world) {
		status := pick(w, http.StatusOK, http.StatusOK, http.StatusUnauthorized, http.StatusBadGateway)
		w.app.change(func() { w.app.status = status })
	}},
	{2, func(w *world) { connect(w, "desk-$n", pick(w, "good", "good", "bad")) }},
	calls(1, "DELETE /v1/accounts/desk-$n?force=$bool", ""),
	calls(1, "POST /v1/accounts/desk-$n/swap", `{"to":"desk-$n"}`),
	calls(1, "POST /v1/triggers/"+eventName+"/replay", ""),
	calls(1, "POST /v1/triggers/"+thresholdName+"/test", `{"mode":"run"}`),
	{1, func(w *world) {
		w.send("PUT /v1/providers/github/app", `{"base_url":"`+w.app.url+`"}`)
		w.send("PUT /v1/accounts/code", `{"provider":"github","token":"good","settings":{"base_url":"`+w.app.url+`"}}`)
		w.send("PUT /v1/triggers/ship-push", `{"workflow":"ship","kind":"event","provider":"github","event":"push","account":"code","settings":{"repository":"shop/$n"}}`)
		w.send("DELETE /v1/providers/github/app", "")
		w.send("DELETE /v1/triggers/ship-push", "")
	}},
	{1, func(w *world) {
		for _, status := range []int{http.StatusUnauthorized, http.StatusOK} {
			w.app.change(func() { w.app.status = status })
			w.After(2 * time.Hour)
		}
	}},
	calls(1, "DELETE /v1/workspaces/other-$n", ""),
	{2, func(w *world) {
		day := w.Clock.Now().AddDate(0, 0, -1).Format(time.DateOnly)
		w.send("PUT /v1/records/ads/ad_metrics/$id", `{"date":"`+day+`","ad_id":"$id","creative_id":"c$bool","spend":$n}`)
	}},
}

func openApp(w *world) {
	w.app = &app{status: http.StatusOK}
	server := httptest.NewServer(w.app)
	w.draw.Cleanup(server.Close)
	w.app.url = server.URL
	connect(w, "desk-0", "good")
	connect(w, "desk-own", "good")
	w.OK("PUT /v1/triggers/ship-event", `{"workflow":"ship","kind":"event","provider":"json_api","event":"new_item","account":"desk-own","settings":{"url":"`+w.app.url+`"}}`)
	saveListeners(w)
	w.OK("PUT /v1/triggers/ship-health", `{"workflow":"ship","kind":"event","provider":"health","event":"source_gap","interval":"1h"}`)
}

func addItem(w *world, idField string) {
	item := w.fill(fmt.Sprintf(`{%q:%d,"total":$n}`, idField, w.serial))
	w.app.change(func() { w.app.items = append(w.app.items, item) })
	w.After(3 * time.Minute)
}

func connect(w *world, name, token string) {
	w.send("PUT /v1/accounts/"+name, `{"provider":"json_api","token":"`+token+`","settings":{"base_url":"`+w.app.url+`"}}`)
}

func saveListeners(w *world) {
	event := `"kind":"event","provider":"json_api","event":"new_item","settings":{"url":"` + w.app.url + `/$seldom"}`
	w.send("PUT /v1/triggers/"+eventName, w.definition(eventName, event, eventSettings))
	w.send("PUT /v1/triggers/"+thresholdName, w.definition(thresholdName, `"kind":"threshold","connections":["ads"]`, thresholdSettings))
}

// pace is when sources poll, which is in no event, and which a rebuild has start afresh.
var pace = regexp.MustCompile(`"(last_polled_at|next_poll_at)":("[^"]*"|null),?`)

// pollNow has every source poll until none finds anything, so that the polls after a rebuild find nothing either.
func (w *world) pollNow() {
	for head := ""; head != w.Get("/v1/audit/head").Body; {
		head = w.Get("/v1/audit/head").Body
		w.SQL(`UPDATE onset.turns SET answered = 0, failures = 0`)
		w.WaitIdle()
	}
}
