package workflow

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/kinds"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/times"
)

// StepDefinition is a step as users write it: the fields that all kinds share, and the settings of the
// step's kind.
type StepDefinition struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	If       string    `json:"if,omitzero" doc:"A condition in CEL. If it is false, the run goes on to the next step."`
	Trusted  []string  `json:"trusted,omitempty" doc:"The trusted fields of an app event to give the step, such as message_id"`
	Settings data.JSON `json:",embed" hidden:"true"`
}

// StepSettings is the interface that every kind of step implements.
type StepSettings interface {
	// compile validates the settings, and sets the step's queue, retries and uses.
	compile(workflow string, s *Step) error
}

// StepTraits are the ways in which a kind of step differs from the others.
type StepTraits struct {
	// Filters says that the step does nothing itself, and that a false `if` ends the run.
	Filters bool
	// Paged says that the step takes many commits, so that no caller can wait for it.
	Paged bool
	// Waits says that the step does nothing but wait, so that it is never stuck and no caller can wait for it.
	Waits bool
	// OwnOutput says that Onset writes the step's output, which therefore cannot repeat a secret.
	OwnOutput bool
	// PublicStatus says that every role may read the member "status" of the step's output.
	PublicStatus bool
}

// StepKinds lists the kinds of step. Each also has an executor in handlers/runner.
var StepKinds = kinds.Family[StepSettings, StepTraits]{
	{Name: "approval", New: func() StepSettings { return &ApprovalStep{} }, Traits: StepTraits{Waits: true, OwnOutput: true}},
	{Name: "bulk", New: func() StepSettings { return &BulkStep{} }, Traits: StepTraits{Paged: true, OwnOutput: true}},
	{Name: "filter", New: func() StepSettings { return &FilterStep{} }, Traits: StepTraits{Filters: true}},
	{Name: "http", New: func() StepSettings { return &HTTPStep{} }, Traits: StepTraits{PublicStatus: true}},
	{Name: "publish", New: func() StepSettings { return &PublishStep{} }},
	{Name: "record", New: func() StepSettings { return &RecordStep{} }, Traits: StepTraits{OwnOutput: true}},
	{Name: "sleep", New: func() StepSettings { return &SleepStep{} }, Traits: StepTraits{Waits: true, OwnOutput: true}},
	{Name: "wait", New: func() StepSettings { return &WaitStep{} }, Traits: StepTraits{Waits: true, OwnOutput: true}},
	{Name: "worker", New: func() StepSettings { return &WorkerStep{} }},
}

// Step is a compiled step.
type Step struct {
	ID   string
	Kind string
	StepTraits
	If      *rules.Predicate
	Action  StepSettings
	Uses    rules.Uses
	Trusted []string
	Queue   Queue  // where the step's runs wait; the engine's queue unless the kind sets another
	Host    string // the host that the step calls, if its definition fixes that
	Retry   *Retry // nil if a failure is final
	// LeaseLimit, if set, is how long a worker may hold the step in one attempt.
	LeaseLimit time.Duration
	Calls      string // the workflow that the step starts, if any
}

func (d StepDefinition) compile(workflow string) (_ *Step, err error) {
	if err := data.CheckName("id", d.ID); err != nil {
		return nil, err
	}
	s := &Step{ID: d.ID, Kind: d.Kind, StepTraits: StepKinds.Traits(d.Kind), Trusted: d.Trusted, Queue: EngineQueue}
	if s.Action, err = StepKinds.Decode(d.Kind, d.Settings); err != nil {
		return nil, err
	}
	if s.If, err = rules.CompilePredicate(rules.InStep, d.If); err != nil {
		return nil, refusal.Within("if", err)
	}
	s.Uses.Add(s.If.Reads())
	if err := s.Action.compile(workflow, s); err != nil {
		return nil, err
	}
	return s, refusal.Within("retry", s.Retry.check())
}

// TrustedFields returns the trusted fields of an app event that the step asks for, or nil.
func (s *Step) TrustedFields(trusted data.JSON) data.JSON {
	if trusted == nil || len(s.Trusted) == 0 {
		return nil
	}
	return data.Without(trusted, func(name string) bool { return !slices.Contains(s.Trusted, name) })
}

// FirstQueue returns the queue where a run waits when it reaches the step. If the step has an `if`,
// the run goes to the engine first, because CEL does not run under the head lock.
func (s *Step) FirstQueue() Queue {
	if s.If != nil {
		return EngineQueue
	}
	return s.Queue
}

func (s *Step) template(field string, place rules.Place, text string) (*rules.Template, error) {
	t, err := rules.CompileTemplate(place, text)
	if err != nil {
		return nil, refusal.Within(field, err)
	}
	return t, refusal.Within(field, s.Uses.AddWithin(t.Uses))
}

// document compiles a JSON setting, or returns nil when it is not set.
func (s *Step) document(field string, place rules.Place, value data.JSON) (*rules.Document, error) {
	if value == nil {
		return nil, nil
	}
	d, err := rules.CompileDocument(place, value)
	if err != nil {
		return nil, refusal.Within(field, err)
	}
	return d, refusal.Within(field, s.Uses.AddWithin(d.Uses))
}

// Retry says how long a failing step is tried, and the longest pause between tries.
type Retry struct {
	For         *times.Duration `json:"for,omitzero" doc:"Default 72h; 0s tries once"`
	MaxBackoff  times.Duration  `json:"max_backoff,omitzero" doc:"Default 10m"`
	MaxAttempts int32           `json:"max_attempts,omitzero" doc:"The run fails after this many attempts at the step. By default only the time counts."`
}

const (
	defaultRetryWindow = 72 * time.Hour
	defaultMaxBackoff  = 10 * time.Minute
)

func (r *Retry) check() error {
	if r == nil {
		return nil
	}
	if r.MaxAttempts < 0 {
		return refusal.Field("max_attempts", "is at least 1")
	}
	return cmp.Or(times.Duration(r.Window()).Within("for", 0, 30*times.Day), r.MaxBackoff.Within("max_backoff", 10*time.Millisecond, times.Day))
}

// Window returns how long a failing step is tried.
func (r *Retry) Window() time.Duration {
	if r == nil || r.For == nil {
		return defaultRetryWindow
	}
	return time.Duration(*r.For)
}

// LongestPause bounds the time between two tries.
func (r *Retry) LongestPause() time.Duration { return r.MaxBackoff.Or(defaultMaxBackoff) }

// Allows reports whether another attempt may follow the given number of them.
func (r *Retry) Allows(attempts int32) bool {
	return r == nil || r.MaxAttempts == 0 || attempts < r.MaxAttempts
}
