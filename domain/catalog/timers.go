package catalog

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
)

// timerEdit is a change to a trigger that sets timers, or that did so before.
type timerEdit struct {
	position  event.Position
	old, next *trigger.Trigger
}

func noteTimerEdit(c *Catalog, at event.Position, name string, old *trigger.Trigger) {
	if next := c.Triggers[name]; next != old && (old.HasTimers() || next.HasTimers()) {
		c.timerEdits = append(c.timerEdits, timerEdit{at, old, next})
	}
}

// TimerTasks returns the tasks that the changes after a position call for.
func TimerTasks(c *Catalog, after event.Position) (orders []task.Order) {
	first, _ := slices.BinarySearchFunc(c.timerEdits, after+1, func(e timerEdit, position event.Position) int { return cmp.Compare(e.position, position) })
	for _, edit := range c.timerEdits[first:] {
		orders = append(orders, task.AfterEdit(edit.old, edit.next)...)
	}
	return orders
}

// LastState returns a trigger as it is, or as it was when it was deleted. It returns nil for an unknown name.
func (c *Catalog) LastState(name string) *trigger.Trigger {
	return cmp.Or(c.Triggers[name], c.deleted[name])
}
