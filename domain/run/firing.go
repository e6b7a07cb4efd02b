package run

import (
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// MaxFanOut bounds the runs of one firing.
const MaxFanOut = 10_000

// Planned is one run of a firing. A nil input means the automatic input.
type Planned struct {
	Input  data.JSON
	Flow   *Flow
	Member string
	// Part and Parts are set if the run takes the place that an earlier run had in its firing.
	Part, Parts int
}

// Plan returns one planned run for each input, with the run's flow-control keys.
func (r *FlowRule) Plan(trigger string, inputs []data.JSON, scope *rules.Scope, h event.Hasher) (_ []Planned, err error) {
	runs := make([]Planned, len(inputs))
	for i, input := range inputs {
		if runs[i].Input = input; r != nil && input == nil {
			input = AutoInput(scope.Activity.Ref)
		}
		if runs[i].Flow, err = r.bind(trigger, scope, input, h); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// ForMembers repeats the runs for each member. Each member gets separate flow-control keys.
func ForMembers(runs []Planned, members ...string) (all []Planned) {
	for _, member := range members {
		for _, run := range runs {
			run.Member, run.Flow = member, run.Flow.of(member)
			all = append(all, run)
		}
	}
	return all
}

func (f *Flow) of(member string) *Flow {
	if f == nil {
		return nil
	}
	own := *f
	for _, key := range []*event.Key{&own.DebounceKey, &own.ThrottleKey, &own.ConcurrencyKey} {
		if !key.IsZero() {
			*key = event.PlainKey(string(key[:]), member)
		}
	}
	return &own
}

// maxFiringBytes limits the total size of one firing's inputs across all setups, because they are
// stored in one commit.
const maxFiringBytes = 64 << 20

// CheckForMembers refuses runs that would be too many or too large if they were repeated for each
// setup.
func CheckForMembers(runs []Planned, setups int) error {
	size := 0
	for _, run := range runs {
		size += len(run.Input)
	}
	if setups*len(runs) > MaxFanOut {
		return refusal.ErrTooLarge.Because("with %d setups, that is more than the limit of %d runs", setups, MaxFanOut)
	} else if setups*size > maxFiringBytes {
		return refusal.ErrTooLarge.Because("with %d setups, the runs' inputs are over the limit of %d MiB", setups, maxFiringBytes>>20)
	}
	return nil
}

// CauseOf names the activity as the cause of an evaluation.
func CauseOf(a record.Activity, origin Origin) Cause {
	kind := "activity"
	if a.Arrival != nil {
		kind = a.Arrival.Kind
	}
	return Cause{Kind: kind, Activity: a.ID(), Change: a.Change, Record: a.Record, Origin: origin, Replay: origin == Replay, Paged: origin == Live && a.Paged != 0}
}
