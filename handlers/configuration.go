package handlers

import (
	"cmp"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
)

// Configuration is definitions by name, as files hold them.
type Configuration struct {
	RecordTypes map[string]domain.TypeDefinition    `json:"record_types,omitempty" doc:"By connection/type"`
	Workflows   map[string]ConfiguredWorkflow       `json:"workflows,omitempty"`
	Triggers    map[string]domain.TriggerDefinition `json:"triggers,omitempty"`
}

// ConfiguredWorkflow is the published version of a workflow, or its draft if it has none.
type ConfiguredWorkflow struct {
	domain.WorkflowDefinition
	Published *bool `json:"published,omitzero" doc:"Default true; false saves the draft and leaves no version to run"`
}

// Configuration reads what is in force, in a form that applies back unchanged.
func (c *Call) Configuration() (Configuration, error) {
	return ask(c, func(s *eventstore.Session) (Configuration, error) { return inForce(configuration.Current(s)), nil })
}

// inForce leaves out what modules brought, which files neither change nor prune.
func inForce(catalog *domain.Catalog) Configuration {
	c := Configuration{map[string]domain.TypeDefinition{}, map[string]ConfiguredWorkflow{}, map[string]domain.TriggerDefinition{}}
	for of, t := range catalog.RecordTypes {
		c.RecordTypes[of.String()] = t.Definition
	}
	for name, w := range catalog.Workflows {
		if catalog.ModuleOf(name) == "" {
			c.Workflows[name] = ConfiguredWorkflow{cmp.Or(w.Published, w.Draft).Definition(), unlessTrue(w.Published != nil)}
		}
	}
	for name, t := range catalog.Triggers {
		if catalog.ModuleOf(name) == "" {
			d := t.Definition()
			d.Enabled = unlessTrue(t.Enabled)
			c.Triggers[name] = d
		}
	}
	return c
}

func unlessTrue(set bool) *bool {
	if set {
		return nil
	}
	return &set
}

type parsedConfiguration struct {
	types  map[string]data.RecordType
	drafts map[string]*domain.Version
	rules  map[string]*domain.TriggerRule
}

// Check validates the definitions as far as they can be without a workspace.
func (c Configuration) Check() error {
	_, err := c.parse()
	return err
}

func (c Configuration) parse() (parsedConfiguration, error) {
	p := parsedConfiguration{map[string]data.RecordType{}, map[string]*domain.Version{}, map[string]*domain.TriggerRule{}}
	return p, cmp.Or(
		domain.InOrder("record_types", c.RecordTypes, func(name string, d domain.TypeDefinition) (err error) {
			p.types[name], err = data.ParseRecordType(name)
			return cmp.Or(err, d.Check())
		}),
		domain.InOrder("workflows", c.Workflows, func(name string, w ConfiguredWorkflow) (err error) {
			p.drafts[name], err = domain.ParseWorkflow(name, w.WorkflowDefinition)
			return err
		}),
		domain.InOrder("triggers", c.Triggers, func(name string, d domain.TriggerDefinition) (err error) {
			p.rules[name], err = domain.ParseTrigger(d)
			return cmp.Or(data.CheckName("name", name), err)
		}),
	)
}
