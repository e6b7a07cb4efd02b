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
	"github.com/onset-engine/onset/domain/times"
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

// HasCount reports whether the trigger counts, without compiling it. A nil trigger does not.
func (t *Trigger) HasCount() bool { return t != nil && t.sets("count") }

// KeepsCounted returns how long a counter keeps a member, which is as long as an activity that waits could still join its
// window. It is zero if the trigger does not count, or is nil.
func (t *Trigger) KeepsCounted() time.Duration {
	if !t.HasCount() {
		return 0
	}
	w, err := t.Watcher()
	if err != nil {
		return 0
	}
	return w.keepsCounted()
}

func (t *ActivityKind) keepsCounted() time.Duration {
	if t.requeue != nil {
		return time.Duration(t.Count.Within) + t.RequeueLimit.Or(DefaultRequeueLimit)
	}
	return time.Duration(t.Count.Within)
}

// Adding returns the event data that adds an activity to its counter, without how many that makes. Except in a replay, a longer
// window brings back no member that had left the earlier one. So a count does not depend on whether its counter was pruned.
func (w Watcher) Adding(a record.Activity, cause run.Cause, counter event.Key) *count.Added {
	expired := a.At.Add(-w.keepsCounted())
	for t := w.Trigger; !isReplayed(cause) && t.Previous != nil && t.UpdatedAt.After(expired); t = t.Previous {
		expired = times.Later(expired, t.UpdatedAt.Add(-t.Previous.KeepsCounted()-time.Microsecond))
	}
	return &count.Added{Counter: counter, At: a.At, Expired: expired, Needs: w.Count.AtLeast}
}

func isReplayed(cause run.Cause) bool { return cause.Replay || cause.Origin == run.Sweep }

// MemberOf returns the member that an activity becomes.
func MemberOf(cause run.Cause, added *count.Added) count.Member {
	return count.Member{Activity: cause.Activity.Position(), Record: cause.Record, At: added.At, Replayed: isReplayed(cause)}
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
