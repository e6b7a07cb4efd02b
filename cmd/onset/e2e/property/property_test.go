package property_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

// historyLength is how many commands follow the opening ones.
const historyLength = 190

func TestTheLogIsTheTruthAfterAnyHistory(t *testing.T) {
	receiver, commands := enginetest.NewReceiver(t, answerByPath), weighted()
	rapid.Check(t, func(r *rapid.T) {
		w := newWorld(r, pgtest.Database(t), receiver, historyStart)
		defer w.Stop()
		w.open()

		for range historyLength {
			pick(w, commands...).do(w)
		}

		w.WaitIdle()
		w.Verify()
		w.VerifyChain()
		w.requireEachDecidedOnce()
		w.requireEachSlotRunOnce()
		w.requireSameAfterRebuild()
		require.Empty(r, w.Errors.Take(), "errors were logged")
	})
}

func weighted() (commands []command) {
	for _, c := range slices.Concat(features...) {
		commands = append(commands, slices.Repeat([]command{c}, c.weight)...)
	}
	return commands
}

// requireEachDecidedOnce counts the events that begin a live outcome.
func (w *world) requireEachDecidedOnce() {
	decided := map[string]bool{}
	for line := range strings.Lines(w.Get("/v1/audit/export?type=activity,run.queued,run.skipped").Body) {
		facts := gjson.Get(line, "facts")
		if facts.Get("cause.origin").Str == "live" && !facts.Get("later").Bool() {
			pair := facts.Get("[cause.activity,trigger]").Raw
			require.False(w.T, decided[pair], "%s was decided twice", pair)
			decided[pair] = true
		}
	}
}

// requireSameAfterRebuild holds the clock still, so that nothing falls due in between.
func (w *world) requireSameAfterRebuild() {
	w.clock.freeze()
	w.WaitIdle()
	w.pollNow()
	before, calls := w.readAll(), len(w.receiver.Calls())

	w.EmptyDerivedTables()
	w.RebuildStopped()
	w.Start()
	w.WaitIdle()

	after := w.readAll()
	appended := w.Get(fmt.Sprint("/v1/audit/export?from=", gjson.Get(before["audit/head"], "position").Int()+1)).Body
	require.Equal(w.T, 1, strings.Count(appended, "\n"), "beside this export, a rebuild appends nothing:\n%s", appended)
	for _, path := range slices.Sorted(maps.Keys(before)) {
		require.Equal(w.T, before[path], after[path], path)
	}
	require.Len(w.T, w.receiver.Calls(), calls, "a rebuild calls nothing")
}

func (w *world) readAll() map[string]string {
	lists := []string{"workflows", "triggers", "record-types", "keys", "secrets", "runs", "waits", "tasks", "members", "sessions", "setups", "forms", "modules", "connected-modules", "accounts", "sources"}
	for _, workflow := range w.Get("/v1/workflows").Texts("items.#.name") {
		lists = append(lists, "workflows/"+workflow+"/setups")
	}
	for _, of := range recordTypes {
		lists = append(lists, "records/"+of)
		for _, id := range recordIDs {
			lists = append(lists, "records/"+of+"/"+id+"/timeline")
		}
	}
	bodies := map[string]string{}
	for _, path := range lists {
		bodies[path+"?limit=1000"] = pace.ReplaceAllString(w.Get("/v1/"+path+"?limit=1000").Body, "")
	}
	for _, path := range w.tickLists() {
		bodies[path] = w.Send("GET /v1/"+path, "").Body
	}
	for _, path := range []string{"audit/head", "configuration", "workspace"} {
		bodies[path] = w.Get("/v1/" + path).Body
	}
	return bodies
}
