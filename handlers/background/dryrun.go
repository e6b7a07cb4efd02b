package background

import (
	"cmp"
	"slices"
	"sync"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
)

// DryRun is the state of a dry run whose counts depend on its earlier pages, through the keys that those would have used. The
// state is too large for the log, so it lives in memory. A node that lacks it starts again from the beginning, and stores no
// progress until it has caught up.
type DryRun struct {
	runops.Rehearsal
	Progress task.Progress
	counts   evaluator.Counts

	catalogs *configuration.Cache // its own, because an evaluation would keep a shared catalog locked for long
	pending  []evaluator.Request  // the part of the current page that has not been evaluated
}

// Rehearse takes one step of a dry run. The function page moves the dry run on, and reports whether it has reached the end.
func (j *Job) Rehearse(page func(*eventstore.Session, *catalog.Catalog, *DryRun) (done bool, _ error)) error {
	key := taskKey{j.Workspace, j.ID.Position()}
	kept, found := j.dryRuns.LoadAndDelete(key) // a page that fails may leave the state half changed
	if !found {
		kept = &DryRun{catalogs: configuration.NewCache()}
	}
	d, done := kept.(*DryRun), false
	if err := j.Read(func(s *eventstore.Session) (err error) {
		d.catalogs.Latest(s, func(c *catalog.Catalog) { done, err = page(s, c, d) })
		return cmp.Or(err, d.Check(), d.counts.Check())
	}); err != nil {
		return err
	}
	if j.dryRuns.Store(key, d); done {
		j.Progress = d.Progress
		return j.Done()
	} else if len(d.pending) > 0 || d.Progress.Cursor <= j.Cursor {
		return nil
	}
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) { return j.Advance(d.Progress, tx.Now), nil })
}

// forgetEnded drops the state of each dry run that is not among the open tasks.
func forgetEnded(dryRuns *sync.Map, open []poller.Due[taskKey]) {
	for key := range dryRuns.Range {
		if !slices.ContainsFunc(open, func(due poller.Due[taskKey]) bool { return due.Key == key }) {
			dryRuns.Delete(key)
		}
	}
}
