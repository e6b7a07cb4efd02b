package property_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/openid"
	"github.com/onset-engine/onset/handlers/openid/openidtest"
	"github.com/onset-engine/onset/handlers/runner"
)

// playScenes gives the sample the types of events that random commands give seldom or never. The scenes write their
// records to connections that those commands do not use.
func playScenes(t *testing.T, w *world) {
	w.Publish("note")
	signOn(t, w)
	followADatabase(t, w)
	pollAList(t, w)
	setMessagesAside(w)
	indexAndStamp(w)
	renameATrigger(w)
	cancelADebouncedFiring(w)
	wakeMoreThanFitInACommit(w)
	waitAtSteps(w)
	repairAnOutage(t, w)
	jumpBack(w)
	countAndPrune(w)
}

// onStudio saves an activity trigger on a type of the connection studio. members are more JSON members of its definition.
func onStudio(w *world, recordType, name, workflow string, members ...string) {
	members = append(members, fmt.Sprintf(`"kind":"activity","connection":"studio","type":%q,"workflow":%q`, recordType, workflow))
	w.OK("PUT /v1/triggers/"+name, "{"+strings.Join(members, ",")+"}")
}

// start starts a workflow by hand, waits for the engine, and returns the run's id.
func start(w *world, workflow, input string) string {
	defer w.WaitIdle()
	return w.OK("POST /v1/workflows/"+workflow+"/run", `{"input":`+input+`}`).Text("id")
}

func holds(w *world, eventType string) bool {
	return !slices.Contains(unusedTypes(w.Engine), eventType)
}

// requireEvents waits for the engine, and requires the log to hold some types.
func requireEvents(w *world, eventTypes ...string) {
	w.WaitIdle()
	for _, unused := range unusedTypes(w.Engine) {
		require.NotContains(w.T, eventTypes, unused, "the scene did not give this type")
	}
}

// passUntil lets time go by, in the steps in which incidents are checked, until a condition holds.
func passUntil(w *world, what string, happened func() bool) {
	for steps := 0; !happened(); steps++ {
		require.Less(w.T, steps, 60, "waited in vain until %s", what)
		w.After(5 * time.Second)
	}
}

// signOn links two members to an identity provider, and unlinks one. The node then goes on without the provider.
func signOn(t *testing.T, w *world) {
	provider, without := openidtest.New(t), w.Config
	var err error
	w.Config.SignIn.Provider, err = openid.New(provider.Config())
	require.NoError(w.T, err)
	w.Config.PublicURL = "" // The provider must send the browser back to the node's own port.
	w.Restart()
	provider.AllowRedirect(w.URL + auth.SSOCallbackPath)
	w.OK("PATCH /v1/workspace", `{"sso_groups":{"ops":"viewer"}}`)
	for _, name := range []string{"ana", "ben"} {
		provider.Put(openidtest.Person(name, "ops"))
		visitor := browsertest.NewVisitor(w.Engine)
		reply := visitor.Page(provider.LogIn(visitor.BeginSSO("workspace=default"), name).RequestURI())
		require.Equal(w.T, http.StatusSeeOther, reply.Status, reply.Body)
	}
	w.OK("PATCH /v1/members/"+w.Get("/v1/members").Text("items.0.id"), `{"sso":false}`)
	w.Config = without
	w.Restart()
	requireEvents(w, "member.linked", "member.unlinked")
}

func awaitStatus(w *world, name, status string) {
	w.Eventually("the connection "+name+" is "+status, func() bool { return w.Get("/v1/connections/"+name).Text("status") == status })
}

// followADatabase loses a replication slot, so that the table is read again as a paged transaction. It then deletes the
// connection, because a node reaches for the source of a PostgreSQL connection even while the connection is paused.
func followADatabase(t *testing.T, w *world) {
	source, err := pgtest.StartSource(t.Context(), pgtest.Dir(t), "fsync=off")
	require.NoError(w.T, err)
	defer func() { require.NoError(w.T, source.Stop()) }()
	sourceURL := source.URLFor("onset", "postgres")
	conn, err := pgx.Connect(t.Context(), sourceURL)
	require.NoError(w.T, err)
	defer conn.Close(t.Context())
	execute := func(statements string) {
		_, err := conn.Exec(t.Context(), statements)
		require.NoError(w.T, err)
	}

	execute(`CREATE TABLE entry (id int PRIMARY KEY, status text); INSERT INTO entry SELECT generate_series(1, 5), 'open'`)
	w.OK("PUT /v1/secrets/ledger", `{"value":"`+sourceURL+`"}`)
	w.OK("PUT /v1/triggers/entries", `{"workflow":"note","kind":"activity","connection":"ledger","type":"entry"}`)
	w.OK("PUT /v1/connections/ledger", `{"kind":"postgres","url":"{{ secret('ledger') }}","tables":[{"table":"entry"}]}`)
	awaitStatus(w, "ledger", "streaming")
	execute(`UPDATE entry SET status = 'booked' WHERE id <= 2`)
	w.Eventually("the change is stored", func() bool { return w.Get("/v1/records/ledger/entry/1").Text("data.status") == "booked" })

	w.OK("POST /v1/connections/ledger/pause", "")
	w.Eventually("the slot is free", func() bool {
		return enginetest.Database{T: w.T, URL: sourceURL}.Text(`SELECT bool_or(active)::text FROM pg_replication_slots`) == "false"
	})
	execute(`SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots`)
	execute(`UPDATE entry SET status = 'paid' WHERE id = 1; DELETE FROM entry WHERE id = 5`)
	w.OK("POST /v1/connections/ledger/resume", "")
	w.Eventually("the table is read again", func() bool { return holds(w, "transaction.committed") })
	awaitStatus(w, "ledger", "streaming")

	w.OK("DELETE /v1/connections/ledger", "")
	w.Eventually("the claim is released", func() bool { return holds(w, "connection.released") })
	w.OK("DELETE /v1/secrets/ledger", "")
	requireEvents(w, "connection.claimed", "connection.gap", "transaction.opened")
}

// newFlaky starts a receiver that answers with a list of one item while it is up. It is down at first.
func newFlaky(t *testing.T) (_ *enginetest.Receiver, up *atomic.Bool) {
	up = new(atomic.Bool)
	return enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, `[{"id":1}]`)
	}), up
}

// pollAList has a connection fail and recover. It leaves the connection paused, so that no node reads the list again.
func pollAList(t *testing.T, w *world) {
	list, up := newFlaky(t)
	w.OK("PUT /v1/connections/stock", `{"kind":"json_api","url":"`+list.URL+`","interval":"1h","map":{"each":"body","type":"'item'"}}`)
	awaitStatus(w, "stock", "failing")
	up.Store(true)
	w.OK("POST /v1/connections/stock/resync", "")
	awaitStatus(w, "stock", "streaming")

	// A reader measures its lag in real time, and must be minutes behind. So the scene appends these events itself.
	for _, behind := range []bool{true, false} {
		require.NoError(w.T, w.Node.Store.Append(event.DefaultWorkspace, eventstore.Command{Actor: connections.Actor("stock"), Decide: func(tx *eventstore.Tx) error {
			tx.Emit(event.Pending{Data: &connection.Lagged{Ref: connection.Ref{Connection: "stock"}, Behind: behind}})
			return nil
		}}))
	}
	w.OK("POST /v1/connections/stock/pause", "")
	requireEvents(w, "connection.failed", "connection.recovered")
}

// setMessagesAside settles one message by a retry, discards another, and erases a record of a third.
func setMessagesAside(w *world) {
	mapFrom := func(data string) {
		w.OK("PUT /v1/connections/till", `{"kind":"webhook","map":{"type":"'receipt'","data":"`+data+`"}}`)
	}
	mapFrom("body.sale")
	callWebhook(w, `{"id":1,"receipt":{"total":1}}`)
	callWebhook(w, `{"id":2}`)
	mapFrom("body.receipt")
	w.OK("POST /v1/connections/till/set-aside/retry", "")
	w.OK("POST /v1/connections/till/set-aside/discard", "")
	w.OK("PUT /v1/connections/till", `{"kind":"webhook","map":{"each":"body","type":"'receipt'","data":"item.receipt"}}`)
	callWebhook(w, `[{"id":3},{"id":4},{"id":1,"receipt":{"total":1}}]`)
	w.Await(w.OK("POST /v1/records/till/receipt/3/erase", ""))
	requireEvents(w, "connection.token_renewed", "message.set_aside", "message.revised", "message.unchanged", "message.settled")
}

func callWebhook(w *world, body string) {
	renewed := w.OK("POST /v1/connections/till/renew-token", "")
	w.With(renewed.Text("token")).OK("POST "+strings.TrimPrefix(renewed.Text("url"), w.Config.PublicURL), body)
}

const guestEmail = "ana@example.com"

// indexAndStamp indexes a stored record, and writes the record twice without changing its data.
func indexAndStamp(w *world) {
	const guest = `{"email":"` + guestEmail + `"}`
	w.OK("PUT /v1/records/studio/guest/1?version=1", guest)
	w.OK("PUT /v1/record-types/studio/guest", `{"fields":{"email":{"indexed":true}}}`)
	w.WaitIdle()
	w.OK("PUT /v1/records/studio/guest/1?version=2", guest)
	w.Publish("confirm", `{"id":"write","kind":"record","connection":"studio","type":"guest","record_id":"1","merge":`+guest+`}`)
	start(w, "confirm", "1")
	requireEvents(w, "record.reindexed", "index.built", "record.stamped", "run.wrote")
}

func renameATrigger(w *world) {
	const hook = `"workflow":"note","kind":"api"`
	token := w.OK("PUT /v1/triggers/doorbell", "{"+hook+"}").Text("token")
	w.With(token).OK("POST /hooks/1/doorbell?door=front", `{}`)
	w.OK("POST /v1/apply", `{"triggers":{"bell":{`+hook+`,"renamed_from":"doorbell"}}}`)
	requireEvents(w, "call.described", "trigger.renamed")
}

func cancelADebouncedFiring(w *world) {
	onStudio(w, "order", "orders", "note", `"on":["created"]`, `"cancel_if":"record.shipped"`, `"debounce":{"period":"1m","mode":"all"}`)
	w.Batch("studio/order", `{"id":1,"shipped":false}`, `{"id":2,"shipped":false}`)
	w.WaitIdle()
	w.Put("studio/order/1", `{"shipped":true}`)
	w.WaitIdle()
	w.After(time.Minute)
	requireEvents(w, "firings.cancelled", "firing.dropped")
}

// wakeMoreThanFitInACommit has a few activities watch many records each, which takes far fewer events than many activities would.
func wakeMoreThanFitInACommit(w *world) {
	const kits, parts = 42, 50
	onStudio(w, "kit", "kits", "note", fmt.Sprintf(`"requeue_if":"lists.range(%d).all(id, lookup('studio/part', id) == null)"`, parts))
	w.Numbered("studio/kit", kits)
	w.WaitIdle()
	w.Numbered("studio/part", parts)
	w.Complete(w.Claim("note")...)
	requireEvents(w, "waits.waking")
}

// waitAtSteps takes one run through each kind of step that waits.
func waitAtSteps(w *world) {
	w.Publish("nap", `{"id":"nap","kind":"sleep","for":"2h"}`)
	w.Publish("await", `{"id":"guest","kind":"wait","until":"lookup('studio/guest', input) != null","timeout":"1d"}`)
	w.Publish("ask", `{"id":"ask","kind":"approval","message":"Refund {{ input }}?","timeout":"1d"}`)
	start(w, "nap", "1")
	start(w, "await", `"late"`)
	w.Put("studio/guest/late", `{}`)
	w.OK("POST /v1/runs/"+start(w, "ask", "1")+"/approve", `{"comment":"It is fine."}`)
	requireEvents(w, "step.waiting", "step.woken")
}

// repairAnOutage retries and freezes the runs that wait for a receiver, until the receiver recovers.
func repairAnOutage(t *testing.T, w *world) {
	receiver, up := newFlaky(t)
	w.Publish("deliver", receiver.Step())
	var last string
	for range 6 {
		last = start(w, "deliver", "1")
	}
	isOpen := func() bool { return slices.Contains(w.Get("/v1/incidents").Texts("items.#.kind"), "receiver_failing") }
	passUntil(w, "the outage is an incident", isOpen)
	w.OK("POST /v1/runs/"+last+"/retry", "")
	w.OK("POST /v1/workflows/deliver/pause", `{"freeze":true}`)
	w.After(time.Minute)
	up.Store(true)
	w.OK("POST /v1/workflows/deliver/resume", "")
	passUntil(w, "the incident is resolved", func() bool { return !isOpen() })
	requireEvents(w, "step.deferred", "run.retried", "run.frozen", "run.thawed", "incident.resolved")
}

// jumpBack lets a schedule tick and a run fall asleep while the clock is ahead.
func jumpBack(w *world) {
	w.OK("PUT /v1/triggers/hourly", `{"workflow":"note","kind":"schedule","cron":"0 * * * *"}`)
	w.After(3 * time.Hour)
	start(w, "nap", "2")
	w.After(-3 * time.Hour)
	requireEvents(w, "clock.jumped", "run.retimed", "schedule.rewound")
	w.OK("DELETE /v1/triggers/hourly", "")
}

// countAndPrune fires a count and a timer. It then waits until a counter and a throttle are pruned, and a deleted record expires.
func countAndPrune(w *world) {
	onStudio(w, "visit", "second-visit", "note", `"count":{"at_least":2,"within":"1d"}`)
	onStudio(w, "visit", "long-visit", "note", `"when":{"conditions":[{"field":"id","op":"is","value":1}],"for":"1h"}`)
	onStudio(w, "visit", "throttled", "note", `"throttle":{"limit":5,"period":"1h"}`)
	w.Numbered("studio/visit", 3)
	w.OK("PUT /v1/record-types/studio/quote", `{"version_field":"revision","retention":"1d"}`)
	w.Put("studio/quote/1", `{"revision":1,"total":2}`)
	w.OK("DELETE /v1/records/studio/quote/1", "")
	w.WaitIdle()
	w.After(2 * time.Hour)
	w.Complete(w.Claim("note")...)

	w.After(run.MaxThrottlePeriod + times.Day)
	w.Await(w.OK("POST /v1/workspace/retention", ""))
	requireEvents(w, "activity.counted", "count.reached", "activity.scheduled", "counters.pruned", "gates.pruned", "record.trimmed")
}

// returnALease has a receiver stall while one more step is leased than can be sent.
func returnALease(t *testing.T, w *world) {
	receiver, release := enginetest.NewStallingReceiver(t, runner.PerHost)
	w.Publish("stall", receiver.Step())
	w.OK("PUT /v1/triggers/stall", `{"workflow":"stall","kind":"activity","connection":"shop","type":"stall"}`)
	w.Numbered("shop/stall", 2*runner.PerHost+1)
	w.Eventually("a lease is returned", func() bool { return holds(w, "step.returned") })
	release()
	w.WaitIdle()
}
