package domain

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/schedule"
)

// Timetable says when a schedule's slots are.
type Timetable struct {
	Cron     string           `json:"cron,omitzero" doc:"Five fields, or a shorthand such as @daily"`
	Repeat   *schedule.Repeat `json:"repeat,omitzero" doc:"A preset, in place of cron"`
	Timezone string           `json:"timezone,omitzero" doc:"An IANA zone; default: the workspace's"`
}

// Parse gives the slots, in the zone given if the timetable names none.
func (t Timetable) Parse(otherwise string) (*schedule.Schedule, error) {
	zone, err := LoadZone(cmp.Or(t.Timezone, otherwise))
	switch {
	case err != nil:
		return nil, err
	case t.Repeat == nil && t.Cron == "":
		return nil, refusal.Field("cron", `is required, such as "0 9 * * 1-5", unless there is a repeat preset`)
	case t.Repeat == nil:
		return schedule.Parse(t.Cron, zone)
	case t.Cron != "":
		return nil, refusal.Field("repeat", "stands in place of cron; keep one of the two")
	}
	cron, err := t.Repeat.Cron()
	if err != nil {
		return nil, refusal.Within("repeat", err)
	}
	return schedule.Parse(cron, zone)
}

// ScheduleTrigger fires once for each slot of a timetable.
type ScheduleTrigger struct {
	Timetable
	Payload  data.JSON `json:"payload,omitzero" doc:"The run's input; default {}"`
	CatchUp  string    `json:"catch_up,omitzero" enum:"once,skip,all" doc:"What becomes of the slots that downtime missed; default once"`
	Overlap  string    `json:"overlap,omitzero" enum:"allow,skip,queue" doc:"What a slot does while the last run is unfinished; default allow"`
	Jitter   Duration  `json:"jitter,omitzero" doc:"Each tick comes up to this much after its slot"`
	StartsAt time.Time `json:"starts_at,omitzero" doc:"No slot is before this"`
	EndsAt   time.Time `json:"ends_at,omitzero" doc:"No slot is after this"`

	slots *schedule.Schedule
}

func (t *ScheduleTrigger) compile() (err error) {
	switch {
	case !slices.Contains([]string{"", "once", "skip", "all"}, t.CatchUp):
		return refusal.Field("catch_up", `is "once", "skip" or "all"`)
	case !slices.Contains([]string{"", "allow", "skip", "queue"}, t.Overlap):
		return refusal.Field("overlap", `is "allow", "skip" or "queue"`)
	case !t.EndsAt.IsZero() && t.EndsAt.Before(t.StartsAt):
		return refusal.Field("ends_at", "is before starts_at")
	}
	t.StartsAt, t.EndsAt = t.StartsAt.UTC(), t.EndsAt.UTC()
	t.slots, err = t.Parse("UTC")
	return cmp.Or(err, t.Jitter.Within("jitter", time.Millisecond, Day))
}

// settle fixes the zone, so that a later change of the workspace's moves no slot.
// A timetable that is already saved stands even if the minimum has since risen.
func (t *ScheduleTrigger) settle(previous TriggerSettings, c *Catalog, _ time.Time) (err error) {
	t.Timezone = cmp.Or(t.Timezone, c.Settings.Timezone)
	if t.slots, err = t.Parse(""); err != nil {
		return err
	}
	if old, ok := previous.(*ScheduleTrigger); !ok || old.identity() != t.identity() {
		if err := t.slots.CheckInterval(time.Duration(c.Settings.MinScheduleInterval)); err != nil {
			return err
		}
	}
	if t.Jitter != 0 && t.slots.CheckInterval(time.Duration(t.Jitter)) != nil {
		return refusal.Field("jitter", "is longer than the time between two slots")
	}
	return nil
}

// identity changes when the slots do.
func (t *ScheduleTrigger) identity() string {
	return string(data.Encode(t.Timetable)) + t.StartsAt.String() + t.EndsAt.String()
}

func (t *ScheduleTrigger) provides(variable, field string, _ *Catalog) bool {
	return variable == "input" && data.Member(data.Parse(t.Payload), field).Exists()
}

// controlFlow turns overlap into the concurrency limit that it is.
func (t *ScheduleTrigger) controlFlow(f FlowControl) (FlowControl, error) {
	if cmp.Or(t.Overlap, "allow") == "allow" {
		return f, nil
	} else if f.Concurrency != nil {
		return f, refusal.Field("overlap", "is a concurrency limit of one; keep either it or concurrency")
	}
	f.Concurrency = &Concurrency{Limit: 1, Overflow: t.Overlap}
	return f, nil
}

// Input is that of each run.
func (t *ScheduleTrigger) Input() data.JSON {
	if t.Payload == nil || t.Payload.Kind() == 'n' {
		return data.JSON("{}")
	}
	return t.Payload
}

// Words says the timetable in English.
func (t *ScheduleTrigger) Words() string { return t.slots.Words() }

// Next gives the first slot strictly after a time, or zero if there is none.
func (t *ScheduleTrigger) Next(after time.Time) time.Time {
	if after.Before(t.StartsAt) {
		after = t.StartsAt.Add(-time.Nanosecond)
	}
	if slot := t.slots.Next(after); t.EndsAt.IsZero() || !slot.After(t.EndsAt) {
		return slot
	}
	return time.Time{}
}

// Slots gives up to so many slots strictly after a time, by any Next.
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

func (t *ScheduleTrigger) upcoming(trigger string, after time.Time) Upcoming {
	slot := t.Next(after)
	return Upcoming{slot, t.due(trigger, slot)}
}

// due spreads ticks by their names, so that every node agrees on the moment.
func (t *ScheduleTrigger) due(trigger string, slot time.Time) time.Time {
	if t.Jitter == 0 || slot.IsZero() {
		return slot
	}
	key := PlainKey(trigger, slot.UTC().Format(time.RFC3339))
	return slot.Add(time.Duration(binary.BigEndian.Uint64(key[:]) % uint64(t.Jitter)).Truncate(time.Microsecond))
}

// Schedule is a schedule trigger, ready to tick: for the workspace, or for one setup.
type Schedule struct {
	*Trigger
	*ScheduleTrigger
	Member string
	flow   *flowRule
}

// Schedule gives the trigger as one that goes by the clock, or refuses.
func (t *Trigger) Schedule() (Schedule, error) {
	own, flow, err := as[*ScheduleTrigger](t, "has no schedule")
	return Schedule{Trigger: t, ScheduleTrigger: own, flow: flow}, err
}

// For gives the schedule at a member's own time and in their zone.
func (s Schedule) For(setup *Setup) Schedule {
	own := *s.ScheduleTrigger
	if at, err := time.Parse("15:04", setup.Time); err == nil {
		own.slots = own.slots.At(at.Hour(), at.Minute())
	}
	if zone, err := LoadZone(setup.Timezone); err == nil {
		own.slots = own.slots.In(zone)
	}
	s.ScheduleTrigger, s.Member = &own, setup.Member
	return s
}

// Cursor names the schedule's cursor.
func (s Schedule) Cursor() string { return CursorOf(s.Name, s.Member) }

// CursorOf names the cursor of a trigger, or of one member's setup of it.
func CursorOf(trigger, member string) string {
	if member == "" {
		return trigger
	}
	return trigger + "/" + member
}

// Schedule finds the schedule that has a cursor, or refuses.
func (c *Catalog) Schedule(cursor string) (Schedule, error) {
	name, member, _ := strings.Cut(cursor, "/")
	t, err := c.Trigger(name)
	if err != nil {
		return Schedule{}, err
	}
	s, err := t.Schedule()
	switch {
	case err != nil || !t.PerMember && member == "":
		return s, err
	case !t.PerMember || member == "":
		return s, refusal.Field("member", "is required for a per_member trigger, and for no other")
	}
	setup, err := c.Setup(t.Workflow, member)
	if err != nil {
		return s, err
	}
	return s.For(setup), nil
}

// Ticking finds the schedule that has a cursor, if it is still on.
func (c *Catalog) Ticking(cursor string) (Schedule, bool) {
	s, err := c.Schedule(cursor)
	return s, err == nil && s.Enabled && (s.Member == "" || c.Setups[s.Workflow][s.Member].IsOn())
}

// Timing is what a change does to cursors. One that is not restarted keeps a
// slot that is due. A setup's is stopped only when it next falls due.
type Timing struct {
	Timed   bool      `json:"timed,omitzero"` // the trigger's own cursor goes on
	Restart []Restart `json:"restart,omitempty"`
}

// Restart is a cursor that starts afresh, and its next slot.
type Restart struct {
	Cursor string `json:"cursor"`
	Upcoming
}

func (s Schedule) restart(now time.Time) Restart {
	return Restart{s.Cursor(), s.upcoming(s.Cursor(), now)}
}

// Rescheduled gives the timing.
func (t *Timing) Rescheduled() *Timing { return t }

// timing starts a schedule from now when it is enabled or its slots change.
func (c *Catalog) timing(t *Trigger, now time.Time) Timing {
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
		return Timing{true, []Restart{s.restart(now)}}
	}
	var timing Timing
	for _, member := range c.SetUp(t.Workflow) {
		timing.Restart = append(timing.Restart, s.For(c.Setups[t.Workflow][member]).restart(now))
	}
	return timing
}
