package property_test

import (
	"bytes"
	"compress/gzip"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

// storeSample freezes a database whose history has three parts. The scenes give the events that random commands do not
// give. Random commands follow until no type is missing. The last part leaves work for the version that opens the sample.
func storeSample(t *testing.T, r *rapid.T, path string) {
	// The scenes take several weeks, and must end before the dates that the random commands name.
	w := newWorld(r, pgtest.Database(t), enginetest.NewReceiver(t, answerByPath), "2029-11-19T08:00:00Z")
	w.T = t // A failure ends the test at once. rapid would play the whole history again, to shrink it.
	defer w.Stop()
	playScenes(t, w)
	w.Clock.Set(enginetest.Time(r, historyStart))
	playUntilEveryType(t, w)
	leavePendingWork(w)

	w.clock.freeze()
	w.Restart() // A node that starts looks for rows to prune, and must find none when it opens the sample.
	w.WaitIdle()
	w.pollNow()
	mergeBlocks(t, w)
	w.Verify()
	s := sample{At: *w.clock.stopped.Load(), Replies: readForSample(w)}
	w.Stop()
	require.Empty(t, w.Errors.Take(), "errors were logged")
	s.Dump = dump(t, w.Config.DatabaseURL)
	writeSample(t, path, s)
}

func playUntilEveryType(t *testing.T, w *world) {
	w.open()
	writeRarities(w)
	returnALease(t, w)
	addItem(w, "id")
	addItem(w, "no id")
	commands := weighted()
	for done := 0; len(unusedTypes(w.Engine)) > 0; done++ {
		require.Less(w.T, done, 30, "no scene and no command gives %v", unusedTypes(w.Engine))
		t.Logf("the history still lacks %v", unusedTypes(w.Engine))
		for range historyLength / 2 {
			pick(w, commands...).do(w)
		}
	}
}

// leavePendingWork leaves work of each kind that waits. None of the work is due at the sample's time.
func leavePendingWork(w *world) {
	w.OK("PATCH /v1/workspace", `{"enabled":true,"run_quota":null,"retention":null}`)
	w.Publish("pending")
	renews := w.Clock.Now().AddDate(0, 1, 0).Format(time.DateOnly)
	w.OK("PUT /v1/triggers/renewal", `{"workflow":"pending","kind":"date","connection":"studio","type":"plan","field":"renews","offset":"-3d"}`)
	onStudio(w, "plan", "unpaid", "pending", `"when":{"conditions":[{"field":"status","op":"is","value":"unpaid"}],"for":"48h"}`)
	onStudio(w, "plan", "third-plan", "pending", `"count":{"at_least":3,"within":"7d"}`)
	onStudio(w, "plan", "one-at-a-time", "pending", `"concurrency":{"limit":1}`)
	for _, id := range []string{"1", "2"} {
		w.Put("studio/plan/"+id, `{"status":"unpaid","renews":"`+renews+`"}`)
	}
	w.OK("POST /v1/workflows/pending/run", `{"delay":"4h"}`)
	for _, workflow := range []string{"nap", "await", "ask"} {
		start(w, workflow, `"absent"`)
	}
	w.Publish("frozen")
	start(w, "frozen", "1")
	w.OK("POST /v1/workflows/frozen/pause", `{"freeze":true}`)
	require.Empty(w.T, w.Claim("frozen"))
	callWebhook(w, `{"id":"left"}`)

	w.Put("studio/guest/erased", `{"email":"erased@example.com"}`)
	w.Await(w.OK("POST /v1/records/studio/guest/erased/erase", ""))
	passUntil(w, "the message that is set aside is an incident", func() bool {
		return slices.Contains(w.Get("/v1/incidents").Texts("items.#.kind"), "messages_set_aside")
	})

	require.Subset(w.T, w.Get("/v1/upcoming?limit=1000").Texts("items.#.kind"), []string{"timer", "delayed", "sleep", "wait", "approval"})
	require.Subset(w.T, w.Runs("workflow=pending").Texts("items.#.reason"), []string{"concurrency_limit", "delayed"})
	require.Equal(w.T, []string{"workflow_frozen"}, w.Runs("workflow=frozen").Texts("items.#.reason"))
	require.Equal(w.T, "third-plan", w.Database().Text(`SELECT string_agg(trigger, ' ') FROM onset.counters`))
}

func mergeBlocks(t *testing.T, w *world) {
	for more := true; more; {
		var err error
		more, err = w.Node.Store.Merge(t.Context(), event.DefaultWorkspace)
		require.NoError(w.T, err)
	}
	require.NotEqual(w.T, "0", w.Database().Text(`SELECT max(merged)::text FROM onset.heads`))
}

// readForSample adds the reads of the scenes and of the pending work to those of a random history. It leaves out refusals.
func readForSample(w *world) map[string]string {
	replies := w.readAll()
	for path, reply := range replies {
		if gjson.Get(reply, "code").Exists() {
			delete(replies, path)
		}
	}
	paths := []string{
		"upcoming?limit=1000", "approvals", "incidents", "incidents?status=resolved", "connections", "connections/till/set-aside",
		"search?q=" + url.QueryEscape(guestEmail), "records/studio/guest?where=" + url.QueryEscape("record.email == '"+guestEmail+"'"),
		"records/studio/plan/1/timeline", "records/studio/visit/1/timeline", "records/studio/order/1/timeline", "records/ledger/entry/1/timeline",
	}
	for _, workflow := range []string{"nap", "await", "ask"} {
		for _, id := range w.Runs("workflow=" + workflow).Texts("items.#.id") {
			paths = append(paths, "runs/"+id)
		}
	}
	for _, path := range paths {
		reply := w.Get("/v1/" + path)
		require.NotEqual(w.T, "[]", reply.Get("items").Raw, "%s lists nothing", path)
		replies[path] = reply.Body
	}
	return replies
}

// psqlCommands are the lines of a dump that are not SQL.
var psqlCommands = regexp.MustCompile(`(?m)^\\(un)?restrict .*`)

func dump(t *testing.T, databaseURL string) string {
	tool, err := privatepg.Tool(t.Context(), "", "pg_dump")
	require.NoError(t, err)
	dumped, err := exec.CommandContext(t.Context(), tool, "--schema=onset", "--no-owner", "--rows-per-insert=1000", databaseURL).Output()
	require.NoError(t, err)
	return psqlCommands.ReplaceAllString(string(dumped), "")
}

func writeSample(t *testing.T, path string, s sample) {
	var packed bytes.Buffer
	packer, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	require.NoError(t, err)
	require.NoError(t, json.MarshalWrite(packer, s, json.Deterministic(true)))
	require.NoError(t, packer.Close())
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o600))
}
