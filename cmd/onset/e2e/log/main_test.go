// Package log_test holds the log to its promises: rebuilding, auditing, time
// travel, erasure, retention and the format's version.
package log_test

import (
	"encoding/hex"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// engine is a node, with what these tests ask of it.
type engine struct {
	*enginetest.Engine
	t *testing.T
}

func newEngine(t *testing.T, options ...func(*enginetest.Engine)) engine {
	t.Helper()
	t.Parallel()
	return engine{enginetest.New(t, options...), t}
}

func invoicing(t *testing.T, members ...string) engine {
	t.Helper()
	return engine{enginetest.Invoicing(t, members...), t}
}

func input(expression string) string {
	return `"input":{"mode":"once","expression":"` + expression + `"}`
}

func (e engine) head() int64 { return e.Get("/v1/audit/head").Get("position").Int() }

// export reads the lines of an NDJSON export, as one array.
func (e engine) export(query ...string) enginetest.Reply {
	reply := e.Get("/v1/audit/export?" + strings.Join(query, "&"))
	reply.Result = asArray(reply.Body)
	return reply
}

func asArray(ndjson string) gjson.Result {
	return gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(ndjson), "\n", ",") + "]")
}

// finish completes the runs of invoice with a result.
func (e engine) finish(result string) {
	for _, item := range e.Claim("invoice") {
		e.OK("POST /v1/runs/complete", `{"results":[`+enginetest.Result(item, result)+`]}`)
	}
}

func (e engine) done(started enginetest.Reply) enginetest.Reply {
	task := e.Await(started)
	require.Equal(e.t, "done", task.Text("status"), task.Body)
	return task
}

// stored gives those of the values that a dump of the database has, as text or as bytes.
func (e engine) stored(values ...string) []string {
	tool, err := privatepg.Tool(e.t.Context(), "", "pg_dump")
	require.NoError(e.t, err)
	dump, err := exec.CommandContext(e.t.Context(), tool, "--data-only", e.Config.DatabaseURL).Output()
	require.NoError(e.t, err)
	found := []string{}
	for _, value := range values {
		if strings.Contains(string(dump), value) || strings.Contains(string(dump), hex.EncodeToString([]byte(value))) {
			found = append(found, value)
		}
	}
	return found
}
