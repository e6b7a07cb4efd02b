package background

import (
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/sources"
)

// These are the limits on one commit of a workspace's deletion or erasure.
const (
	maxRunsPerCommit    = 1000
	maxEventsPerCommit  = 2000
	maxBytesPerCommit   = 4 << 20
	maxSecretsPerCommit = 5000
)

// An erasure waits for subscriptions to be ended at their providers, because ending them needs the accounts' settings
// and credentials. After unsubscribeWithin, the erasure abandons the subscriptions.
const (
	unsubscribeWithin = time.Hour
	unsubscribeCheck  = time.Second
)

// CancelRuns cancels a page of the unfinished runs that were opened before a position, and reports whether more may be
// left. It cancels the newest first, so that a cancellation never frees a slot for a held run.
func CancelRuns(tx *eventstore.Tx, before event.Position) (cancelled int, more bool) {
	unfinished := queue.Newest(tx.Session, run.Owners{}, "", before, maxRunsPerCommit)
	ids := make([]event.ID, len(unfinished))
	for i := range ids {
		ids[i] = unfinished[i].Run
	}
	runops.Prefetch(tx.Session, ids)
	for i, id := range ids {
		if runops.Cancel(tx, id, reason.WorkflowIsDeleted); tx.IsFull() {
			return i + 1, true
		}
	}
	return len(ids), len(ids) == maxRunsPerCommit
}

func finishDeletion(j *Job, _ task.WorkspaceDeletion) error {
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		cancelled, more := CancelRuns(tx, j.ID.Position())
		progress := j.After(0, 0, 0, cancelled, cancelled)
		if more {
			return j.Advance(progress, tx.Now), nil
		}
		return j.Finish(task.IsDone, progress, ""), nil
	})
}

// eraseWorkspace erases the log's payloads in one pass. It first waits for everything that could still read or append a
// payload: the evaluator's backlog, the runs and the subscriptions.
func eraseWorkspace(j *Job, _ task.WorkspaceErasure) error {
	if j.Cursor == 0 {
		if _, err := j.AwaitOutcomes(); err != nil {
			return err
		}
	}
	var page []event.Event
	var through event.Position
	if err := j.Read(func(s *eventstore.Session) error {
		through = min(j.Cursor+maxEventsPerCommit, s.Position)
		if through > j.Cursor {
			through = s.Fitting(j.Cursor, through, maxBytesPerCommit)
		}
		page = s.Select(eventstore.HasPayload, j.Cursor, through)
		return nil
	}); err != nil {
		return err
	}
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		cat := configuration.Current(tx.Session)
		end, deleted := cat.DeletedThrough(tx.Position), cat.IsDeleted()
		if cancelled, _ := CancelRuns(tx, end+1); cancelled > 0 {
			return j.Advance(j.Progress, tx.Now), nil
		} else if pause := awaitSubscriptions(tx, j.ID, end); pause > 0 {
			return j.Advance(j.Progress, tx.Now.Add(pause)), nil
		}
		page = slices.DeleteFunc(page, func(e event.Event) bool { return e.Position > end })
		progress := j.After(min(through, end), 0, end, len(page), len(page))
		if len(page) > 0 {
			erasePage(tx, j.ID, page)
		} else if isLast := !hasPayloadsAfter(tx, through, end); isLast && (!deleted || !deleteSecrets(tx)) {
			return j.Finish(task.IsDone, progress, ""), nil
		}
		return j.Advance(progress, tx.Now), nil
	})
}

// hasPayloadsAfter reports whether a range of the log may hold payloads. It reads one page at most, and returns true
// for a longer range.
func hasPayloadsAfter(tx *eventstore.Tx, after, end event.Position) bool {
	if end-after > maxEventsPerCommit {
		return true
	}
	return slices.ContainsFunc(tx.Range(after, max(after, end)), func(e event.Event) bool { return e.Size > 0 })
}

// awaitSubscriptions returns how long to wait for the sources and the claims that were opened up to a position, or zero if none is
// left. The pauses grow, because each pause costs an event.
func awaitSubscriptions(tx *eventstore.Tx, task event.ID, through event.Position) (pause time.Duration) {
	waited := tx.Now.Sub(task.Time())
	for _, s := range sources.All(tx.Session) {
		if s.Opened > through {
			continue
		} else if waited < unsubscribeWithin {
			return max(unsubscribeCheck, waited/4)
		}
		tx.Emit(s.Close("the workspace was erased before its provider answered"))
		pause = unsubscribeCheck
	}
	for _, left := range connectionstate.All(tx.Session) {
		if !left.Ending || left.Changed > through {
			continue
		} else if waited < unsubscribeWithin {
			return max(unsubscribeCheck, waited/4)
		}
		tx.Emit(left.Release(true))
		pause = unsubscribeCheck
	}
	return pause
}

// erasePage erases the payloads of some events. It also marks as erased each record whose current data it removes, so
// that no table points at a missing payload.
func erasePage(tx *eventstore.Tx, task event.ID, page []event.Event) {
	positions := make([]event.Position, len(page))
	for i, e := range page {
		if f, ok := e.Data.(*record.Changed); ok {
			recordstate.Prefetch(tx.Session, f.Record)
		}
		positions[i] = e.Position
	}
	for _, e := range page {
		f, ok := e.Data.(*record.Changed)
		if !ok {
			continue
		}
		if rec := recordstate.Get(tx.Session, f.Record); rec.State == record.Live && rec.Position == e.Position {
			tx.Emit(event.Pending{Data: &record.Erased{Connection: f.Connection, RecordType: f.RecordType, ChainLink: rec.Next(f.Record)}})
		}
	}
	tx.ErasePayloads(task, positions)
}

const (
	selectSecrets = `SELECT kind, name FROM onset.secrets WHERE workspace = $1 LIMIT $2`
	deleteOfKind  = `DELETE FROM onset.secrets WHERE workspace = $1 AND kind = $2 AND name = ANY($3)`
)

// deleteSecrets removes a page of the workspace's secrets of every kind, and reports whether it found any.
func deleteSecrets(tx *eventstore.Tx) (found bool) {
	type secret struct{ Kind, Name string }
	byKind := map[string][]string{}
	for _, s := range table.Collect(tx.Session, pgx.RowToStructByPos[secret], selectSecrets, maxSecretsPerCommit) {
		byKind[s.Kind] = append(byKind[s.Kind], s.Name)
	}
	for kind, names := range byKind {
		tx.Exec(deleteOfKind, tx.Workspace, kind, names)
	}
	return len(byKind) > 0
}
