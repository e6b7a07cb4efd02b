package handlers

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/schedules"
)

// shownSlots is how many coming slots a reply shows.
const shownSlots = 3

// ScheduleState is what a reply adds for a schedule.
type ScheduleState struct {
	Description string      `json:"description,omitzero" doc:"The schedule in words"`
	NextRuns    []time.Time `json:"next_runs,omitzero" doc:"The next three slots"`
	NextRun     time.Time   `json:"next_run,omitzero" doc:"The next slot, unless the trigger is disabled or has ended"`
}

func scheduleState(s domain.Schedule, on bool, now time.Time) ScheduleState {
	state := ScheduleState{Description: s.Words(), NextRuns: domain.Slots(s.Next, now, shownSlots)}
	if on && len(state.NextRuns) > 0 {
		state.NextRun = state.NextRuns[0]
	}
	return state
}

// PreviewRequest asks for a timetable's slots.
type PreviewRequest struct {
	domain.Timetable
	After time.Time `json:"after,omitzero" doc:"Default: now"`
	Count int       `json:"count,omitzero" doc:"Default 3, and at most 1,000"`
}

// Preview is those slots.
type Preview struct {
	Times       []time.Time `json:"times"`
	Description string      `json:"description"`
}

// Preview gives the slots that the scheduler would tick, whatever their interval.
func (c *Call) Preview(r PreviewRequest) (Preview, error) {
	if r.Count < 0 || r.Count > paging.MaxLimit {
		return Preview{}, refusal.Field("count", "is between 1 and %d", paging.MaxLimit)
	}
	return ask(c, func(s *eventstore.Session) (Preview, error) {
		slots, err := r.Parse(configuration.Of(s, s.Position, configuration.Workspace).Settings.Timezone)
		if err != nil {
			return Preview{}, err
		}
		return Preview{domain.Slots(slots.Next, cmp.Or(r.After, s.Now), cmp.Or(r.Count, shownSlots)), slots.Words()}, nil
	})
}

// Ticks lists a schedule's slots: those that fired, and those that were missed.
func (c *Call) Ticks(trigger, member string, q paging.Query) (paging.List[schedules.Tick], error) {
	return ask(c, func(s *eventstore.Session) (paging.List[schedules.Tick], error) {
		_, err := scheduleOf(s, trigger, member)
		return schedules.Ticks(s, domain.CursorOf(trigger, member), q), err
	})
}

func scheduleOf(s *eventstore.Session, trigger, member string) (domain.Schedule, error) {
	catalog := configuration.Of(s, s.Position, triggerSubject(trigger))
	t, err := catalog.Trigger(trigger)
	if err != nil {
		return domain.Schedule{}, err
	} else if member != "" {
		catalog = configuration.Of(s, s.Position, triggerSubject(trigger), domain.SetupSubject(t.Workflow, member))
	}
	return catalog.Schedule(domain.CursorOf(trigger, member))
}

// Backfill begins a task that runs a schedule's past slots.
func (c *Call) Backfill(trigger string, choice domain.BackfillChoice) (Started, error) {
	if err := data.CheckName("member", cmp.Or(choice.Member, "none")); err != nil {
		return Started{}, err
	}
	order, err := ask(c, func(s *eventstore.Session) (domain.Backfill, error) {
		schedule, err := scheduleOf(s, trigger, choice.Member)
		if err != nil {
			return domain.Backfill{}, err
		}
		return schedule.Backfill(choice, s.Now)
	})
	if err != nil {
		return Started{}, err
	}
	return command[Started]{decide: func(tx *eventstore.Tx, _ *domain.Catalog) (Started, error) { return startTask(tx, order), nil }}.run(c)
}
