package task

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
)

// ReplayOptions says how one activity or call is replayed.
type ReplayOptions struct {
	Force  bool `json:"force,omitzero" doc:"Fire even if the unique key has been used"`
	DryRun bool `json:"dry_run,omitzero"`
}

// SingleReplay waits for the replay of one activity, or rehearses it.
type SingleReplay struct {
	Trigger  string   `json:"trigger"`
	Activity event.ID `json:"activity"`
	ReplayOptions
}

func (SingleReplay) TaskKind() string { return "replay" }

// ReplayChoice says which activities a bulk replay takes.
type ReplayChoice struct {
	times.Period
	Outcomes      []run.Outcome `json:"outcomes,omitempty" doc:"Takes the activities whose latest timeline status is in this list, where not_selected stands for no status. Default: those that never had a run and are not waiting"`
	IncludeSilent bool          `json:"include_silent,omitzero" doc:"Also activities written with ?triggers=off"`
	Force         bool          `json:"force,omitzero" doc:"Fire even if the unique key has been used"`
	DryRun        bool          `json:"dry_run,omitzero"`
	Rate          float64       `json:"rate,omitzero" doc:"At most this many activities a second"`
}

// BulkReplay replays the chosen activities for one trigger.
type BulkReplay struct {
	Trigger string `json:"trigger"`
	Dates   bool   `json:"dates,omitzero"` // it is a date trigger, so the period is of the times when it was due
	ReplayChoice
}

func (BulkReplay) TaskKind() string { return "bulk_replay" }

// CallReplay replays the stored calls of an API trigger or a form: either one call, or those that the choice takes.
type CallReplay struct {
	Trigger string   `json:"trigger"`
	Call    event.ID `json:"call,omitzero"`
	ReplayChoice
}

func (CallReplay) TaskKind() string { return "call_replay" }

var (
	didNotRun   = []run.Outcome{run.OutcomeDiscarded, run.OutcomeExpired, run.OutcomeSkipped, run.OutcomeErrored, run.OutcomeCounted, run.OutcomeNone}
	allOutcomes = append([]run.Outcome{run.OutcomeExecuted, run.OutcomeRequeued, run.OutcomeHeld}, didNotRun...)
)

// Check refuses a choice with invalid outcomes, an invalid rate or an invalid period.
func (c ReplayChoice) Check() error {
	switch {
	case c.Outcomes != nil && len(c.Outcomes) == 0,
		slices.ContainsFunc(c.Outcomes, func(o run.Outcome) bool { return !slices.Contains(allOutcomes, o) }):
		return refusal.Field("outcomes", "is a list of one or more of %v", allOutcomes)
	case c.Rate != 0 && c.Rate < 0.001:
		return refusal.Field("rate", "is activities a second, at least 0.001")
	}
	return c.Period.Check()
}

// PageSize returns how many of a page's activities or calls one step takes, so that the rate is kept from second to second.
func (c ReplayChoice) PageSize(most int) int {
	if c.Rate == 0 || c.DryRun {
		return most
	}
	return max(1, int(min(c.Rate, float64(most))))
}

// Pause returns how long to wait after a step that took some activities or calls.
func (c ReplayChoice) Pause(taken int) time.Duration {
	if c.Rate == 0 {
		return 0
	}
	return time.Duration(float64(taken) / c.Rate * float64(time.Second))
}

// Takes reports whether the replay selects an activity, either as a whole or only for the skipped runs
// of its fan-out.
func (c ReplayChoice) Takes(a record.Activity, s trigger.OutcomeSummary) bool {
	if a.Silent && !c.IncludeSilent {
		return false
	}
	return c.TakesWhole(s) || s.Incomplete && s.Latest != run.OutcomeRequeued && slices.Contains(c.Outcomes, run.OutcomeSkipped)
}

// TakesWhole reports whether the replay selects an activity as a whole. An activity that has had a run
// is selected only if Outcomes includes executed or held, whatever its latest outcome is.
func (c ReplayChoice) TakesWhole(s trigger.OutcomeSummary) bool {
	switch {
	case s.Ran() && !slices.Contains(c.Outcomes, run.OutcomeExecuted) && !slices.Contains(c.Outcomes, run.OutcomeHeld):
		return false
	case c.Outcomes == nil:
		return slices.Contains(didNotRun, s.Latest)
	}
	return slices.Contains(c.Outcomes, s.Latest)
}
