package domain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// StepDefinition is a step as users write it: what all kinds have, and beside
// that the settings of its own kind.
type StepDefinition struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	If       string    `json:"if,omitzero" doc:"CEL; the step is passed over when false"`
	Trusted  []string  `json:"trusted,omitempty" doc:"The trusted fields of an app event to give the step, such as message_id"`
	Settings data.JSON `json:",embed" hidden:"true"`
}

// StepSettings are the fields of one kind of step.
type StepSettings interface {
	// compile validates the settings and fills in the step's action.
	compile(workflow string, s *Step) error
}

// StepKinds makes empty settings for each kind of step.
var StepKinds = map[string]func() StepSettings{
	"worker":  func() StepSettings { return &WorkerStep{} },
	"http":    func() StepSettings { return &HTTPStep{} },
	"publish": func() StepSettings { return &PublishStep{} },
	"filter":  func() StepSettings { return &FilterStep{} },
	"record":  func() StepSettings { return &RecordStep{} },
	"bulk":    func() StepSettings { return &BulkStep{} },
}

// Step is a compiled step.
type Step struct {
	ID      string
	Kind    string
	If      *rules.Predicate
	Action  StepSettings
	Uses    rules.Uses
	Trusted []string
	lane    Lane   // where its runs wait; the engine's lane unless the kind says otherwise
	retry   *Retry // nil if a failure is final
	calls   string // the workflow that it starts, if any
}

func (d StepDefinition) compile(workflow string) (_ *Step, err error) {
	if err := data.CheckName("id", d.ID); err != nil {
		return nil, err
	}
	s := &Step{ID: d.ID, Kind: d.Kind, Trusted: d.Trusted, lane: EngineLane}
	if s.Action, err = settingsOf(StepKinds, d.Kind, d.Settings); err != nil {
		return nil, err
	}
	if s.If, err = rules.CompilePredicate(rules.InStep, d.If); err != nil {
		return nil, refusal.Within("if", err)
	}
	s.Uses.Add(s.If.Reads())
	if err := s.Action.compile(workflow, s); err != nil {
		return nil, err
	}
	return s, refusal.Within("retry", s.retry.check())
}

// settingsOf reads the fields that belong to a step's or a trigger's kind.
func settingsOf[S any](kinds map[string]func() S, kind string, fields data.JSON) (settings S, _ error) {
	create, known := kinds[kind]
	if !known {
		return settings, refusal.Field("kind", "%.40q is not a kind; use one of %s", kind, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	if settings = create(); fields == nil {
		return settings, nil
	}
	return settings, refusal.OnLine(0, data.Decode(fields, &settings))
}

// Given gives those of an event's trusted fields that the step asks for, or nil.
func (s *Step) Given(trusted data.JSON) data.JSON {
	if trusted == nil || len(s.Trusted) == 0 {
		return nil
	}
	return data.Without(trusted, func(name string) bool { return !slices.Contains(s.Trusted, name) })
}

// FirstLane is where a run waits when it reaches the step. One that has an
// `if` goes to the engine first, as CEL does not run under the head lock.
func (s *Step) FirstLane() Lane {
	if s.If != nil {
		return EngineLane
	}
	return s.lane
}

// check refuses a step that needs a secret, a workflow or an earlier step that is not there.
func (s *Step) check(c *Catalog, before []*Step) error {
	for _, name := range s.Uses.Secrets {
		if err := c.requireSecret(name); err != nil {
			return err
		}
	}
	for _, field := range s.Uses.Fields {
		id, readsStep := strings.CutPrefix(field, "steps.")
		if readsStep && !strings.Contains(id, ".") && !slices.ContainsFunc(before, func(s *Step) bool { return s.ID == id }) {
			return refusal.ErrInvalid.Because("it reads %s, and no earlier step has that id", field)
		}
	}
	if s.calls != "" && (c.Workflows[s.calls] == nil || len(c.Workflows[s.calls].Versions) == 0) {
		return refusal.Field("workflow", "%q has never been published; publish it first", s.calls)
	}
	return nil
}

func (s *Step) template(field string, place rules.Place, text string) (*rules.Template, error) {
	t, err := rules.CompileTemplate(place, text)
	if err != nil {
		return nil, refusal.Within(field, err)
	}
	return t, refusal.Within(field, s.Uses.AddWithin(t.Uses))
}

// document compiles a JSON setting, or gives nil when it is not set.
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
	For        *Duration `json:"for,omitzero" doc:"Default 72h; 0s tries once"`
	MaxBackoff Duration  `json:"max_backoff,omitzero" doc:"Default 10m"`
}

const (
	defaultRetryWindow = 72 * time.Hour
	defaultMaxBackoff  = 10 * time.Minute
)

func (r *Retry) check() error {
	if r == nil {
		return nil
	}
	return cmp.Or(Duration(r.window()).Within("for", 0, 30*Day), r.MaxBackoff.Within("max_backoff", 10*time.Millisecond, Day))
}

func (r *Retry) window() time.Duration {
	if r == nil || r.For == nil {
		return defaultRetryWindow
	}
	return time.Duration(*r.For)
}
