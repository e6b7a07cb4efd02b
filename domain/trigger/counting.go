package trigger

import (
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/schema"
)

// CountedField is the member of a run's input that lists the counted records.
const CountedField = "counted"

func (t *ActivityKind) withCounted(outputs []schema.Output) []schema.Output {
	if t.Count == nil {
		return outputs
	}
	return append(outputs, schema.Output{Name: CountedField, Type: data.TypeObject, Array: true})
}

// counter returns the key of the counter that an activity adds to. An edit of what the trigger counts begins new counters.
func (w Watcher) counter(ev Evaluation, scope *rules.Scope) (event.Key, error) {
	value, err := ev.key("count.key", w.countKey, scope)
	what := fmt.Sprint(w.Created, w.RecordType, w.On, string(data.Encode(w.When)))
	return ev.Lookups.Key("count", w.Name, what, w.DiscardIf, w.Count.Key, ev.Member(), value), err
}

// Adding returns the event data that adds an activity to its counter, without how many that makes. A member is kept
// for as long as an activity that waits could still join its window.
func (w Watcher) Adding(a record.Activity, counter event.Key) *count.Added {
	keep := time.Duration(w.Count.Within)
	if w.requeue != nil {
		keep += w.RequeueLimit.Or(DefaultRequeueLimit)
	}
	return &count.Added{Counter: counter, At: a.At, Expired: a.At.Add(-keep), Needs: w.Count.AtLeast}
}

// MemberOf returns the member that an activity becomes.
func MemberOf(cause run.Cause, added *count.Added) count.Member {
	return count.Member{Activity: cause.Activity.Position(), Record: cause.Record, At: added.At, Replayed: cause.Replay || cause.Origin == run.Sweep}
}

// WithCounted adds the counted records to each input that is an object.
func (d Decision) WithCounted(own data.Reference, counted []data.Reference, keys []event.Key) Decision {
	patch := data.JSON(`{"` + CountedField + `":` + string(data.Encode(append([]data.Reference{}, counted...))) + `}`)
	if len(d.Runs)*len(patch) > maxCountedBytes {
		return Decision{Outcome: run.OutcomeErrored, Message: fmt.Sprintf("count: the lists of counted records in all runs are over the limit of %d MiB", maxCountedBytes>>20)}
	}
	d.Runs, d.Read = slices.Clone(d.Runs), event.Distinct(slices.Concat(d.Read, keys))
	for i, r := range d.Runs {
		if r.Input == nil {
			r.Input = run.AutoInput(own)
		}
		if r.Input.Kind() == '{' {
			d.Runs[i].Input = data.Merge(r.Input, patch)
		}
	}
	return d
}

const maxCountedBytes = 32 << 20
