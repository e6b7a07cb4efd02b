package workflow

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// MaxSteps bounds a workflow.
const MaxSteps = 100

// Definition is a workflow as users write it.
type Definition struct {
	Title string           `json:"title,omitzero"`
	Steps []StepDefinition `json:"steps"`
}

// Version is one immutable definition of a workflow. A draft has number zero.
type Version struct {
	Workflow string
	Number   int
	Position event.Position // the position of the event that holds the version, by which runs refer to it
	At       time.Time
	Actor    event.Actor
	Source   data.JSON
	steps    func() ([]*Step, error)
}

// Parse compiles a definition, with every check that does not depend on the workspace.
func Parse(name string, definition Definition) (*Version, error) {
	if err := data.CheckName("name", name); err != nil {
		return nil, err
	}
	v := newVersion(Version{Workflow: name, Source: data.Encode(definition)})
	if err := data.CheckLimits(v.Source); err != nil {
		return nil, err
	}
	_, err := v.Steps()
	return v, err
}

// VersionOf returns the version in a workflow.saved or workflow.published event. The version is
// compiled when it is first needed.
func VersionOf(e event.Event) *Version {
	v := Version{Position: e.Position, At: e.At, Actor: e.Actor, Source: e.Payload}
	switch f := e.Data.(type) {
	case *Saved:
		v.Workflow = f.Workflow
	case *Published:
		v.Workflow, v.Number = f.Workflow, f.Version
	}
	return newVersion(v)
}

func newVersion(v Version) *Version {
	v.steps = sync.OnceValues(v.compile)
	return &v
}

// Definition reads the version as it was written.
func (v *Version) Definition() Definition { return data.Stored[Definition](v.Source) }

// Steps returns the compiled steps. It compiles the version on the first call.
func (v *Version) Steps() ([]*Step, error) { return v.steps() }

// Step returns the step at an index, or nil after the last step. A negative index means ScreenStep.
// The version must be runnable.
func (v *Version) Step(index int32) *Step {
	if index < 0 {
		return ScreenStep
	}
	if steps, _ := v.Steps(); int(index) < len(steps) {
		return steps[index]
	}
	return nil
}

func (v *Version) compile() (steps []*Step, _ error) {
	definitions := v.Definition().Steps
	if len(definitions) > MaxSteps {
		return nil, refusal.Field("steps", "has more than the limit of %d steps", MaxSteps)
	}
	var all rules.Uses
	for i, definition := range definitions {
		step, err := definition.compile(v.Workflow)
		if err == nil {
			err = all.AddWithin(step.Uses)
		}
		if err == nil && slices.ContainsFunc(steps, func(s *Step) bool { return s.ID == step.ID }) {
			err = refusal.Field("id", "an earlier step is called %q too; give each its own id", step.ID)
		}
		if err != nil {
			return nil, refusal.Within(StepField(i), err)
		}
		steps = append(steps, step)
	}
	return steps, checkLinks(steps)
}

// HasWaitStep reports whether any step waits for records to change, without compiling the version.
func (v *Version) HasWaitStep() bool {
	return data.Parse(v.Source).Get(`steps.#(kind=="wait")`).Exists()
}

// StepField returns the field path of a step, for refusals.
func StepField(index int) string { return fmt.Sprintf("steps[%d]", index) }

// StepIDs returns the ids of the version's steps, in order.
func (v *Version) StepIDs() (ids []string) {
	steps, _ := v.Steps()
	for _, step := range steps {
		ids = append(ids, step.ID)
	}
	return ids
}
