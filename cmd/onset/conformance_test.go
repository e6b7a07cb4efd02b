package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/extratest"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

// The conformance suite holds the workers of all three clients to one behaviour. The programs that it drives, and
// the commands that they understand, are in http/client/conformance.

func TestTheGoClientConforms(t *testing.T) {
	conform(t, filepath.Join(binaries, "conformance"))
}

func TestExtra_TheTypeScriptClientConforms(t *testing.T) {
	conform(t, "node", filepath.Join(extratest.Clients(t), "worker.mjs"))
}

func TestExtra_ThePythonClientConforms(t *testing.T) {
	dir := extratest.Clients(t)
	conform(t, filepath.Join(dir, "bin/python"), filepath.Join(dir, "worker.py"))
}

var conformance = map[string]func(*testing.T, *workerTrial){
	"values_pass_through_unchanged":                valuesPassThroughUnchanged,
	"a_bad_step_fails_alone":                       aBadStepFailsAlone,
	"a_failure_can_be_final_or_ask_for_a_delay":    aFailureCanBeFinalOrAsksForADelay,
	"a_step_that_expired_twice_runs_alone":         aStepThatExpiredTwiceRunsAlone,
	"a_timeout_cancels_the_handler":                aTimeoutCancelsTheHandler,
	"a_new_attempt_cancels_the_one_before":         aNewAttemptCancelsTheOneBefore,
	"concurrency_is_a_limit":                       concurrencyIsALimit,
	"heartbeats_keep_a_lease":                      heartbeatsKeepALease,
	"a_cancelled_run_frees_its_slot":               aCancelledRunFreesItsSlot,
	"a_stop_lets_steps_finish":                     aStopLetsStepsFinish,
	"a_stop_takes_the_steps_of_a_claim_under_way":  aStopTakesTheStepsOfAClaimUnderWay,
	"a_stop_hands_back_what_outlasts_the_grace":    aStopHandsBackWhatOutlastsTheGrace,
	"writes_keep_their_ids_and_belong_to_the_run":  writesKeepTheirIDsAndBelongToTheRun,
	"a_write_whose_answer_is_lost_happens_once":    aWriteWhoseAnswerIsLostHappensOnce,
	"a_chosen_idempotency_key_is_sent":             aChosenIdempotencyKeyIsSent,
	"a_worker_outlives_errors_of_the_server":       aWorkerOutlivesErrorsOfTheServer,
	"a_refused_claim_ends_the_worker_with_a_cause": aRefusedClaimEndsTheWorkerWithACause,
}

func conform(t *testing.T, command ...string) {
	t.Parallel()
	shared := newSite(t).serve()
	for name, check := range conformance {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := *shared
			s.t = t
			w := &workerTrial{site: &s, command: command, queue: name, gate: filepath.Join(t.TempDir(), "gate"),
				concurrency: 1, lease: time.Hour, grace: time.Hour}
			w.defineStep("")
			check(t, w)
		})
	}
}

// A workerTrial is one check of one client, with a workflow and a queue of its own.
type workerTrial struct {
	*site
	command      []string
	queue, gate  string
	concurrency  int
	lease, grace time.Duration
}

// defineStep publishes the trial's workflow, whose step has the given settings.
func (w *workerTrial) defineStep(settings string) {
	w.apply("workflows: {" + w.queue + ": {steps: [{id: work, kind: worker, " + settings + "}]}}")
}

func (w *workerTrial) startWorker() *process {
	settings := strings.Fields(fmt.Sprintln(w.queue, w.concurrency, w.lease.Milliseconds(), w.grace.Milliseconds()))
	worker := w.launch(w.command[0], slices.Concat(w.command[1:], settings)...)
	w.t.Cleanup(func() { worker.signal(syscall.SIGKILL) })
	return worker
}

// order starts a run, and returns its id.
func (w *workerTrial) order(format string, values ...any) string {
	run, err := w.api.RunWorkflow(w.t.Context(), w.queue, fmt.Appendf(nil, format, values...))
	require.NoError(w.t, err)
	return run.ID
}

func (w *workerTrial) orderHold() string { return w.order(`{"do":"hold","gate":%q}`, w.gate) }

func (w *workerTrial) openGate() { require.NoError(w.t, os.WriteFile(w.gate, nil, 0o600)) }

func (w *workerTrial) read(id string) client.Run {
	run, err := w.api.Run(w.t.Context(), id)
	require.NoError(w.t, err)
	return run
}

// ended waits for a run, and requires that it had one attempt and has the given status.
func (w *workerTrial) ended(id, status string) (run client.Run) {
	w.t.Helper()
	eventually(w.t, "the run to end", func() bool {
		run = w.read(id)
		return !run.IsOpen()
	})
	require.Equal(w.t, status, run.Status, run.Message)
	require.Len(w.t, run.Steps[0].Attempts, 1)
	return run
}

// spoil lets a function see and change each answer on its way to the worker. It passes the function how many
// answers the same method and path have had, including this one.
func (w *workerTrial) spoil(change func(answer *http.Response, call string, nth int)) {
	var mu sync.Mutex
	counts := map[string]int{}
	w.shell = w.behind(func(answer *http.Response) error {
		call := answer.Request.Method + " " + answer.Request.URL.Path
		mu.Lock()
		counts[call]++
		nth := counts[call]
		mu.Unlock()
		change(answer, call, nth)
		return nil
	})
}

// awkwardValue has integers that a float64 would round, and names that could confuse a JavaScript object.
const awkwardValue = `{"ids":[9007199254740993,-9223372036854775808,18446744073709551615,9007199254740991],` +
	`"text":"9007199254740993 \u0000 \"é\" 😀","price":0.1,"__proto__":{"a":null},"toJSON":"no","constructor":[]}`

func requireSameJSON(t *testing.T, want string, got client.JSON) {
	t.Helper()
	require.True(t, data.Same(data.Parse(client.JSON(want)), data.Parse(got)), "want %s\n got %s", want, got)
}

func valuesPassThroughUnchanged(t *testing.T, w *workerTrial) {
	echo, empty := w.order(`{"do":"echo","value":%s}`, awkwardValue), w.order(`{}`)
	w.startWorker()

	run := w.ended(echo, "succeeded")
	requireSameJSON(t, fmt.Sprintf(`{"value":%s,"delivery":%q,"attempt":1}`, awkwardValue, run.Steps[0].Attempts[0].Delivery), run.Output)
	require.Contains(t, []string{"", "null"}, string(w.ended(empty, "succeeded").Output))
}

func aBadStepFailsAlone(t *testing.T, w *workerTrial) {
	good := []string{w.order(`{}`)}
	causes := map[string]string{
		w.order(`{"do":"fail","value":"no such client"}`):                 "no such client",
		w.order(`{"do":"fail","value":%q}`, strings.Repeat("😀", 9000)):    "😀😀😀",
		w.order(`{"do":"fail","value":"x%s"}`, strings.Repeat("😀", 9000)): "x😀😀",
		w.order(`{"do":"crash"}`):                                         "not an",
		w.order(`{"do":"unencodable"}`):                                   "JSON",
		w.order(`{"do":"large","value":%d}`, data.MaxSize):                "limit of 1 MiB",
	}
	good = append(good, w.order(`{"do":"large","value":100000}`), w.order(`{}`))
	w.concurrency = 16
	w.startWorker()

	for id, cause := range causes {
		require.Contains(t, w.ended(id, "failed").Message, cause)
	}
	for _, id := range append(good, w.order(`{}`)) {
		w.ended(id, "succeeded")
	}
}

func aFailureCanBeFinalOrAsksForADelay(t *testing.T, w *workerTrial) {
	w.defineStep("retry: {}")
	final, later := w.order(`{"do":"final"}`), w.order(`{"do":"later","value":3600}`)
	past, tooLate := w.order(`{"do":"later","value":-5}`), w.order(`{"do":"later","value":99999999}`)
	w.concurrency = 4
	worker := w.startWorker()

	require.Regexp(t, "^(charging: )?no such card$", w.ended(final, "failed").Message)
	require.Equal(t, "retries_exhausted", w.ended(tooLate, "failed").Reason)
	require.InDelta(t, 3600, w.firstDelay(later).Seconds(), 1)
	require.InDelta(t, 1, w.firstDelay(past).Seconds(), 0.5)
	require.NotRegexp(t, `Traceback|\n +at `, worker.output(), "a failure that the handler means has no stack trace")
}

// firstDelay waits for a run's first attempt to fail, and returns how long after it the second is due.
func (s *site) firstDelay(id string) time.Duration {
	var first client.Attempt
	eventually(s.t, "an attempt to fail", func() bool {
		run, err := s.api.Run(s.t.Context(), id)
		require.NoError(s.t, err)
		if attempts := run.Steps[0].Attempts; len(attempts) > 0 {
			first = attempts[0]
		}
		return first.Status == "failed"
	})
	require.Contains(s.t, first.Error, "too many requests")
	return first.RetryAt.Sub(first.FinishedAt)
}

func aStepThatExpiredTwiceRunsAlone(t *testing.T, w *workerTrial) {
	suspectGate := w.gate + "-suspect"
	suspect := w.order(`{"do":"hold","gate":%q}`, suspectGate)
	var held []client.Step
	for _, lease := range []time.Duration{10 * time.Millisecond, time.Hour} {
		var err error
		held, err = w.api.Claim(t.Context(), client.Claim{Queue: w.queue, Wait: patience, Lease: lease})
		require.NoError(t, err)
		require.Len(t, held, 1)
	}
	earlier := w.orderHold()
	w.concurrency = 4
	worker := w.startWorker()
	worker.await("started " + earlier)
	_, err := w.api.Extend(t.Context(), []client.Lease{held[0].Lease}, 10*time.Millisecond)
	require.NoError(t, err)
	time.Sleep(20 * time.Millisecond)
	later := w.order(`{}`)

	time.Sleep(400 * time.Millisecond) // A worker that hid its step from the server would have got the suspect by now.
	require.Len(t, w.read(suspect).Steps[0].Attempts, 2)
	w.openGate()
	worker.await("started " + suspect)
	require.Equal(t, "succeeded", w.read(earlier).Status)

	time.Sleep(200 * time.Millisecond) // A worker that ignored the mark would claim again by now.
	require.Equal(t, "queued", w.read(later).Status)
	require.NoError(t, os.WriteFile(suspectGate, nil, 0o600))
	w.ended(later, "succeeded")
	require.Equal(t, "succeeded", w.read(suspect).Status)
}

func aTimeoutCancelsTheHandler(t *testing.T, w *workerTrial) {
	w.defineStep("timeout: 300ms")
	id := w.orderHold()
	w.lease = time.Second
	w.startWorker().await("cancelled " + id)

	require.Equal(t, "timed_out", w.ended(id, "failed").Steps[0].Attempts[0].Status)
}

// The lease is an hour long, so no heartbeat tells the worker of the timeout.
func aNewAttemptCancelsTheOneBefore(t *testing.T, w *workerTrial) {
	w.defineStep("timeout: 300ms, retry: {max_attempts: 2, max_backoff: 10ms}")
	id := w.orderHold()
	w.concurrency = 2
	w.startWorker().await("cancelled " + id)

	require.Len(t, w.read(id).Steps[0].Attempts, 2)
}

func concurrencyIsALimit(t *testing.T, w *workerTrial) {
	var runs []string
	for range 7 {
		runs = append(runs, w.orderHold())
	}
	w.concurrency = 3
	w.startWorker().await(`(started \S+\n){3}`)

	time.Sleep(100 * time.Millisecond) // A worker that ignored the limit would claim again by now.
	require.Len(t, slices.DeleteFunc(slices.Clone(runs), func(id string) bool { return w.read(id).Status == "queued" }), 3)
	w.openGate()
	for _, id := range runs {
		w.ended(id, "succeeded")
	}
}

func heartbeatsKeepALease(t *testing.T, w *workerTrial) {
	id := w.orderHold()
	w.lease = 2 * time.Second
	w.startWorker().await("started")

	stolen, err := w.api.Claim(t.Context(), client.Claim{Queue: w.queue, Wait: w.lease * 3 / 2})
	require.NoError(t, err)
	require.Empty(t, stolen)
	w.openGate()
	w.ended(id, "succeeded")
}

func aCancelledRunFreesItsSlot(t *testing.T, w *workerTrial) {
	id := w.orderHold()
	w.lease = 2 * time.Second
	worker := w.startWorker()
	worker.await("started")

	_, err := w.api.CancelRun(t.Context(), id)
	require.NoError(t, err)
	worker.await("cancelled " + id)
	w.ended(w.order(`{}`), "succeeded")
}

func aStopLetsStepsFinish(t *testing.T, w *workerTrial) {
	begun, waiting := w.orderHold(), w.order(`{}`)
	worker := w.startWorker()
	worker.await("started")

	require.NoError(t, worker.cmd.Process.Signal(syscall.SIGINT))
	time.Sleep(300 * time.Millisecond) // The worker cannot say when it has seen the signal.
	w.openGate()

	require.Zero(t, worker.wait(), worker.output())
	require.Equal(t, "succeeded", w.read(begun).Status)
	require.Equal(t, "queued", w.read(waiting).Status)
}

func aStopTakesTheStepsOfAClaimUnderWay(t *testing.T, w *workerTrial) {
	id, started := w.order(`{}`), make(chan *process, 1)
	w.spoil(func(_ *http.Response, call string, nth int) {
		if call == "POST /v1/runs/claim" && nth == 1 {
			_ = (<-started).cmd.Process.Signal(syscall.SIGTERM)
			time.Sleep(100 * time.Millisecond)
		}
	})
	worker := w.startWorker()
	started <- worker

	require.Zero(t, worker.wait(), worker.output())
	require.Equal(t, "succeeded", w.read(id).Status)
}

func aStopHandsBackWhatOutlastsTheGrace(t *testing.T, w *workerTrial) {
	id := w.orderHold()
	w.grace = 10 * time.Millisecond
	worker := w.startWorker()
	worker.await("started")

	require.Zero(t, worker.signal(syscall.SIGTERM), worker.output())
	require.Contains(t, worker.output(), "cancelled "+id)
	steps, err := w.api.Claim(t.Context(), client.Claim{Queue: w.queue, Wait: patience})
	require.NoError(t, err)
	require.Len(t, steps, 1)
}

// written is the output of the command "write".
func written(value string) string {
	return `{"changes":["created","updated","deleted"],"data":{"value":` + value + `,"patched":true},"missing":"unknown_record","created":1}`
}

// activities returns the activities of the record that the command "write" changed, newest first.
func (w *workerTrial) activities(id string) []client.Entry {
	entries, err := client.Collect(w.api.Timeline(w.t.Context(), client.Ref("shop", w.queue, id)), 0)
	require.NoError(w.t, err)
	return entries
}

func writesKeepTheirIDsAndBelongToTheRun(t *testing.T, w *workerTrial) {
	runs := map[string]string{"9223372036854775807": w.order(`{"do":"write","id":9223372036854775807,"value":%s}`, awkwardValue)}
	for _, id := range []string{"..", ".", "a/b?c=d#e", "100% é+😀", "%2F"} {
		runs[id] = w.order(`{"do":"write","id":%s,"value":%s}`, strconv.Quote(id), awkwardValue)
	}
	w.concurrency = len(runs)
	w.startWorker()

	for id, run := range runs {
		requireSameJSON(t, written(awkwardValue), w.ended(run, "succeeded").Output)
		activities := w.activities(id)
		require.Len(t, activities, 4, id)
		for _, activity := range activities {
			require.Equal(t, run, activity.Run)
			require.Equal(t, activity.Change == "deleted", activity.Silent)
		}
	}
}

func aWriteWhoseAnswerIsLostHappensOnce(t *testing.T, w *workerTrial) {
	trace := client.Trace{Parent: "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", State: "shop=1"}
	run, err := w.api.RunWorkflow(client.WithTrace(t.Context(), trace), w.queue, client.JSON(`{"do":"write","id":1,"value":2}`))
	require.NoError(t, err)
	var headers sync.Map
	w.spoil(func(answer *http.Response, call string, nth int) {
		switch {
		case call == "POST /v1/runs/claim":
		case nth == 1:
			panic(http.ErrAbortHandler)
		case nth == 2:
			answer.StatusCode = http.StatusServiceUnavailable
		default:
			headers.Store(call, answer.Request.Header)
		}
	})
	w.startWorker()

	requireSameJSON(t, written("2"), w.ended(run.ID, "succeeded").Output)
	require.Len(t, w.activities("1"), 4)
	header, _ := headers.Load("POST /v1/records/shop/" + w.queue)
	require.Contains(t, header.(http.Header).Get("traceparent"), "4bf92f3577b34da6a3ce929d0e0e4736")
	require.Equal(t, trace.State, header.(http.Header).Get("tracestate"))
}

func aChosenIdempotencyKeyIsSent(t *testing.T, w *workerTrial) {
	key := "clé 😀"
	_, err := w.api.Put(client.WithIdempotencyKey(t.Context(), key), client.Ref("shop", w.queue, "other"), client.JSON(`{}`))
	require.NoError(t, err)
	id := w.order(`{"do":"write","id":1,"value":2,"key":%q}`, key)
	w.startWorker()

	require.Contains(t, w.ended(id, "failed").Message, "Idempotency-Key")
}

func aWorkerOutlivesErrorsOfTheServer(_ *testing.T, w *workerTrial) {
	id := w.order(`{}`)
	w.spoil(func(answer *http.Response, call string, nth int) {
		if call == "POST /v1/runs/complete" && nth == 1 || call == "POST /v1/runs/claim" && nth == 2 {
			answer.StatusCode = http.StatusInternalServerError
		}
	})
	worker := w.startWorker()
	w.ended(id, "succeeded")
	worker.await("could not report results")

	w.order(`{}`) // The answer that leases this step is spoiled.
	worker.await("could not claim")
	w.ended(w.order(`{}`), "succeeded")
}

func aRefusedClaimEndsTheWorkerWithACause(t *testing.T, w *workerTrial) {
	w.shell = w.with("ONSET_API_KEY=wrong")
	_, refusal := clientOf(t, w.url, "wrong").Claim(t.Context(), client.Claim{Queue: w.queue})
	worker := w.startWorker()

	require.NotZero(t, worker.wait())
	require.Contains(t, worker.output(), refusal.Error())
}
