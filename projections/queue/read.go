package queue

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
)

// Prefetch asks for a run to be loaded with the next read.
func Prefetch(s *eventstore.Session, run event.ID) {
	if run.Position() <= s.Flushed {
		runRows.In(s).Prefetch(run.Position())
	}
}

// PrefetchCounts asks for the rows that a change of an unfinished run will count in.
func PrefetchCounts(s *eventstore.Session, state *run.State) {
	if !state.Run.IsZero() && state.Run.Position() <= s.Flushed {
		prefetchCounts(s, state)
	}
}

// Get reads a run, if it is unfinished.
func Get(s *eventstore.Session, run event.ID) (run.State, bool) {
	var store runStore = runRows.In(s)
	if run.Position() > s.Flushed {
		store = bufferOf(s)
	}
	state, found := store.Get(run.Position())
	return state, found && state.Run == run
}

// Rewind is the scan cursor that comes before every run in a queue.
var Rewind = time.Unix(0, 0)

const due = `lane = $2 AND lane <> '' AND due >= $3 AND due <= $4 ORDER BY due, position LIMIT $5`

// Due reads up to limit runs of a queue that are due now, in order. It reads the table from the scan cursor on. No
// run is ever given a due time in the past, so a caller that knows of no run before the cursor can skip the dead
// index entries of finished runs.
func Due(s *eventstore.Session, queueName workflow.Queue, cursor time.Time, limit int) []run.State {
	runs, cursor := bufferOf(s).due(queueName, s.Now, limit), validCursor(s, cursor)
	if !nextFlushed(s, queueName, cursor).After(s.Now) {
		runs = append(where(s, due, queueName, cursor, s.Now, limit), runs...)
		slices.SortFunc(runs, func(a, b run.State) int { return dueEntryOf(&a).compare(dueEntryOf(&b)) })
	}
	return runs[:min(len(runs), limit)]
}

// Place is a run's place in the order of its queue. The zero value comes before every run.
type Place struct {
	Due time.Time
	Run event.Position
}

// PlaceOf returns a run's place in its queue.
func PlaceOf(state *run.State) Place { return Place{state.Due, state.Run.Position()} }

const (
	following = `lane = $2 AND lane <> '' AND (due, position) > ($3, $4) ORDER BY due, position LIMIT $5`
	trailing  = `lane = $2 AND lane <> '' ORDER BY due DESC, position DESC LIMIT $3`
)

// After reads up to limit runs of a queue that follow a place, in order, whether they are due or not.
func After(s *eventstore.Session, queueName workflow.Queue, place Place, limit int) []run.State {
	return firstAfter(inQueue(s, queueName, where(s, following, queueName, place.Due, place.Run, limit)), place, limit, "")
}

const timed = `lane = $2 AND lane <> '' AND (due, position) > ($3, $4) AND due < $5 AND $6 IN ('', trigger) ORDER BY due, position LIMIT $7`

// Timed is like After for the runs that have a deadline. It reads only those of one trigger, if that is named.
func Timed(s *eventstore.Session, queueName workflow.Queue, trigger string, place Place, limit int) []run.State {
	return firstAfter(inQueue(s, queueName, where(s, timed, queueName, place.Due, place.Run, run.NoDeadline, trigger, limit)), place, limit, trigger)
}

// firstAfter keeps up to limit of some sorted runs: those that follow a place, and belong to a trigger if that is named.
func firstAfter(runs []run.State, place Place, limit int, trigger string) []run.State {
	runs = slices.DeleteFunc(runs, func(state run.State) bool {
		return dueEntryOf(&state).compare(dueEntry{place.Due, place.Run}) <= 0 || cmp.Or(trigger, state.Trigger) != state.Trigger
	})
	return runs[:min(len(runs), limit)]
}

// Last reads the last runs of a queue, up to limit and in order, whether they are due or not.
func Last(s *eventstore.Session, queueName workflow.Queue, limit int) []run.State {
	runs := inQueue(s, queueName, where(s, trailing, queueName, limit))
	return runs[max(len(runs)-limit, 0):]
}

// inQueue adds a queue's buffered runs to some of its flushed runs, and sorts them all.
func inQueue(s *eventstore.Session, queueName workflow.Queue, runs []run.State) []run.State {
	for _, state := range bufferOf(s).runs {
		if state.Queue == queueName {
			runs = append(runs, *state)
		}
	}
	slices.SortFunc(runs, func(a, b run.State) int { return dueEntryOf(&a).compare(dueEntryOf(&b)) })
	return runs
}

// validCursor rewinds a scan cursor that lies in the future, which happens when the clock has gone back.
func validCursor(s *eventstore.Session, cursor time.Time) time.Time {
	if cursor.After(s.Now) {
		return Rewind
	}
	return cursor
}

// NextDue returns when a queue's first run is due, or zero if the queue is empty.
func NextDue(s *eventstore.Session, queueName workflow.Queue, cursor time.Time) time.Time {
	buffered, flushed := bufferOf(s).next(queueName, s.Now), nextFlushed(s, queueName, validCursor(s, cursor))
	if flushed.Before(cmp.Or(buffered, never)) {
		return flushed
	}
	return buffered
}

// Pending is a queue that is not empty.
type Pending struct {
	Workspace event.WorkspaceID
	Queue     workflow.Queue
	Due       time.Time
}

// firstQueues finds each workspace's first queue that the engine serves. "engine" sorts just before the hosts'
// queues, and ";" sorts just after ":".
const firstQueues = `
SELECT workspace, first.lane, first.due FROM onset.heads h, LATERAL (
    SELECT lane, due FROM onset.queue WHERE workspace = h.workspace AND lane < 'host;' AND lane <> '' ORDER BY lane, due LIMIT 1) first`

// laterQueues skips from queue to queue in the index. It covers one workspace, because Citus cannot run a recursive
// query over several.
const laterQueues = `
WITH RECURSIVE lanes AS (
    SELECT $2::text COLLATE "C" AS lane, NULL::timestamptz AS due
    UNION ALL
    SELECT next.lane, next.due FROM lanes, LATERAL (
        SELECT lane, due FROM onset.queue
        WHERE workspace = $1 AND lane > lanes.lane AND lane < 'host;' AND lane <> ''
        ORDER BY lane, due LIMIT 1) next
)
SELECT $1::integer, lane, due FROM lanes WHERE due IS NOT NULL`

// EngineQueues finds, in every workspace, the queues that Onset itself serves. It sees only flushed runs.
func EngineQueues(ctx context.Context, db *pgxpool.Pool) ([]Pending, error) {
	rows, _ := db.Query(ctx, firstQueues)
	queues, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Pending])
	if len(queues) == 0 {
		return nil, err
	}
	var batch pgx.Batch
	for _, first := range queues {
		batch.Queue(laterQueues, first.Workspace, first.Queue).Query(func(rows pgx.Rows) (err error) {
			queues, err = pgx.AppendRows(queues, rows, pgx.RowToStructByPos[Pending])
			return err
		})
	}
	err = db.SendBatch(ctx, &batch).Close()
	return queues, err
}

const firstTimed = `
SELECT workspace, first.due FROM onset.heads h, LATERAL (
    SELECT due FROM onset.queue WHERE workspace = h.workspace AND lane = $1 AND lane <> '' ORDER BY due LIMIT 1) first`

// FirstDue finds when the first flushed run of a queue is due, in each workspace that has any.
func FirstDue(ctx context.Context, db postgres.Querier, queueName workflow.Queue) ([]eventstore.Timer, error) {
	rows, _ := db.Query(ctx, firstTimed, queueName)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[eventstore.Timer])
}

var causedBy = table.ForEach("uuid", `SELECT record FROM onset.queue WHERE workspace = $1 AND `+ofRecord+` LIMIT 1`)

// Busy returns each of the given records that caused an unfinished run. The result may also include other records.
func Busy(s *eventstore.Session, records []event.Key) [][16]byte {
	busy := table.Collect(s, pgx.RowTo[[16]byte], causedBy, table.UUIDs(records))
	for _, state := range bufferOf(s).runs {
		busy = append(busy, state.Record)
	}
	return busy
}

// InWindows reads, in no order, the runs that represent a debounce window and may still hand the window to another
// run.
func InWindows(s *eventstore.Session) []run.State {
	runs := where(s, `entered > 0 AND attempt = 0`)
	for _, state := range bufferOf(s).runs {
		if state.Entered > 0 && state.Attempt == 0 {
			runs = append(runs, *state)
		}
	}
	return runs
}

const limited = `hold IN ('debounced', 'throttled', 'concurrency_limit') AND position > $2 ORDER BY position LIMIT $3`

// Limited reads, in order, up to limit runs that flow control holds and that were opened after a position.
func Limited(s *eventstore.Session, after event.Position, limit int) []run.State {
	return oldest(s, where(s, limited, after, limit), after, limit, func(state *run.State) bool { return run.IsGate(state.Hold) })
}

// Oldest reads, in order, up to limit runs that were opened after a position.
func Oldest(s *eventstore.Session, after event.Position, limit int) []run.State {
	return oldest(s, where(s, `position > $2 ORDER BY position LIMIT $3`, after, limit), after, limit, func(*run.State) bool { return true })
}

// oldest appends matching buffered runs to the runs from the table, up to limit. Buffered runs are always newer than
// flushed runs.
func oldest(s *eventstore.Session, runs []run.State, after event.Position, limit int, matches func(*run.State) bool) []run.State {
	if len(runs) == limit {
		return runs
	}
	var newer []event.Position
	buffered := bufferOf(s)
	for run, state := range buffered.runs {
		if run > after && matches(state) {
			newer = append(newer, run)
		}
	}
	slices.Sort(newer)
	for _, run := range newer[:min(len(newer), limit-len(runs))] {
		runs = append(runs, *buffered.runs[run])
	}
	return runs
}

// PrefetchErased asks for what IsErased will read.
func PrefetchErased(s *eventstore.Session, run event.ID) { erasedRuns.In(s).Prefetch(run.Position()) }

// IsErased reports whether a run was erased by its own id.
func IsErased(s *eventstore.Session, run event.ID) bool {
	_, erased := erasedRuns.In(s).Get(run.Position())
	return erased
}

func where(s *eventstore.Session, rest string, args ...any) []run.State {
	found := runRows.In(s).Where(rest, args...)
	runs := make([]run.State, len(found))
	for i, f := range found {
		runs[i] = f.Row
	}
	return runs
}

// Usage counts the workspace's runs against its quota.
func Usage(s *eventstore.Session) workspace.Usage {
	u, _ := usage.In(s).Get(runMeter)
	return u
}

// Then calls f once the prefetched runs are loaded.
func Then(s *eventstore.Session, f func()) { runRows.In(s).Then(f) }

// LastResumed returns the position at which a failed run was last resumed.
func LastResumed(s *eventstore.Session) event.Position {
	position, _ := resumptions.In(s).Get(runMeter)
	return position
}

const ofRecord = `record = wanted AND record <> '00000000-0000-0000-0000-000000000000'`

// OfRecords reads the unfinished runs that some records caused, oldest first. The keys must be sorted.
func OfRecords(s *eventstore.Session, records []event.Key) (runs []run.State) {
	for _, found := range runRows.In(s).WhereEach("uuid", ofRecord, table.UUIDs(records)) {
		runs = append(runs, found.Row)
	}
	for _, state := range bufferOf(s).runs {
		if _, wanted := slices.BinarySearchFunc(records, state.Record, func(a, b event.Key) int { return bytes.Compare(a[:], b[:]) }); wanted {
			runs = append(runs, *state)
		}
	}
	slices.SortFunc(runs, func(a, b run.State) int { return cmp.Compare(a.Run.Position(), b.Run.Position()) })
	return runs
}
