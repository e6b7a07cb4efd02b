package runops

import (
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
)

// maxLoadBytes bounds the data of the runs that are loaded together. The size of some data is unknown until it is
// read, so that data is read for only fillAtOnce runs at a time.
const (
	maxLoadBytes = 16 << 20
	fillAtOnce   = 64
)

// LoadedRun is an unfinished run with its plan, its version, and all the data that its current step can read.
type LoadedRun struct {
	run.State
	Plan    *run.Plan
	Version *workflow.Version
	Lease   event.ID

	triggerName     string // the present one
	input, activity event.Event
	record, prior   data.JSON
	recordVersion   int32
	steps           data.JSON
	rawBody         data.JSON
}

// Load loads as many of the runs as fit in memory together, and at least one.
func Load(s *eventstore.Session, c *catalog.Catalog, runs []run.State) []LoadedRun {
	for _, state := range runs {
		recordstate.Prefetch(s, state.Record)
	}
	loaded := make([]LoadedRun, 0, len(runs))
	for size := 0; len(loaded) < len(runs) && size < maxLoadBytes; {
		state := runs[len(loaded)]
		record := recordstate.Get(s, state.Record)
		s.PrefetchEvent(state.Plan)
		s.PrefetchEvent(state.Input)
		recordstate.PrefetchLatest(s, record)
		loaded, size = append(loaded, LoadedRun{State: state, Version: c.Version(state.Definition), triggerName: c.TriggerNames.Name(state.Trigger)}), size+int(state.Size+record.Size)
	}
	filled, size := 0, 0
	for filled < len(loaded) && size < maxLoadBytes {
		some := loaded[filled:min(filled+fillAtOnce, len(loaded))]
		prefetchInputs(s, some)
		for i := 0; i < len(some) && size < maxLoadBytes; i++ {
			some[i].fill(s)
			filled, size = filled+1, size+some[i].Bytes()
		}
	}
	return loaded[:filled]
}

// prefetchInputs sets the runs' plans, prefetches their causes, and reads the earlier steps of all the runs together.
func prefetchInputs(s *eventstore.Session, loaded []LoadedRun) {
	var done []event.Position
	for i := range loaded {
		r := &loaded[i]
		r.Plan = planOf(s, r.State)
		s.PrefetchEvent(r.Plan.Cause.Activity.Position())
		if s.PrefetchEvent(r.Plan.Cause.Call); r.Done != 0 {
			done = append(done, r.Done)
		}
	}
	for size := 0; len(done) > 0 && size < maxLoadBytes; {
		steps := s.Events(done)
		done = done[:0]
		for _, e := range steps {
			if size += len(e.Payload); e.Data.(*run.StepFinished).Earlier != 0 {
				done = append(done, e.Data.(*run.StepFinished).Earlier)
			}
		}
	}
}

func (r *LoadedRun) fill(s *eventstore.Session) {
	r.input, r.activity = s.Event(r.State.Input), s.Event(r.Plan.Cause.Activity.Position())
	if r.Plan.Cause.Change == record.Deleted || r.Plan.Test {
		r.record, r.recordVersion = record.DataOf(r.activity), versionIn(r.activity)
	} else {
		r.record, r.recordVersion = recordstate.Data(s, r.Record), recordstate.Get(s, r.Record).Version
	}
	if f, ok := r.activity.Data.(record.Versioned); ok && r.Step().Uses.Prior {
		r.prior = record.DataOf(s.Event(f.Prior()))
	}
	if r.rawBody = s.Event(r.Plan.Cause.Call).Payload; r.Done != 0 {
		r.steps = earlierSteps(s, r.Done)
	}
}

// versionIn returns the version of the record in an event that changed it, and otherwise zero.
func versionIn(e event.Event) int32 {
	if f, changes := e.Data.(*record.Changed); changes {
		return f.Version
	}
	return 0
}

func holdsLiveData(e event.Event) bool {
	f, changes := e.Data.(*record.Changed)
	return changes && f.Change != record.Deleted
}

type earlierStep struct {
	Status run.Status `json:"status"`
	Output data.JSON  `json:"output"`
}

func earlierSteps(s *eventstore.Session, done event.Position) data.JSON {
	steps := map[string]earlierStep{}
	for done != 0 {
		e := s.Event(done)
		f := e.Data.(*run.StepFinished)
		if _, taken := steps[f.Step]; !taken { // a workflow's own step may have the same id as the step that applies a responsibility
			steps[f.Step] = earlierStep{run.StepStatus(f.PassedBy), run.ResultOf(e).Output}
		}
		done = f.Earlier
	}
	return data.Encode(steps)
}

// Step is the step that the run has reached.
func (r *LoadedRun) Step() *workflow.Step { return r.Version.Step(r.State.Step) }

// Bytes returns roughly how much data the run holds.
func (r *LoadedRun) Bytes() int {
	return len(r.input.Payload) + max(len(r.activity.Payload), len(r.record)) + len(r.prior) + len(r.steps) + len(r.rawBody)
}

// Input returns the run's input, or nil if the input has been erased.
func (r *LoadedRun) Input() data.JSON { return run.InputOf(r.input, r.activity) }

// Scope returns what the step's expressions see.
func (r *LoadedRun) Scope(now time.Time, source rules.Source) *rules.Scope {
	scope := &rules.Scope{Now: now, Source: source}
	if a, ok := record.ActivityOf(r.activity); ok {
		scope = a.Scope(now, source)
	} else if r.activity.Payload != nil {
		scope.Trusted = record.Trusted(r.activity)
		scope.Activity = rules.Activity{ID: r.activity.ID(), Change: string(r.Plan.Cause.Change), At: r.activity.At, Ref: record.RefOf(r.activity)}
	}
	scope.Record, scope.Prior, scope.Input, scope.Steps = r.record, r.prior, r.Input(), r.steps
	if r.rawBody != nil {
		scope.RawBody = new(data.Parse(r.rawBody).Str)
	}
	return scope
}

// firingScope returns what the trigger's flow-control keys would have seen when the run was opened.
func (r *LoadedRun) firingScope(s *eventstore.Session, source rules.Source) *rules.Scope {
	scope := r.Scope(s.Now, source)
	scope.Input = run.InputOf(s.Event(r.Run.Position()), r.activity) // the original input, and not a gathered list
	if a, ok := record.ActivityOf(r.activity); !ok {
		scope.Record = scope.Input
	} else if scope.Prior = record.DataOf(s.Event(a.Prior())); r.Plan.Cause.Origin == run.Live {
		scope.Record = a.After()
	}
	return scope
}

// DeliveryID names the run's step, and is the same in every attempt.
func (r *LoadedRun) DeliveryID() string {
	return r.Plan.DeliveryID(r.Run, r.Plan.StepNumber(r.Step().ID, r.State.Step))
}

// SentItem returns the default body that an earlier attempt sent, given the run's state under that attempt's lease. It returns nil
// if some of the data has been erased or has expired since.
func SentItem(s *eventstore.Session, v *workflow.Version, state run.State) data.JSON {
	r := LoadedRun{State: state, Version: v, Plan: planOf(s, state)}
	r.triggerName = configuration.Of(s, state.Lease, event.TriggerSubject(state.Trigger)).TriggerNames.Name(state.Trigger)
	if r.fill(s); r.Plan.Cause.Change != record.Deleted && !r.Plan.Test && !r.Record.IsZero() {
		then := s.Event(timeline.AsOf(s, []event.Key{r.Record}, []event.Position{state.Lease})[0])
		if then.PayloadErased || recordstate.Get(s, r.Record).State == record.Tombstone {
			return nil
		}
		if r.record, r.recordVersion = nil, versionIn(then); holdsLiveData(then) {
			r.record = record.DataOf(then)
		}
	}
	if r.Input() == nil || s.Event(state.Done).PayloadErased || s.Event(r.Plan.Cause.Call).PayloadErased {
		return nil
	}
	return data.Encode(r.Item())
}
