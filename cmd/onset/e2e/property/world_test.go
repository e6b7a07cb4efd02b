package property_test

import (
	"fmt"
	"hash/fnv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// command is one thing that a user may do, and how often against the others.
type command struct {
	weight int
	do     func(*world)
}

// calls is a command that sends one request, once its $words are filled in.
func calls(weight int, call, body string) command {
	return command{weight, func(w *world) { w.send(call, body) }}
}

// world is a node, and what its answers have named so far.
type world struct {
	*enginetest.Engine
	draw     *rapid.T
	clock    *stoppable
	receiver *enginetest.Receiver
	named    map[string][]string // by the word that stands for one
	leases   []gjson.Result
	serial   int
	app      *app
}

// historyStart is when the random commands begin. Some of them name dates near it.
const historyStart = "2030-01-07T08:00:00Z"

func newWorld(r *rapid.T, databaseURL string, receiver *enginetest.Receiver, at string) *world {
	e := enginetest.On(r, databaseURL)
	e.DetectIncidents()
	w := &world{Engine: e, draw: r, clock: &stoppable{Clock: e.Clock}, receiver: receiver, named: map[string][]string{}}
	e.Config.Clock, e.Config.PublicURL = w.clock, "http://127.0.0.1" // replies must not change with the port
	e.Clock.Set(enginetest.Time(r, at))
	e.Start()
	return w
}

// open gives the history something to act on from its start.
func (w *world) open() {
	w.OK("PUT /v1/secrets/token", `{"value":"a secret's value"}`)
	w.OK("PUT /v1/record-types/shop/sale", `{"fields":{"client":{"references":"crm/client"}}}`)
	w.Publish(workflowNames[2], workerStep)
	for _, name := range workflowNames[:2] {
		w.Publish(name, w.fill(w.steps(name)))
	}
	for _, name := range triggerNames {
		w.OK("PUT /v1/triggers/"+name, w.trigger(name))
	}
	for _, name := range scheduleNames {
		w.OK("PUT /v1/triggers/"+name, w.fill(w.definition(name, `"kind":"schedule"`, scheduleSettings)))
	}
	saveHook(w)
	saveForms(w)
	openApp(w)
	w.join("member-0")
	w.join("member-1")
}

// pick spreads what rapid draws, which favours small numbers, over all the choices.
func pick[T any](w *world, choices ...T) T {
	w.serial++
	spread := fnv.New64()
	_, _ = fmt.Fprint(spread, rapid.Uint64().Draw(w.draw, "choice"), w.serial, "spread")
	return choices[(spread.Sum64()>>16)%uint64(len(choices))]
}

// words can stand in any request after a $, beside those that answers have named.
var words = map[string][]string{
	"type": recordTypes, "id": recordIDs, "workflow": workflowNames, "trigger": triggerNames,
	"bool": {"false", "true"}, "seldom": {"false", "false", "false", "true"}, "n": {"0", "1", "2", "3"},
	"mostly": {"true", "true", "true", "false"}, "schedule": scheduleNames, "role": {"member", "admin", "viewer"},
}

const nothingYet = "00000000-0000-7000-8000-000000000000"

func (w *world) fill(text string) string {
	parts := strings.Split(text, "$")
	for i, part := range parts[1:] {
		word := part[:len(part)-len(strings.TrimLeft(part, "abcdefghijklmnopqrstuvwxyz"))]
		choices := words[word]
		if named := w.named[word]; choices == nil && named != nil {
			choices = named[max(0, len(named)-8):]
		} else if choices == nil {
			choices = []string{nothingYet}
		}
		parts[i+1] = pick(w, choices...) + part[len(word):]
	}
	return strings.Join(parts, "")
}

// send allows a refusal, but no failure. Now and then a POST has an idempotency
// key, and is repeated with it.
func (w *world) send(call, body string, headers ...string) enginetest.Reply {
	return w.sendAs(w.Key, call, body, headers...)
}

func (w *world) sendAs(key, call, body string, headers ...string) enginetest.Reply {
	call, body = w.fill(call), w.fill(body)
	repeat := pick(w, true, false, false, false) && strings.HasPrefix(call, "POST") && !strings.HasSuffix(call, "/claim")
	if repeat {
		headers = append(headers, "Idempotency-Key", fmt.Sprint(w.serial))
	}
	reply := w.With(key).Send(call, body, headers...)
	w.draw.Logf("%s %s: %d %.200s", call, body, reply.Status, reply.Body)
	require.Less(w.T, reply.Status, 500, "%s answered %s", call, reply.Body)
	if repeat && reply.Status < 300 {
		again := w.With(key).Send(call, body, headers...)
		require.Less(w.T, again.Status, 500, "repeating %s answered %s", call, again.Body)
		if again.Status < 300 {
			require.Equal(w.T, reply.Get("[id,task,sync]").Raw, again.Get("[id,task,sync]").Raw, "repeating %s", call)
		}
	}
	for _, word := range []string{"activity", "task", "sync"} {
		w.name(word, reply.Text(word))
	}
	return reply
}

func (w *world) name(word string, values ...string) {
	for _, value := range values {
		if value != "" {
			w.named[word] = append(w.named[word], value)
		}
	}
}

// newest mostly gives the last value that a word was given, and else the one before.
func (w *world) newest(word string) string {
	named := append([]string{nothingYet}, w.named[word]...)
	return named[max(0, len(named)-pick(w, 1, 1, 2))]
}

// stoppable is a test's clock that can also stand still.
type stoppable struct {
	*enginetest.Clock
	stopped atomic.Pointer[time.Time]
}

func (c *stoppable) freeze() { c.stopped.Store(new(c.Now())) }

func (c *stoppable) At(database time.Time) time.Time {
	if at := c.stopped.Load(); at != nil {
		return *at
	}
	return c.Clock.At(database)
}
