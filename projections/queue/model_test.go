package queue_test

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/registry"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/projections/queue"
)

var queues = []workflow.Queue{workflow.EngineQueue, workflow.WorkerQueue("a"), workflow.WorkerQueue("b")}

// steppedClock stands still until the test moves it, so that many runs are due at the same time.
type steppedClock struct{ seconds atomic.Int64 }

func (c *steppedClock) At(time.Time) time.Time { return time.Unix(1_800_000_000+c.seconds.Load(), 0) }

// history drives two nodes that share a workspace. Its model is a plain list of the unfinished runs.
type history struct {
	nodes     []*eventstore.Store
	clock     *steppedClock
	workspace event.WorkspaceID
	runs      []run.State // in the order in which they were opened
}

// The queue keeps new runs in memory, and only older runs in its table. Wherever the runs are, every reader must see
// what it would see if the table held them all.
func TestTheQueueReadsTheSameFromMemoryAndFromItsTable(t *testing.T) {
	h, url := &history{clock: &steppedClock{}}, pgtest.Database(t)
	for range 2 {
		store, err := eventstore.Open(t.Context(), eventstore.Config{
			URL: url, Decode: registry.Decode, Decisions: []eventstore.Projection{queue.Projection}, Clock: h.clock, Log: slog.New(slog.DiscardHandler),
		})
		require.NoError(t, err)
		t.Cleanup(store.Close)
		h.nodes = append(h.nodes, store)
	}

	rapid.Check(t, func(t *rapid.T) {
		h.workspace, h.runs = h.workspace+1, nil
		require.NoError(t, h.nodes[0].Create(t.Context(), h.workspace))
		t.Repeat(map[string]func(*rapid.T){
			"commit": h.commit, "commit again": h.commit, "roll back": h.rollBack, "flush": h.flush, "": h.read,
			"wait": func(t *rapid.T) { h.clock.seconds.Add(rapid.Int64Range(1, 3).Draw(t, "seconds")) },
		})
		h.flush(t)
		h.read(t)
	})
}

// change is one event, chosen before the transaction begins.
type change struct {
	Kind, Run, Queue, Seconds int
}

var changes = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) change {
	return change{
		rapid.IntRange(0, 6).Draw(t, "kind"), rapid.IntRange(0, 50).Draw(t, "run"),
		rapid.IntRange(0, len(queues)-1).Draw(t, "queue"), rapid.IntRange(0, 4).Draw(t, "seconds"),
	}
}), 1, 8)

// emit appends the change, and returns the model as the change leaves it.
func (c change) emit(tx *eventstore.Tx, runs []run.State) []run.State {
	to, later := queues[c.Queue], tx.Now.Add(time.Duration(c.Seconds)*time.Second)
	if c.Kind < 3 || len(runs) == 0 {
		opened := &run.Opened{Plan: run.Plan{Workflow: string(to)}, Admission: run.Admission{Queue: to, Until: later}}
		return append(runs, opened.State(tx.Emit(event.Pending{Data: opened})))
	}
	i := c.Run % len(runs)
	var progress run.Progress
	switch ref := runs[i].Ref(); c.Kind {
	case 3:
		progress = &run.StepStarted{Ref: ref, Attempt: runs[i].Attempt + 1, Until: later}
	case 4:
		progress = &run.StepFailed{Ref: ref, RetryAt: later}
	case 5:
		progress = &run.StepRouted{Ref: ref, Queue: to}
	default:
		tx.Emit(runs[i].Finish(run.Succeeded, "", run.Result{}))
		return slices.Delete(runs, i, i+1)
	}
	runs[i] = runs[i].Apply(progress, tx.Emit(event.Pending{Data: progress}))
	return runs
}

func (h *history) node(t *rapid.T) *eventstore.Store {
	return h.nodes[rapid.IntRange(0, 3).Draw(t, "node")/3] // mostly the first, so that its caches last
}

// write runs some changes in one transaction, reads the queue after each, and then returns outcome.
func (h *history) write(t *rapid.T, outcome error) (after []run.State) {
	chosen := changes.Draw(t, "changes")
	var want, got []view
	err := h.node(t).Append(h.workspace, eventstore.Command{Decide: func(tx *eventstore.Tx) error {
		after, want, got = slices.Clone(h.runs), nil, nil
		for _, c := range chosen {
			after = c.emit(tx, after)
			want, got = append(want, modelView(after, tx.Now)), append(got, queueView(tx.Session, after))
		}
		return outcome
	}})
	require.ErrorIs(t, err, outcome)
	require.Equal(t, want, got)
	return after
}

func (h *history) commit(t *rapid.T) { h.runs = h.write(t, nil) }

func (h *history) rollBack(t *rapid.T) { h.write(t, errors.New("refused")) }

func (h *history) flush(t *rapid.T) {
	_, err := h.node(t).FlushAbandoned(t.Context(), -time.Hour)
	require.NoError(t, err)
}

func (h *history) read(t *rapid.T) {
	require.NoError(t, h.node(t).Read(t.Context(), h.workspace, func(s *eventstore.Session) error {
		require.Equal(t, modelView(h.runs, s.Now), queueView(s, h.runs))
		return nil
	}))
}

// view is what the queue's readers answer at one moment.
type view struct {
	ByID, Oldest, Newest []run.State
	Due                  [][]run.State // by queue
	WakesInTime          bool          // NextDue is never later than a queue's first due run
	Count                queue.Unfinished
}

const pageSize = 3

func modelView(runs []run.State, now time.Time) view {
	v := view{ByID: inUTC(runs), Oldest: firstPage(runs), Newest: inUTC(runs[max(len(runs)-pageSize, 0):]), WakesInTime: true}
	for _, name := range queues {
		due := slices.DeleteFunc(slices.Clone(runs), func(r run.State) bool { return r.Queue != name || r.Due.After(now) })
		slices.SortStableFunc(due, func(a, b run.State) int { return a.Due.Compare(b.Due) })
		v.Due = append(v.Due, firstPage(due))
	}
	for _, r := range runs {
		if r.Started() {
			v.Count.Running++
		} else {
			v.Count.Queued++
		}
	}
	return v
}

func queueView(s *eventstore.Session, known []run.State) view {
	newest := queue.Newest(s, run.Owners{}, "", math.MaxInt64, pageSize)
	slices.SortFunc(newest, func(a, b run.State) int { return cmp.Compare(a.Run.Position(), b.Run.Position()) })
	v := view{
		Oldest: inUTC(queue.Oldest(s, 0, pageSize)), Newest: inUTC(newest[max(len(newest)-pageSize, 0):]),
		Count: queue.Count(s, run.Owners{}, 0), WakesInTime: true,
	}
	for _, name := range queues {
		v.Due = append(v.Due, inUTC(queue.Due(s, name, queue.Rewind, pageSize)))
	}
	for _, r := range known {
		if found, unfinished := queue.Get(s, r.Run); unfinished {
			v.ByID = append(v.ByID, inUTC([]run.State{found})...)
		}
		next := queue.NextDue(s, r.Queue, queue.Rewind)
		v.WakesInTime = v.WakesInTime && !next.IsZero() && !next.After(r.Due)
	}
	return v
}

func firstPage(runs []run.State) []run.State { return inUTC(runs[:min(len(runs), pageSize)]) }

// inUTC makes states comparable, as the table returns times in the local zone.
func inUTC(runs []run.State) (same []run.State) {
	for _, r := range runs {
		r.Due, r.Since, r.Limit = r.Due.UTC(), r.Since.UTC(), r.Limit.UTC()
		same = append(same, r)
	}
	return same
}
