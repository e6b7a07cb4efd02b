package run

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/reason"
)

// Tally counts what a task has done, or in a dry run what it would do.
type Tally struct {
	Runs     int64         `json:"runs" doc:"The runs that it started or retried, or in a dry run would"`
	Repeats  int64         `json:"repeats,omitzero" doc:"Those of the runs that may deliver again, under new delivery ids, what an earlier run delivered"`
	Outcomes OutcomeCounts `json:"outcomes" doc:"What became of each activity, call, slot or run"`
	Reasons  []ReasonCount `json:"reasons,omitempty" doc:"Why runs were skipped or left out"`
}

// OutcomeCounts has a count for each outcome.
type OutcomeCounts struct {
	Executed  int64 `json:"executed,omitzero"`
	Held      int64 `json:"held,omitzero"`
	Discarded int64 `json:"discarded,omitzero"`
	Requeued  int64 `json:"requeued,omitzero"`
	Expired   int64 `json:"expired,omitzero"`
	Skipped   int64 `json:"skipped,omitzero"`
	Errored   int64 `json:"errored,omitzero"`
	Scheduled int64 `json:"scheduled,omitzero"`
	Counted   int64 `json:"counted,omitzero"`
	Cancelled int64 `json:"cancelled,omitzero"`
}

// ReasonCount is how often a reason applied.
type ReasonCount struct {
	Reason reason.Code `json:"reason"`
	Count  int64       `json:"count"`
}

// Of returns the count of an outcome, which must be one of Outcomes.
func (c *OutcomeCounts) Of(outcome Outcome) *int64 {
	counts := [...]*int64{&c.Executed, &c.Discarded, &c.Requeued, &c.Expired, &c.Skipped, &c.Errored, &c.Held, &c.Scheduled, &c.Counted}
	return counts[slices.Index(Outcomes, outcome)]
}

// Add counts an outcome that opened no run. Why may be empty.
func (t *Tally) Add(outcome Outcome, why reason.Code) {
	*t.Outcomes.Of(outcome)++
	t.addReason(why)
}

// AddOpened counts a run that a task has opened. A run that replaces another of the task's runs in a
// debounce window adds nothing to Runs, because only one of the two will start.
func (t *Tally) AddOpened(f *Opened) {
	if outcome, _ := f.Status(); !f.Later {
		t.Add(outcome, "")
	}
	if f.Skip != "" {
		t.addReason(f.Skip)
	} else if f.Follows.Position() <= f.Cause.Task.Position() {
		if t.Runs++; f.Cause.Replay && !f.Once {
			t.Repeats++
		}
	}
}

// addReason keeps the reasons sorted. It copies them first, because copies of a Tally share the slice.
func (t *Tally) addReason(why reason.Code) {
	if why == "" {
		return
	}
	i, found := slices.BinarySearchFunc(t.Reasons, why, func(c ReasonCount, why reason.Code) int { return cmp.Compare(c.Reason, why) })
	if t.Reasons = slices.Clone(t.Reasons); !found {
		t.Reasons = slices.Insert(t.Reasons, i, ReasonCount{Reason: why})
	}
	t.Reasons[i].Count++
}
