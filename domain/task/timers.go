package task

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/trigger"
)

// Arming sets a date trigger's timers for the records that were stored before the trigger was made, edited or enabled.
type Arming struct {
	Trigger string    `json:"trigger"`
	Rule    event.Key `json:"rule"` // the task ends if the trigger no longer has this rule
	From    time.Time `json:"from"` // dates that were due before this time have passed
}

func (Arming) TaskKind() string { return "arm" }

// Rescheduling moves or calls off the timers that a trigger set before it was edited or deleted.
type Rescheduling struct {
	Trigger string    `json:"trigger"`
	Rule    event.Key `json:"rule"` // the rule that set the timers
}

func (Rescheduling) TaskKind() string { return "reschedule" }

// AfterEdit returns the tasks that bring a trigger's timers in line with a new state of the trigger. Old is nil for a new
// trigger, and next is nil for a deleted one.
func AfterEdit(old, next *trigger.Trigger) (orders []Order) {
	was, wasTimed := old.Timed()
	is, isTimed := next.Timed()
	if wasTimed && was.Timers.ID != is.Timers.ID {
		orders = append(orders, Rescheduling{old.Name, was.Timers.ID})
	}
	if isTimed && is.Timers.Date != nil && next.Enabled && (was.Timers.ID != is.Timers.ID || !old.Enabled) {
		orders = append(orders, Arming{next.Name, is.Timers.ID, next.UpdatedAt})
	}
	return orders
}
