package trigger

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/timer"
)

// Watcher is an activity, date, event or threshold trigger, ready to evaluate activities.
type Watcher struct {
	*Trigger
	*ActivityKind
	// Timers has the zero ID unless the trigger sets timers.
	Timers timer.Rule
	flow   *run.FlowRule
}

// Watcher returns the trigger as a Watcher, or a refusal if it does not watch records.
func (t *Trigger) Watcher() (Watcher, error) {
	rule, err := t.ruleIf("does not watch records", func(Settings) bool { return t.Traits().Watches })
	if err != nil {
		return Watcher{}, err
	}
	own := rule.KindSettings.watching(t)
	return Watcher{t, own, own.timerRule(t), rule.flow}, nil
}

// Mismatch is that of the trigger's kind, with one exception. A default apply_from is the time of a save, and an undated
// activity that follows that save in the log is never too old, even if the clock has jumped back in between.
func (w Watcher) Mismatch(a record.Activity) reason.Code {
	mismatch := w.ActivityKind.Mismatch(a)
	if mismatch == reason.BeforeApplyFrom && a.Date.IsZero() {
		for saved := w.At(a.Position); saved != nil; saved = saved.Previous {
			if saved.UpdatedAt.Equal(w.ApplyFrom) {
				return ""
			}
		}
	}
	return mismatch
}

// ReadsPrior reports whether an evaluation needs the record's data from before the activity.
func (w Watcher) ReadsPrior() bool {
	return w.conditions != nil || w.uses.Prior || w.cancel.Reads().Prior || w.date != nil && w.date.Field != timer.LastChanged || w.flow != nil && w.flow.Prior
}

// WithFlowOf returns the watcher with its flow control taken from a later state of the trigger.
func (w Watcher) WithFlowOf(later *Trigger) Watcher {
	if later != nil && later.Workflow == w.Workflow && later.Position > w.Position {
		if rule, err := later.Rule(); err == nil {
			w.flow = rule.flow
		}
	}
	return w
}

// ErrMismatch refuses to replay an activity that the trigger does not watch.
var ErrMismatch = refusal.New(refusal.Conflict, "trigger_does_not_match")

// CheckReplay refuses to replay an activity whose data is gone, or that the trigger does not watch. In
// the second case, the refusal names the setting that does not match.
func (w Watcher) CheckReplay(a record.Activity) error {
	if a.PayloadErased {
		return record.ErrErased.Because("the activity's data was erased or has expired, so it cannot be replayed")
	}
	if w.Mismatch(a) == "" && !w.CanEvaluate(a) {
		return record.ErrErased.Because("the record's data before the activity has expired, and the trigger's rules read it, so the activity cannot be replayed")
	} else if w.Mismatch(a) == "" {
		return nil
	}
	checks := w.Selection(a)
	failed := checks[len(checks)-1]
	return refusal.Within(failed.Name, ErrMismatch.Because("%s", failed.Detail))
}

// Watchers are the enabled triggers that watch one record type.
type Watchers struct {
	All []Watcher // sorted by name
	// Followers are the triggers that set timers or have a cancel_if, sorted by name. They see every write, and do so even
	// while they are disabled, so that nothing stale is left when they are enabled again.
	Followers  []Watcher
	ReadsPrior bool
	index      *rules.Index
}

// IndexWatchers groups the enabled triggers by the type of record that they watch.
func IndexWatchers(triggers iter.Seq[*Trigger]) map[data.RecordType]*Watchers {
	watchers := map[data.RecordType]*Watchers{}
	for t := range triggers {
		follows := t.HasTimers() || t.HasCancelIf()
		if !t.Enabled && !follows {
			continue
		}
		w, err := t.Watcher()
		if err != nil {
			continue
		}
		group := cmp.Or(watchers[w.RecordType], &Watchers{})
		if watchers[w.RecordType], group.ReadsPrior = group, group.ReadsPrior || w.ReadsPrior(); t.Enabled {
			group.All = append(group.All, w)
		}
		if follows {
			group.Followers = append(group.Followers, w)
		}
	}
	for _, group := range watchers {
		byName := func(a, b Watcher) int { return ByName(a.Trigger, b.Trigger) }
		slices.SortFunc(group.All, byName)
		slices.SortFunc(group.Followers, byName)
		sets := make([]*rules.Conditions, len(group.All))
		for i, w := range group.All {
			sets[i] = w.conditions
		}
		group.index = rules.NewIndex(sets)
	}
	return watchers
}

// Fields returns the record fields that the triggers name. It returns nil for nil Watchers.
func (ws *Watchers) Fields() (fields []string) {
	for i := 0; ws != nil && i < len(ws.All); i++ {
		for _, condition := range cmp.Or(ws.All[i].When, &rules.When{}).Conditions {
			fields = append(fields, condition.Field)
		}
		if date := ws.All[i].date; date != nil && !date.IsStamp() {
			fields = append(fields, date.Field)
		}
		for _, path := range ws.All[i].uses.Fields {
			if field, found := strings.CutPrefix(path, "record."); found {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// Selecting yields the triggers that evaluate an activity at once, visiting only those
// whose conditions the record might meet.
func (ws *Watchers) Selecting(a record.Activity) func(yield func(Watcher) bool) {
	return func(yield func(Watcher) bool) {
		for _, place := range ws.index.Candidates(a.After()) {
			if w := ws.All[place]; !w.IsTimed() && w.Mismatch(a) == "" && w.Fires(a) && !yield(w) {
				return
			}
		}
	}
}
