package background

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/reruns"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/timeline"
)

// runsAtOnce bounds the runs that one step of a cancel, a retry or a rerun takes.
const runsAtOnce = 500

// KeepText stores the text that a task looks for in the runs' inputs.
func KeepText(tx *eventstore.Tx, v *vault.Vault, taskID event.ID, text string) {
	v.Put(tx, vault.TaskText, taskID.String(), text)
}

// ForgetText deletes that text if the task has ended.
func ForgetText(tx *eventstore.Tx, t task.Task) {
	if !t.IsOpen() && slices.Contains([]string{task.CancelOrder{}.TaskKind(), task.RetryOrder{}.TaskKind(), task.RerunOrder{}.TaskKind()}, t.Kind) {
		vault.Delete(tx, vault.TaskText, t.ID.String())
	}
}

// overRuns is a task that acts on each matching run that was opened before the task.
type overRuns struct {
	order       task.RunsOrder
	statuses    []run.Status
	newestFirst bool
	// prepare is called under the head lock. It asks for what act will read, and may refuse the step.
	prepare func(tx *eventstore.Tx, refs []runview.Ref, seen event.Position) error
	// act handles one run and counts it. It reports whether it has changed the run, or in a dry run would have.
	act func(*eventstore.Tx, runview.Ref, *run.Tally) (affected bool)
}

func (o overRuns) step(j *Job) error {
	seen, err := j.AwaitOutcomes(runview.Projection.Name(), timeline.Projection.Name())
	if err != nil {
		return err
	}
	var found runview.Found
	var whole queue.Span
	if err := j.Read(func(s *eventstore.Session) (err error) {
		text, kept := "", true
		if o.order.HasText {
			text, kept = j.Vault.Get(s, vault.TaskText, j.ID.String())
		}
		if !kept {
			return record.ErrErased.Because("the text that the task looks for has been erased")
		}
		f := runview.FilterOf(o.order.RunFilter, o.order.Record, text)
		f.Among, f.NoTests, whole = o.statuses, true, queue.Span{After: s.Before(o.order.From), Before: j.ID.Position(), NewestFirst: o.newestFirst}
		rest := whole
		if j.Cursor != 0 {
			rest = whole.Rest(j.Cursor)
		}
		found, err = runview.In(s).Search(f, rest, runsAtOnce)
		return err
	}); err != nil {
		return err
	}
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		if err := o.prepare(tx, found.Refs, seen); err != nil {
			return event.Pending{}, err
		}
		progress := o.actOn(tx, j.Progress, found, whole)
		if progress.Cursor == 0 {
			return j.Finish(task.IsDone, progress, ""), nil
		}
		return j.Advance(progress, tx.Now), nil
	})
}

// actOn handles as many of the runs as fit in the commit. The cursor of its result is zero if no run is left.
func (o overRuns) actOn(tx *eventstore.Tx, progress task.Progress, found runview.Found, whole queue.Span) task.Progress {
	examined, affected, cursor := 0, 0, found.Through
	for _, ref := range found.Refs {
		if examined++; o.act(tx, ref, &progress.Tally) {
			affected++
		}
		if examined%64 == 0 && tx.IsSlow() && examined < len(found.Refs) {
			cursor = ref.Position
			break
		}
	}
	if whole.NewestFirst {
		return progress.After(cursor, whole.Before, whole.After, examined, affected)
	}
	return progress.After(cursor, whole.After, whole.Before, examined, affected)
}

// cancel takes the newest runs first, so that a cancellation never lets a run start that is about to be cancelled.
func cancel(j *Job, order task.CancelOrder) error {
	return overRuns{
		order: order.RunsOrder, statuses: order.Statuses(), newestFirst: true,
		prepare: func(tx *eventstore.Tx, refs []runview.Ref, _ event.Position) error {
			ids := make([]event.ID, len(refs))
			for i, ref := range refs {
				ids[i] = ref.Run
			}
			runops.Prefetch(tx.Session, ids)
			return nil
		},
		act: func(tx *eventstore.Tx, ref runview.Ref, tally *run.Tally) bool {
			if !order.DryRun && !runops.CancelFor(tx, j.ID, ref.Run, cmp.Or(order.For, reason.CancelledByUser)) {
				tally.Add(run.OutcomeSkipped, reason.AlreadyFinished)
				return false
			}
			tally.Outcomes.Cancelled++
			return true
		},
	}.step(j)
}

// prefetchFinished asks for the events and the reruns of the finished runs, and for the states of the others.
func prefetchFinished(tx *eventstore.Tx, refs []runview.Ref) {
	var unfinished []event.ID
	for _, ref := range refs {
		if !ref.IsFinished() {
			unfinished = append(unfinished, ref.Run)
			continue
		}
		reruns.Prefetch(tx.Session, ref.Position)
		tx.PrefetchEvent(ref.Position)
		tx.PrefetchEvent(ref.Last)
	}
	runops.Prefetch(tx.Session, unfinished)
	for _, ref := range refs {
		if !ref.IsFinished() {
			state, _ := queue.Get(tx.Session, ref.Run)
			tx.PrefetchEvent(state.Plan)
		} else if opened, ok := tx.Event(ref.Position).Data.(*run.Opened); ok {
			tx.PrefetchEvent(opened.Cause.Activity.Position())
		}
	}
}

// unlessResumed starts a step over if another task has resumed a run that the view did not show yet.
func unlessResumed(tx *eventstore.Tx, refs []runview.Ref, seen event.Position) error {
	if queue.LastResumed(tx.Session) > seen {
		return eventstore.ErrOutdated
	}
	prefetchFinished(tx, refs)
	return nil
}

// retry takes the oldest runs first. It leaves out a run that has failed since the task began, and unless the order names a
// status, an unfinished run that is not stuck.
func retry(j *Job, order task.RetryOrder) error {
	op := runops.Retry{Published: order.IsPublished(), DryRun: order.DryRun, Task: j.ID}
	return overRuns{order: order.RunsOrder, statuses: order.Statuses(), prepare: unlessResumed, act: func(tx *eventstore.Tx, ref runview.Ref, tally *run.Tally) bool {
		var why reason.Code
		switch {
		case !ref.IsFinished():
			why = op.Stuck(tx, ref.Run)
		case ref.Last > j.ID.Position() && !slices.Contains(order.Statuses(), run.Running):
			return false
		default:
			why = op.Failed(tx, ref)
		}
		if why == "" {
			tally.Runs++
			tally.Add(run.OutcomeExecuted, "")
		} else if why != reason.NotStuck || order.Status != "" {
			tally.Add(run.OutcomeSkipped, why)
		}
		return why == ""
	}}.step(j)
}

// rerun takes the oldest runs first.
func rerun(j *Job, order task.RerunOrder) error {
	return overRuns{order: order.RunsOrder, statuses: order.Statuses(), prepare: unlessResumed, act: func(tx *eventstore.Tx, ref runview.Ref, tally *run.Tally) bool {
		f, why := rerunOf(tx, ref)
		f.Plan.Cause.Task = j.ID
		c, rehearsal := configuration.Current(tx.Session), &runops.Rehearsal{}
		if order.DryRun {
			rehearsal.Runs = int(tally.Runs)
		}
		if why = cmp.Or(why, rehearsal.Refusal(tx.Session, c, f)); why != "" {
			tally.Add(run.OutcomeSkipped, why)
			return false
		}
		if order.DryRun {
			tally.AddOpened(rehearsal.Fire(tx.Session, c, f)[0])
		} else {
			tally.AddOpened(runops.Opened(tx, runops.Fire(tx, f))[0])
		}
		if end, ok := tx.Event(ref.Last).Data.(*run.Finished); ok && (end.Attempt > 0 || end.Done != 0 || end.Status == run.Succeeded || end.Reason == reason.Debounced) {
			tally.Repeats++
		}
		return true
	}}.step(j)
}

// rerunOf returns the firing that reruns a finished run, or why there is none.
func rerunOf(tx *eventstore.Tx, ref runview.Ref) (f runops.Firing, why reason.Code) {
	opening, holder := tx.Event(ref.Position), tx.Event(ref.Position)
	if end, ok := tx.Event(ref.Last).Data.(*run.Finished); ok && end.Input != 0 {
		holder = tx.Event(end.Input)
	}
	first := run.PlanIn(opening)
	input := run.InputOf(holder, tx.Event(first.Cause.Activity.Position()))
	plan, err := first.Again(opening.ID(), input, runview.ReasonIn(tx.Event(ref.Last)))
	if _, wasRerun := reruns.Latest(tx.Session, ref.Position); wasRerun {
		return f, reason.AlreadyRerun
	} else if err != nil || ref.Erased {
		return f, reason.DataErased
	}
	f = runops.Firing{Runs: []run.Planned{{Input: input}}, Copies: []event.Key{event.Key(opening.ID())}}
	f.Plan, f.Skip = configuration.Current(tx.Session).Start(plan)
	return f, ""
}
