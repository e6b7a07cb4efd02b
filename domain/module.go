package domain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// ErrUnknownModule refuses a module, or a version of one, that was never published.
var ErrUnknownModule = refusal.New(refusal.NotFound, "unknown_module")

// moduleSeparator stands between a module's name and its own name for a workflow or trigger.
const moduleSeparator = "."

// ModuleDefinition is workflows and triggers that any workspace can connect.
type ModuleDefinition struct {
	Title     string                        `json:"title,omitzero"`
	Workflows map[string]WorkflowDefinition `json:"workflows"`
	Triggers  map[string]TriggerDefinition  `json:"triggers,omitempty"`
}

// ModuleVersion is one immutable version in the catalogue, which the system workspace holds.
type ModuleVersion struct {
	Name        string
	Number      int
	Position    Position
	PublishedAt time.Time
	source      data.JSON
}

// Definition reads the version as it was published.
func (v *ModuleVersion) Definition() ModuleDefinition { return stored[ModuleDefinition](v.source) }

// Check refuses a module that is not valid, or not whole, on its own.
func (d ModuleDefinition) Check(name string) error {
	if strings.Contains(name, moduleSeparator) {
		return refusal.Field("name", "a module's name has no %q, which parts it from the names of its workflows", moduleSeparator)
	} else if len(d.Workflows) == 0 {
		return refusal.Field("workflows", "a module has at least one")
	}
	return cmp.Or(
		data.CheckName("name", name), data.CheckLimits(data.Encode(d)),
		InOrder("workflows", d.Workflows, func(own string, w WorkflowDefinition) error {
			_, err := ParseWorkflow(own, w)
			for i, step := range w.Steps {
				if step.Kind == "bulk" {
					err = cmp.Or(err, refusal.Within(stepField(i), d.require(data.Parse(step.Settings).Get("workflow").Str)))
				}
			}
			return cmp.Or(err, data.CheckName("name", name+moduleSeparator+own))
		}),
		InOrder("triggers", d.Triggers, func(own string, t TriggerDefinition) error {
			_, err := ParseTrigger(t)
			return cmp.Or(data.CheckName("name", own), data.CheckName("name", name+moduleSeparator+own), err, d.require(t.Workflow))
		}),
	)
}

func (d ModuleDefinition) require(workflow string) error {
	if _, has := d.Workflows[workflow]; !has {
		return refusal.Field("workflow", "%.140q is not one of the module's workflows", workflow)
	}
	return nil
}

// InOrder goes through a section by name, and places the first refusal in it.
func InOrder[D any](section string, definitions map[string]D, f func(string, D) error) error {
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		if err := f(name, definitions[name]); err != nil {
			return refusal.Within(section+"."+name, err)
		}
	}
	return nil
}

// Module finds a version in the catalogue, or with zero the latest.
func (c *Catalog) Module(name string, number int) (*ModuleVersion, error) {
	versions := c.Modules[name]
	if len(versions) == 0 {
		return nil, ErrUnknownModule.Because("there is no module %.140q; GET /v1/modules lists them", name)
	} else if number < 0 || number > len(versions) {
		return nil, ErrUnknownModule.Because("%q has no version %d; its latest is %d", name, number, len(versions))
	}
	return versions[cmp.Or(number, len(versions))-1], nil
}

// PublishModule makes a checked definition the next version, and gives its number. It
// is not published again if it is the latest, or if a repeated request published it once.
func (c *Catalog) PublishModule(name string, d ModuleDefinition, repeated bool) (int, []Draft) {
	source, versions := data.Encode(d), c.Modules[name]
	for _, v := range slices.Backward(versions) {
		if (repeated || v.Number == len(versions)) && data.Equal(v.source, source) {
			return v.Number, nil
		}
	}
	return len(versions) + 1, []Draft{{&ModulePublished{name, len(versions) + 1}, source}}
}

// ModulePublished has the version's definition as its payload.
type ModulePublished struct {
	Module  string `json:"module"`
	Version int    `json:"version"`
}

func (*ModulePublished) Type() string       { return "module.published" }
func (f *ModulePublished) Subject() Subject { return Subject{SubjectModule, f.Module} }

func (f *ModulePublished) configure(c *Catalog, e Event) {
	c.Modules[f.Module] = append(c.Modules[f.Module], &ModuleVersion{f.Module, f.Version, e.Position, e.At, e.Payload})
}
