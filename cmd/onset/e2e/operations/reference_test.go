package operations_test

import (
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/http/api/reference"
)

var update = flag.Bool("update", false, "write the files that are recorded from a running node again")

const (
	examplesFile = "../../../../http/api/reference/examples.json"
	howToRecord  = "call it in tour_test.go, and run make examples"
)

func TestTheTourGetsWhatTheDocumentSays(t *testing.T) {
	t.Parallel()
	e := enginetest.New(t, enginetest.At("2027-01-11T10:00:00Z"))
	g := &guide{Engine: e, document: readDocument(e.Client), examples: map[string][]reference.Example{}, key: e.Key, title: "Example"}
	g.app = enginetest.NewReceiver(t, app).URL

	g.tour()

	g.document.check(g.examples)
	for id := range g.document.operations {
		assert.NotEmpty(t, g.examples[id], "%s has no example; %s", id, howToRecord)
	}
	if *update {
		recorded, err := json.MarshalIndent(g.examples, "", " ")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(examplesFile, append(recorded, '\n'), 0o644))
	}
}

func TestEveryOperationIsDescribedAndHasExamplesThatFit(t *testing.T) {
	e := invoicing(t)
	d := readDocument(e.Client)
	var recorded map[string][]reference.Example
	file, err := os.ReadFile(examplesFile)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &recorded))

	d.check(recorded)
	for id, op := range d.operations {
		assert.NotEmpty(t, op.Get("description").Str, "describe %s in http/api/reference/descriptions.yaml", id)
		for _, p := range op.Get("parameters").Array() {
			assert.NotEmpty(t, p.Get("description").Str, "%s of %s", p.Get("name"), id)
			assert.True(t, p.Get("in").Str != "path" || p.Get("example").Str != "", "%s has no example of %s; %s", id, p.Get("name"), howToRecord)
		}
		for _, part := range []string{"requestBody", "responses"} {
			assert.True(t, !op.Get(part).Exists() || op.Get(part+".204").Exists() || strings.Contains(op.Get(part).Raw, `"examples":`), "%s has no example of its %s; %s", id, part, howToRecord)
		}
	}
}

func TestTheReferenceIsServedWholeByTheBinary(t *testing.T) {
	anyone := invoicing(t).With("")

	page := anyone.Get("/docs").Body

	require.Contains(t, page, "/openapi.json")
	assets := regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(page, -1)
	require.NotEmpty(t, assets)
	for _, asset := range assets {
		require.Regexp(t, `^/docs/`, asset[1])
		require.NotEmpty(t, anyone.Get(asset[1]).Body)
	}
}
