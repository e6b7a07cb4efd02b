package analysis

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

// An ActivityGroup shows only an activity's latest outcomes, and only the first runs of each outcome.
const (
	shownOutcomes = 60
	shownRuns     = 5
)

// ActivityGroup is an activity with its outcomes, however much later they came.
type ActivityGroup struct {
	timeline.Entry
	Outcomes   []GroupedOutcome // oldest first
	Omitted    int              // how many earlier outcomes are left out
	Unselected []string         // the enabled triggers on the record's type that stored nothing for the activity
}

// GroupedOutcome is a trigger's timeline entry, with the current state of its runs or its wait.
type GroupedOutcome struct {
	timeline.Entry
	RunStatuses []RunStatus
	RetryAt     time.Time // set while the entry's activity is still waiting
	IsArmed     bool      // the timer that the entry set is still to fire
	IsLast      bool      // this is the trigger's last entry for the activity
}

// RunStatus is a run's status.
type RunStatus struct {
	ID          event.ID
	Workflow    string
	Status      run.Status
	CancelledBy event.ID // the activity that made cancel_if true
}

// TimelineByActivity is a record's timeline arranged by activity, newest first.
func TimelineByActivity(c *call.Call, ref data.Reference, q paging.Query) (paging.List[ActivityGroup], error) {
	if err := ref.Check(); err != nil {
		return paging.List[ActivityGroup]{}, err
	}
	return call.Query(c, func(s *eventstore.Session) (paging.List[ActivityGroup], error) {
		reader := groupReader{s, runview.In(s), watchingTriggers(c, s, ref.RecordType)}
		positions := timeline.Activities(s, record.KeyOf(c.Hasher(), ref), q.Before, q.Fetch())
		return paging.Fill(s, q, positions, paging.Itself, func(chunk []event.Position) (groups []ActivityGroup, _ int) {
			entries, size := timeline.EntriesAt(s, chunk)
			for _, activity := range entries {
				groups = append(groups, reader.group(activity))
			}
			return groups, size
		}), nil
	}, timeline.Projection.Name(), runview.Projection.Name())
}

func watchingTriggers(c *call.Call, s *eventstore.Session, of data.RecordType) (names []string) {
	c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
		if watchers := cat.Watchers(of); watchers != nil {
			for _, w := range watchers.All {
				names = append(names, w.Name)
			}
		}
	})
	return names
}

type groupReader struct {
	s        *eventstore.Session
	runs     *runview.Index
	watching []string
}

func (r groupReader) group(activity timeline.Entry) ActivityGroup {
	decisions := timeline.Decisions(r.s, activity.Position-1, activity.Position, "")
	latest := timeline.LatestOf(decisions)[activity.Position]
	group := ActivityGroup{Entry: activity, Omitted: max(0, len(decisions)-shownOutcomes)}
	group.Unselected = slices.DeleteFunc(slices.Clone(r.watching), func(name string) bool { return latest[name].At != 0 })
	var positions []event.Position
	for _, d := range decisions[group.Omitted:] {
		positions = append(positions, d.Position)
	}
	entries, _ := timeline.EntriesAt(r.s, positions)
	for _, entry := range entries {
		outcome := GroupedOutcome{Entry: entry, RunStatuses: r.statuses(entry.Runs), IsLast: latest[entry.Trigger].At == entry.Position}
		if outcome.IsLast && entry.Status == run.OutcomeRequeued {
			wait, _ := waits.Get(r.s, trigger.WaitKey(entry.Activity, entry.Trigger))
			outcome.RetryAt = wait.RetryAt
		} else if outcome.IsLast && entry.Status == run.OutcomeScheduled {
			current, _ := timerstate.Get(r.s, activity.Record, entry.Trigger)
			outcome.IsArmed = current.Anchor == entry.Activity
		}
		group.Outcomes = append(group.Outcomes, outcome)
	}
	return group
}

func (r groupReader) statuses(ids []event.ID) (statuses []RunStatus) {
	var positions []event.Position
	for _, id := range ids[:min(len(ids), shownRuns)] {
		positions = append(positions, id.Position())
	}
	for i, ref := range r.runs.Find(r.s.Events(positions)...) {
		status := RunStatus{ID: ids[i], Workflow: ref.Workflow, Status: ref.ShownStatus()}
		if status.Status == run.Cancelled {
			if f, ended := r.s.Event(ref.Last).Data.(*run.Finished); ended {
				status.CancelledBy = f.By
			}
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// Lineage returns the chain of runs that led to a run, oldest first. Each run in the chain was rerun as the next run,
// started it in a bulk step, or wrote the record that fired it.
func Lineage(c *call.Call, id event.ID) ([]runview.Run, error) {
	return call.Query(c, func(s *eventstore.Session) (earlier []runview.Run, _ error) {
		r, err := runs.Read(c, s, id)
		if err != nil {
			return nil, err
		}
		for range run.MaxChain {
			if r, _ = runs.Read(c, s, parentOf(s, r)); r.ID.IsZero() {
				break // the run has no parent, or the member may not see the parent
			}
			earlier = append(earlier, r)
		}
		slices.Reverse(earlier)
		return earlier, nil
	}, runview.Projection.Name())
}

func parentOf(s *eventstore.Session, r runview.Run) event.ID {
	if a, ok := record.ActivityOf(s.Event(r.Cause.Activity.Position())); ok && a.By != nil && r.Cause.Run.IsZero() {
		return a.By.Run
	}
	return r.Cause.Run
}
