package background

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/erasurescope"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

// maxErasedPayloads bounds the payloads that one commit erases.
const maxErasedPayloads = 4000

// erase first stops whatever still uses the data, and then erases every payload that it can find. It is done when
// another search finds nothing.
//
// Each commit that erases payloads raises the epoch. So work that read the data earlier has either committed, and the
// next search finds it, or it is repeated without the data.
func erase(j *Job, order task.Erasure) error {
	if order.AtEnd {
		if ended, err := awaitEnd(j, order.Run); !ended || err != nil {
			return err
		}
	}
	if _, err := j.AwaitOutcomes(erasurescope.Views...); err != nil {
		return err
	}
	scope := &erasurescope.Trail{}
	if err := j.Read(func(s *eventstore.Session) error {
		if !isSuperseded(s, order) {
			scope = erasurescope.Follow(s, order)
		}
		return nil
	}); err != nil {
		return err
	}
	if j.Examined = int64(len(scope.Events)); order.DryRun {
		j.Affected = int64(len(scope.Payloads))
		return j.Done()
	}
	switch {
	case len(scope.Timers) > 0:
		return callOff(j, order.Record)
	case len(scope.Messages) > 0:
		return reduceMessages(j, scope.Messages)
	case len(scope.Unfinished)+len(scope.Gatherers)+len(scope.Waits) > 0:
		return stop(j, scope)
	case len(scope.Payloads) > 0:
		return erasePayloads(j, scope.Payloads, slices.DeleteFunc(scope.Failed, func(run event.ID) bool { return run == order.Run }))
	case !order.Record.IsZero():
		return wakeWatchers(j, order.Record)
	}
	return j.Done()
}

// wakeAtOnce bounds the watches that one commit looks at.
const wakeAtOnce = 2000

// wakeWatchers has the conditions tested again that read a record before its erasure, and then finishes the task. It comes last,
// so that the runs which held the record's data have been cancelled.
func wakeWatchers(j *Job, key event.Key) (err error) {
	for after := event.Position(0); err == nil && j.IsOpen(); {
		var last event.Position
		err = j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
			var runs []event.ID
			watches := waits.Watching(tx.Session, []event.Key{key}, after, wakeAtOnce)
			for _, watch := range watches {
				if last = watch.Since; watch.Run && watch.Since < j.ID.Position() {
					runs = append(runs, watch.Wait)
				}
			}
			if runops.WakeRuns(tx, runs); len(watches) == wakeAtOnce && last < j.ID.Position() {
				return j.Advance(j.Progress, tx.Now), nil
			}
			return j.Finish(task.IsDone, j.Progress, ""), nil
		})
		after = last
	}
	return err
}

// awaitEnd marks the run as erased once the run has ended. Until then it checks at growing intervals.
func awaitEnd(j *Job, runID event.ID) (ended bool, _ error) {
	if err := j.Read(func(s *eventstore.Session) error {
		ended = queue.IsErased(s, runID)
		return nil
	}); ended || err != nil {
		return ended, err
	}
	return false, j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		if _, unfinished := queue.Get(tx.Session, runID); unfinished {
			return j.Advance(j.Progress, tx.Now.Add(min(max(tx.Now.Sub(j.ID.Time()), time.Second), 10*time.Minute))), nil
		}
		runops.MarkErased(tx, runID)
		return j.Advance(j.Progress, tx.Now), nil
	})
}

// callOff removes a record's timers.
func callOff(j *Job, key event.Key) error {
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		for _, t := range timerstate.Of(tx.Session, key) {
			runops.CallOff(tx, t, reason.DataErased)
		}
		return j.Advance(j.Progress, tx.Now), nil
	})
}

// reduceMessages takes the record out of the messages that are set aside, so that the other records' items outlast the erasure.
func reduceMessages(j *Job, messages []event.Position) (err error) {
	for err == nil && len(messages) > 0 {
		var left []event.Position
		err = j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
			for left = messages; len(left) > 0 && (len(left) == len(messages) || !tx.IsSlow()); left = left[1:] {
				e := tx.Event(left[0])
				if next, current := connectionstate.MessageIn(tx.Session, e); current {
					tx.Emit(next.Revise(connection.KeptIn(e), recordstate.ErasedAmong(tx.Session, next.Copies)))
				}
			}
			return j.Advance(j.Progress, tx.Now), nil
		})
		messages = left
	}
	return err
}

// stop ends the runs and waits that use the data, a page at a time. Nothing is erased yet, so a firing that is
// evaluated again can still be compared with its earlier runs.
func stop(j *Job, scope *erasurescope.Trail) error {
	for runs, gatherers, waiting := scope.Unfinished, scope.Gatherers, scope.Waits; len(runs)+len(gatherers)+len(waiting) > 0; {
		var runsLeft, gatherersLeft []event.ID
		var waitingLeft [][16]byte
		if err := j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
			eraser := runops.NewEraser(tx, scope.Includes)
			runsLeft, gatherersLeft, waitingLeft = eraser.Stop(runs), gatherers, waiting
			for ; len(gatherersLeft) > 0 && (len(gatherersLeft) == len(gatherers) || !tx.IsSlow()); gatherersLeft = gatherersLeft[1:] {
				eraser.Regather(gatherersLeft[0])
			}
			for ; len(waitingLeft) > 0 && !tx.IsFull(); waitingLeft = waitingLeft[1:] {
				if wait, found := waits.Get(tx.Session, waitingLeft[0]); found {
					tx.Emit(wait.End(tx.Event(wait.Last).Data.(*trigger.ActivityDecided), reason.DataErased))
				}
			}
			progress := j.Progress
			progress.Cancelled = withCancelled(j, eraser.Lost)
			return j.Advance(progress, tx.Now), nil
		}); err != nil {
			return err
		}
		runs, gatherers, waiting = runsLeft, gatherersLeft, waitingLeft
	}
	return nil
}

// withCancelled returns the cancelled runs of the task's progress with more runs added, up to task.MaxListed.
func withCancelled(j *Job, runs []event.ID) []event.ID {
	all := slices.Clone(j.Cancelled)
	for i := 0; i < len(runs) && len(all) < task.MaxListed; i++ {
		if !slices.Contains(all, runs[i]) {
			all = append(all, runs[i])
		}
	}
	return all
}

func erasePayloads(j *Job, payloads []erasurescope.Payload, failed []event.ID) error {
	for done := 0; done < len(payloads); {
		page := make([]event.Position, min(len(payloads)-done, maxErasedPayloads))
		for i := range page {
			page[i] = payloads[done+i].Position
		}
		if err := j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
			page = page[:tx.Erasable(page)]
			tx.ErasePayloads(j.ID, page)
			progress := j.After(int64(done+len(page)), 0, int64(len(payloads)), 0, len(page))
			progress.Cancelled = withCancelled(j, failed)
			return j.Advance(progress, tx.Now), nil
		}); err != nil {
			return err
		}
		done += len(page)
	}
	return nil
}

// isSuperseded reports whether a later erasure of the record has finished, and the record has been readmitted. This
// task must not erase the data that was written since.
func isSuperseded(s *eventstore.Session, order task.Erasure) bool {
	return !order.DryRun && !order.Record.IsZero() && recordstate.Get(s, order.Record).State != record.Tombstone
}
