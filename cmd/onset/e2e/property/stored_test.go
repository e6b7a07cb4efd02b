package property_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/registry"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
	"github.com/onset-engine/onset/handlers/audit"
	"github.com/onset-engine/onset/handlers/runner"
)

var freeze = flag.Bool("freeze", false, "store a random history as the sample of the current format; never replace a released one")

// sample is a database as some version left it, and what that version read from it.
type sample struct {
	At      time.Time
	Dump    string
	Replies map[string]string
}

func samplePath(format string) string { return "testdata/format-" + format + ".json.gz" }

func TestWhatEachFormatStoredOpensWhole(t *testing.T) {
	if *freeze {
		rapid.Check(t, func(r *rapid.T) { storeSample(t, r, samplePath(fmt.Sprint(eventstore.Format))) })
	}
	newest := samplePath(fmt.Sprint(releasedFormat))
	paths, _ := filepath.Glob(samplePath("*"))
	require.Contains(t, paths, newest, "make it with -freeze -rapid.checks=1")
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			stored := readSample(t, path)
			var keptHead string
			e := enginetest.NewUnmigrated(t, func(e *enginetest.Engine) {
				clock := &stoppable{Clock: e.Clock}
				clock.stopped.Store(&stored.At)
				e.Config.Clock, e.Config.PublicURL, e.Config.AllowNetwork = clock, "http://127.0.0.1", nil
				e.SQL(stored.Dump)
				keptHead = e.Database().Text(`SELECT encode(hash, 'hex') FROM onset.heads WHERE workspace = 1`)
			})
			e.WaitIdle()

			for path, reply := range stored.Replies {
				requireWithin(t, path, gjson.Parse(reply), e.Get("/v1/"+path).Result)
			}
			_, err := audit.Verify(strings.NewReader(e.Get("/v1/audit/export?payloads=true").Body), keptHead)
			require.NoError(t, err, "a head that was kept before the upgrade")
			if e.VerifyChain(); path == newest {
				require.Subset(t, addedTypes, unusedTypes(e), "list a new type in addedTypes")
			}
		})
	}
}

// releasedFormat is the newest format that a release has stored. A later one may still change, and has no sample yet.
const releasedFormat = 1

// addedTypes are the event types that came after that format's sample, which holds all others.
var addedTypes = []string{
	"activity.counted", "activity.scheduled", "call.described", "clock.jumped", "count.reached", "counters.pruned", "firing.dropped", "firings.cancelled",
	"gates.pruned", "incident.opened", "incident.resolved", "index.built", "member.linked", "member.unlinked", "record.reindexed",
	"record.trimmed", "run.frozen", "run.retimed", "run.retried", "run.thawed", "run.wrote", "schedule.rewound",
	"connection.token_renewed",
	"step.deferred", "step.waiting", "step.woken", "waits.waking",
	"trigger.renamed", "record.stamped", "transaction.opened", "transaction.committed", "message.set_aside", "message.settled", "connection.saved",
	"connection.paused", "connection.resumed", "connection.resync_requested", "connection.deleted", "connection.advanced",
	"connection.claimed", "connection.released", "connection.failed", "connection.recovered", "connection.lagged", "connection.gap",
}

func unusedTypes(e *enginetest.Engine) []string {
	rows := e.AllRows()
	return slices.DeleteFunc(registry.Types(), func(name string) bool { return enginetest.Count(rows, eventstore.OfTypes(name)) > 0 })
}

// requireWithin lets objects have gained members, and nothing else change.
func requireWithin(t *testing.T, path string, then, now gjson.Result) {
	switch {
	case then.IsObject():
		for name, value := range then.Map() {
			requireWithin(t, path+"."+name, value, data.Member(now, name))
		}
	case then.IsArray():
		items := now.Array()
		require.Len(t, items, len(then.Array()), path)
		for i, item := range then.Array() {
			requireWithin(t, fmt.Sprint(path, ".", i), item, items[i])
		}
	default:
		require.Equal(t, then.Raw, now.Raw, path)
	}
}

func readSample(t *testing.T, path string) (s sample) {
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	require.NoError(t, json.UnmarshalRead(unpacked, &s))
	return s
}

// psqlCommands are the lines of a dump that are not SQL.
var psqlCommands = regexp.MustCompile(`(?m)^\\(un)?restrict .*`)

// returnALease has a receiver stall while one more step is leased than can be sent.
func returnALease(t *testing.T, w *world) {
	receiver, release := enginetest.NewStallingReceiver(t, runner.PerHost)
	w.Publish("stall", receiver.Step())
	w.OK("PUT /v1/triggers/stall", `{"workflow":"stall","kind":"activity","connection":"shop","type":"stall"}`)
	w.Numbered("shop/stall", 2*runner.PerHost+1)
	w.Eventually("a lease is returned", func() bool { return !slices.Contains(unusedTypes(w.Engine), "step.returned") })
	release()
	w.WaitIdle()
}

func storeSample(t *testing.T, r *rapid.T, path string) {
	w, commands := newWorld(r, pgtest.Database(t), enginetest.NewReceiver(t, answerByPath)), weighted()
	w.open()
	writeRarities(w)
	returnALease(t, w)
	addItem(w, "id")
	addItem(w, "no id")
	for done := 0; len(unusedTypes(w.Engine)) > 0; done++ {
		require.Less(t, done, 30, "no command gives %v", unusedTypes(w.Engine))
		for range historyLength / 2 {
			pick(w, commands...).do(w)
		}
	}
	w.clock.freeze()
	w.WaitIdle()
	w.pollNow()
	s := sample{At: *w.clock.stopped.Load(), Replies: w.readAll()}
	w.Stop()
	for path, reply := range s.Replies {
		if gjson.Get(reply, "code").Exists() {
			delete(s.Replies, path)
		}
	}

	tool, err := privatepg.Tool(t.Context(), "", "pg_dump")
	require.NoError(t, err)
	dump, err := exec.CommandContext(t.Context(), tool, "--schema=onset", "--no-owner", "--rows-per-insert=1000", w.Config.DatabaseURL).Output()
	require.NoError(t, err)
	s.Dump = psqlCommands.ReplaceAllString(string(dump), "")
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	require.NoError(t, json.MarshalWrite(packer, s))
	require.NoError(t, packer.Close())
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o600))
}
