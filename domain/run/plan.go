package run

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/workflow"
)

// MaxChain bounds the workflows in a chain of runs that caused one another.
const MaxChain = 20

// Cause is what led to a run or an outcome.
type Cause struct {
	Kind     string         `json:"kind"` // the trigger's kind, or manual, rerun, bulk or test
	Activity event.ID       `json:"activity,omitzero"`
	Change   record.Change  `json:"change,omitzero"`
	Record   event.Key      `json:"record,omitzero"`
	Origin   Origin         `json:"origin,omitzero"` // set only if the record's timeline shows the run or outcome
	Replay   bool           `json:"replay,omitzero"`
	Paged    bool           `json:"paged,omitzero"` // the activity waited for the end of its transaction, so later ones may have been evaluated first
	Run      event.ID       `json:"run,omitzero"`   // the run that is repeated, or whose bulk step started this run
	Slot     time.Time      `json:"slot,omitzero"`  // the time for which a schedule or a timer fired, or a run was started
	Date     time.Time      `json:"date,omitzero"`  // the record's date for which a date trigger fired
	Call     event.Position `json:"call,omitzero"`  // the position of the event with the call's raw body
	Task     event.ID       `json:"task,omitzero"`  // the replay, sweep, backfill or rerun that opened the run
}

// IsCall reports whether the cause is a call to an API trigger or a form's submission, or a replay of one.
func (c Cause) IsCall() bool { return c.Kind == "api" || c.Kind == "form" || c.Kind == "public_form" }

// Repeated returns the run whose input or call this cause uses again, or zero. It is set for a rerun, and
// for the replay of a call.
func (c Cause) Repeated() event.ID {
	if c.Kind == "rerun" || c.Replay {
		return c.Run
	}
	return event.ID{}
}

// Plan describes a run. Only the version and the flow control can change, and only when the run leaves
// a hold or is retried.
type Plan struct {
	Workflow       string              `json:"workflow"`
	Version        int                 `json:"version,omitzero"`
	Definition     event.Position      `json:"definition,omitzero"`
	Trigger        string              `json:"trigger,omitzero"`
	TriggerVersion int                 `json:"trigger_version,omitzero"`
	Cause          Cause               `json:"cause"`
	Chain          []string            `json:"chain,omitempty"`    // the workflows that led to this run
	Member         string              `json:"member,omitzero"`    // the member whose setup or form started the run
	External       []string            `json:"external,omitempty"` // the input's fields that come from outside
	Attended       bool                `json:"attended,omitzero"`
	Screen         *workflow.Screen    `json:"screen,omitzero"`
	Test           bool                `json:"test,omitzero"`
	Recheck        event.Position      `json:"recheck,omitzero"` // the position of the trigger state whose conditions must still hold
	Unique         event.Key           `json:"unique,omitzero"`
	Forced         bool                `json:"forced,omitzero"` // the run starts even if its unique key is taken
	Flow           *Flow               `json:"flow,omitzero"`
	Retried        bool                `json:"retried,omitzero"`
	Part           int                 `json:"part,omitzero"`     // the run's index among the runs of its firing
	Parts          int                 `json:"parts,omitzero"`    // the number of runs in the firing, if more than one
	Once           bool                `json:"once,omitzero"`     // the run is not a requested repeat, so its delivery ids derive from its cause
	Occasion       event.Key           `json:"occasion,omitzero"` // identifies the cause for delivery ids, if the activity's id cannot
	Trace          *event.TraceContext `json:"trace,omitzero"`
	// Numbered is set once a retry has changed the version. It has the id of every step of the run's versions, at the
	// index that the step's delivery id ends in.
	Numbered []string `json:"numbered,omitempty"`
}

// About names the workflow and the trigger that the run belongs to.
func (p *Plan) About() (workflow, trigger string) { return p.Workflow, p.Trigger }

// ShownCause returns the run's cause if a record's timeline shows the run's events, or else nil.
func (p *Plan) ShownCause() *Cause {
	if p.Cause.Origin == "" {
		return nil
	}
	return &p.Cause
}

// FirstStep returns the index of the run's first step. That is -1 if the run begins with a screen.
func (p *Plan) FirstStep() int32 {
	if p.Screen != nil {
		return -1
	}
	return 0
}

// PlanIn returns the plan in the event that State.Plan points to.
func PlanIn(e event.Event) *Plan {
	switch f := e.Data.(type) {
	case *Resumed:
		return &f.Plan
	case *Admitted:
		return f.Plan
	case *Retried:
		return &f.Plan
	}
	return &e.Data.(*Opened).Plan
}

// StepNumber returns the number that DeliveryID takes, for the step with an id and an index.
func (p *Plan) StepNumber(id string, index int32) int32 {
	if p.Numbered == nil || index < 0 {
		return index
	}
	return int32(slices.Index(p.Numbered, id))
}

// DeliveryID identifies a step of a run, and is the same in every attempt. The id also stays the same
// if the cause fires again after a database restore, unless the run is a requested repeat.
func (p *Plan) DeliveryID(run event.ID, step int32) string {
	if p.Once {
		cause := cmp.Or(p.Occasion, event.Key(p.Cause.Activity))
		run = event.ID(event.PlainKey(string(cause[:]), p.Workflow, p.Trigger, p.Member, strconv.Itoa(p.Part)))
	}
	return "msg_" + run.String() + "_" + strconv.Itoa(int(step))
}

// Agent returns the Agent to store with the writes that the run causes.
func (p *Plan) Agent(run event.ID) *record.Agent {
	return &record.Agent{Run: run, Chain: append(slices.Clone(p.Chain), p.Workflow)}
}

// Again returns the plan of a rerun. The rerun keeps the record and the trace. Of the trigger's rules,
// it keeps only the responsibility, and not even that if the run ended because the model found it irrelevant.
func (p *Plan) Again(run event.ID, input data.JSON, ended reason.Code) (Plan, error) {
	if input == nil {
		return Plan{}, record.ErrErased.Because("the run's input was erased or has expired, so it cannot be run again")
	} else if p.Test {
		return Plan{}, ErrTestRun.Because("a test cannot be run again as a live run; test the trigger again")
	}
	cause := Cause{Kind: "rerun", Run: run, Activity: p.Cause.Activity, Change: p.Cause.Change, Record: p.Cause.Record, Slot: p.Cause.Slot, Call: p.Cause.Call}
	again := Plan{Workflow: p.Workflow, Trigger: p.Trigger, TriggerVersion: p.TriggerVersion, Cause: cause, Member: p.Member, External: p.External, Screen: p.Screen, Trace: p.Trace}
	if ended == reason.Irrelevant {
		again.Screen = nil
	}
	return again, nil
}

// Explain returns the text of a reason. If the reason is about the chain of workflows, the text
// includes the chain.
func (p *Plan) Explain(r reason.Code) string {
	if r == reason.LoopDetected || r == reason.ChainTooLong {
		return r.Text() + ": " + strings.Join(p.Agent(event.ID{}).Chain, " → ")
	}
	return r.Text()
}

func (p *Plan) initialState(run event.ID, e event.Event) State {
	return State{
		Test: p.Test,

		Run: run, Workflow: p.Workflow, Trigger: p.Trigger, Definition: p.Definition, Record: p.Cause.Record,
		Member: p.Member, Step: p.FirstStep(), Plan: e.Position, Last: e.Position, Guarded: p.Recheck != 0 || p.Flow != nil || !p.Unique.IsZero(),
	}
}

// AutoInput is the input of a run whose trigger builds none.
func AutoInput(ref data.Reference) data.JSON {
	return data.Encode(autoInput{inputObject{ref.Connection, ref.Type, ref.ID}})
}

//easyjson:json
type autoInput struct {
	Object inputObject `json:"input_object"`
}

// inputObject is a data.Reference with nothing embedded, because a generated encoder would put embedded fields last.
type inputObject struct {
	Connection string `json:"connection"`
	Type       string `json:"type"`
	ID         string `json:"id"`
}

// InputOf returns a run's input, given the event that holds the input and the activity that caused the
// run. It returns nil if the input was erased.
func InputOf(holder, activity event.Event) data.JSON {
	if holder.Payload != nil || holder.PayloadErased || activity.Payload == nil {
		return holder.Payload
	}
	return AutoInput(record.RefOf(activity))
}
