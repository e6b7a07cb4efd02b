package domain

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/refusal"
)

// SweepSettings say when the daily sweep runs and which activities it looks at.
type SweepSettings struct {
	Enabled bool     `json:"enabled"`
	At      string   `json:"at" doc:"The time of day, in UTC"`
	MaxAge  Duration `json:"max_age"`
	MinAge  Duration `json:"min_age"`
}

var defaultSweep = SweepSettings{Enabled: true, At: "09:00", MaxAge: Duration(3 * Day), MinAge: Duration(6 * time.Hour)}

func (s SweepSettings) check() error {
	if _, err := time.Parse("15:04", s.At); err != nil {
		return refusal.Field("at", `is a time of day such as "09:00"`)
	}
	if s.MaxAge <= s.MinAge {
		return refusal.Field("max_age", "must be longer than min_age")
	}
	return nil
}

// Slot is the latest time at which the sweep fell due.
func (s SweepSettings) Slot(now time.Time) time.Time {
	clock, _ := time.Parse("15:04", s.At)
	sinceMidnight := time.Duration(clock.Hour())*time.Hour + time.Duration(clock.Minute())*time.Minute
	return now.UTC().Add(-sinceMidnight).Truncate(Day).Add(sinceMidnight)
}

// Order is that of a sweep which begins now.
func (s SweepSettings) Order(now time.Time) SweepOrder {
	return SweepOrder{Period{now.Add(-time.Duration(s.MaxAge)), now.Add(-time.Duration(s.MinAge))}}
}

// SweepOrder evaluates what errored, or was never evaluated, in a period.
type SweepOrder struct{ Period }

func (SweepOrder) TaskKind() string { return "sweep" }

// History is what a sweep must know of a trigger's past. It can be shared.
type History struct {
	Watcher
	workflow Workflow
	sweeps   []SweepCovered
}

// Histories gives those of the enabled triggers that watch records. One whose
// workflow is paused is left to a later sweep, as a skip would be final.
func (c *Catalog) Histories() (histories []History) {
	for _, t := range c.index.watching {
		if !t.Enabled || c.Workflows[t.Workflow] == nil || c.Workflows[t.Workflow].Paused {
			continue
		}
		if w, err := t.Watcher(); err == nil {
			histories = append(histories, History{w, *c.Workflows[t.Workflow], c.sweeps})
		}
	}
	slices.SortFunc(histories, func(a, b History) int { return byName(a.Trigger, b.Trigger) })
	return histories
}

// Sweeps reports whether a sweep evaluates the activity, given what has come of
// it. The caller has checked that the trigger watches it.
func (h History) Sweeps(a Activity, standing Standing) bool {
	latest := standing.Latest
	if a.Silent || standing.Ran() || h.workflow.PausedAt(a.Position) {
		return false
	}
	if then := h.At(a.Position); then != nil {
		return then.Enabled && latest == OutcomeErrored
	}
	return latest == OutcomeErrored || latest == OutcomeNone && !slices.ContainsFunc(h.sweeps, func(s SweepCovered) bool { return h.judged(s, a) })
}

// judged reports whether an earlier sweep put the activity before this
// trigger's `when`. That stores nothing when it says no, and is still final.
func (h History) judged(s SweepCovered, a Activity) bool {
	then := h.At(s.Task.Position())
	if then == nil || !then.Enabled || h.workflow.PausedAt(s.Task.Position()) || a.Position > s.Task.Position() || !s.Covers(a.When()) {
		return false
	}
	w, err := then.Watcher()
	return err == nil && w.Mismatch(a) == ""
}

// SweepCovered says that a sweep has looked at all of a period, with the
// triggers as they were when its task began.
type SweepCovered struct {
	Task ID `json:"task"`
	Period
}

func (*SweepCovered) Type() string                    { return "sweep.covered" }
func (*SweepCovered) Subject() Subject                { return Subject{Kind: SubjectSweep} }
func (f *SweepCovered) configure(c *Catalog, _ Event) { c.sweeps = append(c.sweeps, *f) }
