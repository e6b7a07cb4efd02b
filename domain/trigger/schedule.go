package trigger

import (
	"encoding/binary"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/times"
)

// Slots calls next repeatedly to list the slots strictly after a time, up to the count most.
func Slots(next func(time.Time) time.Time, after time.Time, most int) []time.Time {
	slots := []time.Time{}
	for len(slots) < most {
		if after = next(after); after.IsZero() {
			break
		}
		slots = append(slots, after)
	}
	return slots
}

// Upcoming is a schedule's next slot, and when its tick is due. It is zero if
// the schedule has ended.
type Upcoming struct {
	Slot time.Time `json:"slot,omitzero"`
	Due  time.Time `json:"due,omitzero"`
}

func (t *ScheduleKind) upcoming(trigger string, after time.Time) Upcoming {
	slot := t.Next(after)
	return Upcoming{slot, t.due(trigger, slot)}
}

// due returns when the tick for a slot is due. The jitter is a hash of the name and the slot, so every
// node computes the same time.
func (t *ScheduleKind) due(trigger string, slot time.Time) time.Time {
	if t.Jitter == 0 || slot.IsZero() {
		return slot
	}
	key := event.PlainKey(trigger, slot.UTC().Format(time.RFC3339))
	return slot.Add(time.Duration(binary.BigEndian.Uint64(key[:]) % uint64(t.Jitter)).Truncate(time.Microsecond))
}

// Schedule is a schedule trigger, ready to tick: for the workspace, or for one setup.
type Schedule struct {
	*Trigger
	*ScheduleKind
	Member string
	flow   *run.FlowRule
}

// Schedule returns the trigger as a Schedule, or a refusal for another kind.
func (t *Trigger) Schedule() (Schedule, error) {
	own, flow, err := as[*ScheduleKind](t, "has no schedule")
	return Schedule{Trigger: t, ScheduleKind: own, flow: flow}, err
}

// For returns the schedule with a setup's own time of day and time zone.
func (s Schedule) For(setup *Setup) Schedule {
	own := *s.ScheduleKind
	if at, err := time.Parse("15:04", setup.Time); err == nil {
		own.slots = own.slots.At(at.Hour(), at.Minute())
	}
	if zone, err := times.LoadZone(setup.Timezone); err == nil {
		own.slots = own.slots.In(zone)
	}
	s.ScheduleKind, s.Member = &own, setup.Member
	return s
}

// Zone returns the schedule's time zone, which a member's setup may have changed.
func (s Schedule) Zone() *time.Location { return s.slots.Zone() }

// Cursor names the schedule's cursor.
func (s Schedule) Cursor() string { return source.CursorOf(s.Name, s.Member) }

// Timing says how a configuration change affects schedule cursors. A cursor that is not restarted
// keeps a slot that is already due. A setup's cursor is stopped only when it next becomes due.
type Timing struct {
	Timed   bool      `json:"timed,omitzero"` // the trigger's own cursor keeps running
	Restart []Restart `json:"restart,omitempty"`
}

// Restart is a cursor that starts afresh, and its next slot.
type Restart struct {
	Cursor string `json:"cursor"`
	Upcoming
}

// Restart starts the schedule's cursor at the first slot after now.
func (s Schedule) Restart(now time.Time) Restart {
	return Restart{s.Cursor(), s.upcoming(s.Cursor(), now)}
}

// Rescheduling is event data that may start or stop the cursors of schedules.
type Rescheduling interface {
	event.Configuration
	Rescheduled() *Timing
}

// Rescheduled implements Rescheduling.
func (t *Timing) Rescheduled() *Timing { return t }

// timing returns the Timing for saving the trigger. A schedule restarts from now when it is switched
// on, or when its slots change.
func (t *Trigger) timing(env Environment, now time.Time) Timing {
	s, err := t.Schedule()
	if err != nil || !t.Enabled {
		return Timing{}
	}
	if t.Previous != nil && t.Previous.Enabled && t.Previous.PerMember == t.PerMember {
		if old, err := t.Previous.Schedule(); err == nil && old.identity() == s.identity() {
			return Timing{Timed: !t.PerMember}
		}
	}
	if !t.PerMember {
		return Timing{true, []Restart{s.Restart(now)}}
	}
	var timing Timing
	for _, setup := range env.EnabledSetups(t.Workflow) {
		timing.Restart = append(timing.Restart, s.For(setup).Restart(now))
	}
	return timing
}
