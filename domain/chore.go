package domain

import "time"

// Chore is a task that goes by the calendar.
type Chore struct {
	Order      Order // nil if there is nothing to do for this slot
	Slot, Next time.Time
}

// Chores gives the latest slot of each. A sweep is only for a slot at which
// there were triggers, and retention comes round a few times in its shortest period.
func (c *Catalog) Chores(now time.Time) []Chore {
	slot := c.Settings.Sweep.Slot(now)
	chores := []Chore{{Slot: slot, Next: slot.Add(Day)}}
	for _, t := range c.index.watching {
		if c.Settings.Sweep.Enabled && t.Enabled && t.CreatedAt.Before(slot) {
			chores[0].Order = c.Settings.Sweep.Order(now)
			break
		}
	}
	if retention := c.Retention(); retention.Shortest() > 0 {
		every := min(max(retention.Shortest()/4, time.Minute), Day)
		chores = append(chores, Chore{retention, now.Truncate(every), now.Truncate(every).Add(every)})
	}
	return chores
}

// Queue begins the chore's task.
func (c Chore) Queue() Draft {
	d := QueueTask(c.Order)
	d.Fact.(*TaskQueued).Slot = c.Slot
	return d
}
