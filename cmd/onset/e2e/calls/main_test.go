// Package calls_test calls API triggers as their senders do, and has a fake
// language model judge responsibilities.
package calls_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const formEncoded = "application/x-www-form-urlencoded"

// newEngine has the workflow intake, which waits for a worker.
func newEngine(t *testing.T, options ...func(*enginetest.Engine)) *enginetest.Engine {
	t.Helper()
	t.Parallel()
	e := enginetest.New(t, options...)
	e.Publish("intake")
	return e
}

// hook is an API trigger, and a client that holds its token.
type hook struct {
	enginetest.Client
	owner enginetest.Client
	path  string
}

// newHook saves an API trigger of the workflow intake.
func newHook(e *enginetest.Engine, name string, members ...string) hook {
	saved := e.OK("PUT /v1/triggers/"+url.PathEscape(name), definition("api", members...))
	path, local := strings.CutPrefix(saved.Text("url"), e.URL)
	require.True(e.T, local, saved.Body)
	return hook{e.With(saved.Text("token")), e.Client, path}
}

func definition(kind string, members ...string) string {
	return "{" + strings.Join(append([]string{`"workflow":"intake","kind":"` + kind + `"`}, members...), ",") + "}"
}

// call requires the call to be accepted, and gives its run's id.
func (h hook) call(body string, headers ...string) string {
	reply := h.Send("POST "+h.path, body, headers...)
	require.Equal(h.T, 202, reply.Status, reply.Body)
	require.Equal(h.T, "Workflow execution queued", reply.Text("message"))
	return reply.Text("id")
}

// run is call that reads the run.
func (h hook) run(body string, headers ...string) enginetest.Reply {
	return h.owner.Run(h.call(body, headers...))
}

// input is call that gives the run's input.
func (h hook) input(body string, headers ...string) string {
	return h.run(body, headers...).Get("input").Raw
}

func (h hook) refused(status int, code, body string, headers ...string) enginetest.Reply {
	return h.Refused(status, code, "POST "+h.path, body, headers...)
}

func (h hook) withToken(token string) hook {
	h.Key = token
	return h
}

// ending is a run's status and reason.
func ending(run enginetest.Reply) string {
	return strings.TrimSpace(run.Text("status") + " " + run.Text("reason"))
}

func countRuns(e *enginetest.Engine, query ...string) int {
	return int(e.Runs(query...).Get("items.#").Int())
}
