package property_test

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var scheduleNames = []string{"invoice-clock", "ship-clock"}

// scheduleSettings keeps slots hours apart, so that a day's catch-up is a few runs.
var scheduleSettings = [][]string{
	{`"cron":"0 */2 * * *"`, `"cron":"1 8,9 * * *"`, `"cron":"30 9 * * 1-5","timezone":"Europe/Berlin"`},
	{"", `"payload":{"n":$n}`},
	{"", `"catch_up":"skip"`, `"catch_up":"all"`},
	{"", "", `"overlap":"skip"`, `"overlap":"queue"`},
	{"", "", `"jitter":"5m"`},
	{"", "", "", `"ends_at":"2030-01-09T00:00:00Z"`},
	{"", `"per_member":true`},
}

var scheduleCommands = []command{
	{3, func(w *world) {
		name := w.fill("$schedule")
		w.send("PUT /v1/triggers/"+name+"?draft=$seldom", w.definition(name, `"kind":"schedule"`, scheduleSettings))
	}},
	calls(1, "PATCH /v1/triggers/$schedule", `{"cron":"$n */3 * * *"}`),
	calls(1, "PATCH /v1/triggers/$schedule", `{"per_member":$bool}`),
	calls(1, "POST /v1/triggers/$schedule/disable", ""),
	calls(2, "POST /v1/triggers/$schedule/enable", ""),
	calls(1, "DELETE /v1/triggers/$schedule", ""),
	calls(1, "POST /v1/triggers/$schedule/run", ""),
	{2, backfill},
	{3, func(w *world) { w.After(pick(w, time.Hour, 2*time.Hour)) }},
}

func backfill(w *world) {
	from := w.Clock.Now().Add(-12 * time.Hour).Format(time.RFC3339)
	w.send("POST /v1/triggers/$schedule/backfill", `{"from":"`+from+`","dry_run":$seldom,"member":"`+pick(w, "", "$member")+`"}`)
}

// tickLists names the ticks of each schedule and setup that there may be.
func (w *world) tickLists() (paths []string) {
	for _, name := range scheduleNames {
		for _, member := range append([]string{""}, w.named["member"]...) {
			paths = append(paths, "triggers/"+name+"/ticks?limit=1000&member="+member)
		}
	}
	return paths
}

// requireEachSlotRunOnce leaves out skipped ticks, which a backfill may make good.
func (w *world) requireEachSlotRunOnce() {
	ran := map[string]bool{}
	for line := range strings.Lines(w.Get("/v1/audit/export?type=schedule.ticked").Body) {
		if facts := gjson.Get(line, "facts"); facts.Get("slot").Exists() && !facts.Get("skip").Exists() {
			slot := facts.Get("[trigger,member,slot]").Raw
			require.False(w.T, ran[slot], "%s ran twice", slot)
			ran[slot] = true
		}
	}
}
