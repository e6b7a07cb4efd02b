// Package count decides when enough activities with the same key have come within a sliding window.
package count

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// MaxAtLeast bounds a count, because a run's input lists every record that was counted.
const MaxAtLeast = 2000

// Rule says how many activities make a trigger fire.
type Rule struct {
	Key     string         `json:"key,omitzero" doc:"CEL; by default all activities count together"`
	AtLeast int            `json:"at_least"`
	Within  times.Duration `json:"within"`
}

// Check refuses a rule that is incomplete or over a limit.
func (r *Rule) Check() error {
	switch {
	case r.AtLeast < 1 || r.AtLeast > MaxAtLeast:
		return refusal.Field("at_least", "is required, and between 1 and %d", MaxAtLeast)
	case r.Within == 0:
		return refusal.Field("within", `is required, such as "7d"`)
	}
	return r.Within.Within("within", time.Second, times.MaxAhead)
}

// Member is an activity that has been counted.
type Member struct {
	Activity event.Position
	Record   event.Key
	At       time.Time // when the activity was stored
	// Replayed says that a replay counted it, so live activities are far ahead of it.
	Replayed bool
}

// Counter holds the members of one key that have not been part of a firing, oldest first.
type Counter []Member

// maxMembers bounds a counter whose members are kept for longer than their window.
const maxMembers = 2*MaxAtLeast + 1000

// With returns the counter with a member added once. It drops the members that were stored at or before a time. A live
// member drops no replayed one, because the replay may be about to complete that member's window.
func (c Counter) With(m Member, expired time.Time) Counter {
	next := slices.DeleteFunc(append(make(Counter, 0, len(c)+1), c...), func(old Member) bool {
		return old.Activity == m.Activity || !old.At.After(expired) && (m.Replayed || !old.Replayed)
	})
	next = next[max(len(next)-maxMembers, 0):]
	return slices.Insert(next, next.place(m.Activity), m)
}

func (c Counter) place(activity event.Position) int {
	i, _ := slices.BinarySearchFunc(c, activity, func(m Member, activity event.Position) int { return cmp.Compare(m.Activity, activity) })
	return i
}

// Without returns the counter without some activities, which must be in order.
func (c Counter) Without(activities []event.Position) Counter {
	return slices.DeleteFunc(slices.Clone(c), func(m Member) bool {
		_, found := slices.BinarySearch(activities, m.Activity)
		return found
	})
}

// Window returns the longest run of up to AtLeast members that includes an activity and fits in the window. Of several
// such runs it returns the earliest. The count is reached if the result has AtLeast members.
func (r *Rule) Window(c Counter, activity event.Position) (longest Counter) {
	at := c.place(activity)
	for first, end := max(at-r.AtLeast+1, 0), at; first <= at && at < len(c); first++ {
		for end < min(first+r.AtLeast, len(c)) && c[end].At.Sub(c[first].At) < time.Duration(r.Within) {
			end++
		}
		if end > at && end-first > len(longest) {
			longest = c[first:end]
		}
	}
	return longest
}

// Added is the event data that adds an activity to a counter.
type Added struct {
	Counter event.Key `json:"counter"`
	At      time.Time `json:"at"`      // when the activity was stored
	Expired time.Time `json:"expired"` // the members that were stored until then are dropped
	Has     int       `json:"has"`     // how many members the activity's window has now
	Needs   int       `json:"needs"`
}

// Reached takes some activities out of their counter, because they have made a trigger fire. The outcome of Activity
// follows this event.
type Reached struct {
	Trigger  string           `json:"trigger"`
	Counter  event.Key        `json:"counter"`
	Activity event.Position   `json:"activity"` // the member that completed the count
	Members  []event.Position `json:"members"`  // oldest first
}

func (*Reached) Type() string { return "count.reached" }

// About names the trigger that counted.
func (f *Reached) About() (workflow, trigger string) { return "", f.Trigger }

// Pruned removes the counters whose members have all left their window long ago.
type Pruned struct {
	Counters []event.Key `json:"counters"`
}

func (*Pruned) Type() string { return "counters.pruned" }

// Grace is how long a counter outlives its window. Until then, a sweep or a slow replay can still complete its count.
const Grace = 7 * times.Day

// Heir returns the member that stands for a count once the record that completed it has been erased. That is the latest of
// the members that are left. It reports false if the count needs no heir, or has none.
func (f *Reached) Heir(left Counter) (Member, bool) {
	if len(left) == 0 || slices.ContainsFunc(left, func(m Member) bool { return m.Activity == f.Activity }) {
		return Member{}, false
	}
	return left[len(left)-1], true
}
