package config

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/schedules"
)

// shownSlots is how many coming slots a reply shows.
const shownSlots = 3

// ScheduleState is what a reply adds for a schedule.
type ScheduleState struct {
	Description string         `json:"description,omitzero" doc:"The schedule in words"`
	NextRuns    []time.Time    `json:"next_runs,omitzero" doc:"The next three slots"`
	NextRun     time.Time      `json:"next_run,omitzero" doc:"The next slot, unless the trigger is disabled or has ended"`
	Zone        *time.Location `json:"-"` // the schedule's own time zone
}

func scheduleState(s trigger.Schedule, on bool, now time.Time) ScheduleState {
	state := ScheduleState{Description: s.Words(), NextRuns: trigger.Slots(s.Next, now, shownSlots), Zone: s.Zone()}
	if on && len(state.NextRuns) > 0 {
		state.NextRun = state.NextRuns[0]
	}
	return state
}

// PreviewRequest asks for a timetable's slots.
type PreviewRequest struct {
	trigger.Timetable
	After time.Time `json:"after,omitzero" doc:"Default: now"`
	Count int       `json:"count,omitzero" doc:"Default 3, and at most 1,000"`
}

// Preview lists a timetable's coming slots.
type Preview struct {
	Times       []time.Time `json:"times"`
	Description string      `json:"description"`
}

// PreviewSchedule returns the slots that the scheduler would fire. It does not check the interval between them.
func PreviewSchedule(c *call.Call, r PreviewRequest) (Preview, error) {
	if r.Count < 0 || r.Count > paging.MaxLimit {
		return Preview{}, refusal.Field("count", "is between 1 and %d", paging.MaxLimit)
	}
	return call.Query(c, func(s *eventstore.Session) (Preview, error) {
		slots, err := r.Parse(configuration.Of(s, s.Position, configuration.Workspace).Settings.Timezone)
		if err != nil {
			return Preview{}, err
		}
		return Preview{trigger.Slots(slots.Next, cmp.Or(r.After, s.Now), cmp.Or(r.Count, shownSlots)), slots.Words()}, nil
	})
}

// ListTicks lists a schedule's slots: those that fired, and those that were missed.
func ListTicks(c *call.Call, trigger, member string, q paging.Query) (paging.List[schedules.Tick], error) {
	return call.Query(c, func(s *eventstore.Session) (paging.List[schedules.Tick], error) {
		_, err := scheduleOf(s, trigger, member)
		return schedules.Ticks(s, source.CursorOf(trigger, member), q), err
	})
}

func scheduleOf(s *eventstore.Session, triggerName, member string) (trigger.Schedule, error) {
	cat := configuration.Of(s, s.Position, event.TriggerSubject(triggerName))
	t, err := cat.Trigger(triggerName)
	if err != nil {
		return trigger.Schedule{}, err
	} else if member != "" {
		cat = configuration.Of(s, s.Position, event.TriggerSubject(triggerName), event.SetupSubject(t.Workflow, member))
	}
	return cat.Schedule(source.CursorOf(triggerName, member))
}

// Backfill begins a task that runs a schedule's past slots.
func Backfill(c *call.Call, trigger string, choice task.BackfillChoice) (call.Started, error) {
	if err := data.CheckName("member", cmp.Or(choice.Member, "none")); err != nil {
		return call.Started{}, err
	}
	order, err := call.Query(c, func(s *eventstore.Session) (task.Backfill, error) {
		schedule, err := scheduleOf(s, trigger, choice.Member)
		if err != nil {
			return task.Backfill{}, err
		}
		return task.NewBackfill(schedule, choice, s.Now)
	})
	if err != nil {
		return call.Started{}, err
	}
	return call.Command[call.Started]{Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (call.Started, error) {
		return call.StartTask(tx, order), nil
	}}.Run(c)
}
