// Package timing_test tells the histories of the rules about time: dates, durations, counts, waits and approvals.
package timing_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	work    = `{"id":"work","kind":"worker"}`
	paid    = `{"status":"paid"}`
	shipped = `{"status":"shipped"}`
	saleID  = `"input":{"mode":"once","expression":"activity.ref.id"}`
	day     = 24 * time.Hour
)

// shop is an engine with the workflow follow. Its day begins at noon on Monday, 3 March 2031, well away from the sweep.
type shop struct {
	*enginetest.Engine
	t *testing.T
}

func newShop(t *testing.T, steps ...string) shop {
	t.Helper()
	t.Parallel()
	e := shop{enginetest.New(t, enginetest.At("2031-03-03T12:00:00Z")), t}
	e.Publish("follow", steps...)
	return e
}

// sale writes each state of a sale in turn, waits for the engine, and returns the last activity.
func (e shop) sale(id string, states ...string) (activity string) {
	for _, state := range states {
		activity = e.Put("shop/sale/"+id, state)
	}
	e.WaitIdle()
	return activity
}

// start starts the workflow by hand, waits for the engine, and returns the run's id.
func (e shop) start(body string) string {
	defer e.WaitIdle()
	return e.OK("POST /v1/workflows/follow/run", body).Text("id")
}

// is requires a run's status, followed by its reason if it has one.
func (e shop) is(run, want string) enginetest.Reply {
	e.t.Helper()
	e.WaitIdle()
	r := e.Run(run)
	require.Equal(e.t, want, strings.TrimSpace(r.Text("status")+" "+r.Text("reason")), r.Body)
	return r
}

// work completes all that is due for workers, and requires the inputs in order.
func (e shop) work(want ...string) {
	e.t.Helper()
	e.WaitIdle()
	var got []string
	items := e.Claim("follow")
	for _, item := range items {
		got = append(got, item.Get("input").String())
	}
	require.Equal(e.t, want, got)
	if len(items) > 0 {
		e.Complete(items...)
	}
}

// story requires a sale's trigger entries, oldest first. Each is its status, its label and its reason in brackets.
func (e shop) story(id string, want ...string) {
	e.t.Helper()
	e.WaitIdle()
	var got []string
	for _, entry := range e.Timeline("shop/sale/" + id).Get(`items.#(kind=="trigger")#|@reverse`).Array() {
		words := entry.Get("status").Str + " " + entry.Get("label").Str
		if reason := entry.Get("reason").Str; reason != "" && entry.Get("status").Str != "requeued" {
			words += " (" + reason + ")"
		}
		got = append(got, strings.Join(strings.Fields(words), " "))
	}
	require.Equal(e.t, want, got, "sale %s", id)
}

// task starts a task, and returns it once it is done.
func (e shop) task(call, body string) enginetest.Reply {
	e.t.Helper()
	task := e.Await(e.OK(call, body))
	require.Equal(e.t, "done", task.Text("status"), task.Body)
	e.WaitIdle()
	return task
}

// in returns a time from now, to the second.
func (e shop) in(d time.Duration) string { return e.Clock.Now().Add(d).Format(time.RFC3339) }
