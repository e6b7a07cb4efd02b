package catalog

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
)

// PeriodicTasks returns the latest slot of the sweep and of retention. A sweep has work only if an
// enabled trigger existed at its slot. Retention runs a few times within the shortest retention
// period.
func PeriodicTasks(c *Catalog, now time.Time) []task.Periodic {
	slot := c.Settings.Sweep.Slot(now)
	tasks := []task.Periodic{{Slot: slot, Next: slot.Add(times.Day)}}
	for _, t := range c.index.watching {
		if c.Settings.Sweep.Enabled && t.Enabled && t.CreatedAt.Before(slot) {
			tasks[0].Order = task.NewSweep(c.Settings.Sweep, now)
			break
		}
	}
	if retention := c.Retention(); retention.Shortest() > 0 {
		every := min(max(retention.Shortest()/4, time.Minute), times.Day)
		tasks = append(tasks, task.Periodic{Order: retention, Slot: now.Truncate(every), Next: now.Truncate(every).Add(every)})
	}
	return tasks
}

// Histories returns the history of each enabled trigger that watches activities. It leaves a trigger
// whose workflow is paused to a later sweep, because a skip would be final.
func Histories(c *Catalog) (histories []task.History) {
	for _, t := range c.index.watching {
		if !t.Enabled || c.Workflows[t.Workflow] == nil || c.Workflows[t.Workflow].Paused {
			continue
		}
		if w, err := t.Watcher(); err == nil && w.Timers.Date == nil {
			histories = append(histories, task.NewHistory(w, *c.Workflows[t.Workflow], c.sweeps))
		}
	}
	slices.SortFunc(histories, func(a, b task.History) int { return trigger.ByName(a.Trigger, b.Trigger) })
	return histories
}
