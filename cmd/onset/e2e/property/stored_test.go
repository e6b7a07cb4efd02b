package property_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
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
	"github.com/onset-engine/onset/handlers/audit"
)

var freeze = flag.Bool("freeze", false, "store a history with every type of event as the sample of the current format, unless that format is released")

// sample is a database as some version left it, and what that version read from it.
type sample struct {
	At      time.Time
	Dump    string
	Replies map[string]string
}

func samplePath(format string) string { return "testdata/format-" + format + ".json.gz" }

// newestSample is the sample of the format that this version stores.
var newestSample = samplePath(fmt.Sprint(eventstore.Format))

// The clock stands at the sample's time, so no work is due. The node may not call loopback, where the sample's receivers were.
func TestWhatEachFormatStoredOpensWhole(t *testing.T) {
	if *freeze {
		require.Greater(t, int(eventstore.Format), releasedFormat, "the sample of a released format is never replaced")
		rapid.Check(t, func(r *rapid.T) { storeSample(t, r, newestSample) })
	}
	paths, _ := filepath.Glob(samplePath("*"))
	require.Contains(t, paths, newestSample, "make it with -freeze -rapid.checks=1")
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
			e.VerifyChain()
			if path == newestSample {
				require.ElementsMatch(t, addedTypes, unusedTypes(e), "addedTypes must list exactly the types that the newest sample lacks")
			}
			// When the test ends, enginetest compares every derived table with a rebuild from the log.
		})
	}
}

// releasedFormat is the newest format that a release has stored. Its sample and the earlier ones never change. The sample
// of a later format may be frozen again.
const releasedFormat = 1

// addedTypes are the event types that came after the newest sample was frozen. That sample holds all other types.
var addedTypes []string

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
