// Package config reads and changes what a workspace has defined: its settings, secrets, record types,
// workflows, triggers, setups and modules.
package config

import (
	"cmp"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
)

// Configuration is a set of definitions by name, in the form that configuration files have.
type Configuration struct {
	Connections map[string]connection.Definition `json:"connections,omitempty"`
	RecordTypes map[string]record.TypeDefinition `json:"record_types,omitempty" doc:"By connection/type"`
	Workflows   map[string]ConfiguredWorkflow    `json:"workflows,omitempty"`
	Triggers    map[string]trigger.Definition    `json:"triggers,omitempty"`
}

// ConfiguredWorkflow is the published version of a workflow, or its draft if it has none.
type ConfiguredWorkflow struct {
	workflow.Definition
	Published *bool `json:"published,omitzero" doc:"Default true; false saves the draft and leaves no version to run"`
}

// GetConfiguration reads the current configuration. Applying the result changes nothing.
func GetConfiguration(c *call.Call) (Configuration, error) {
	return call.Query(c, func(s *eventstore.Session) (Configuration, error) {
		return currentConfiguration(configuration.Current(s)), nil
	})
}

// currentConfiguration returns a catalog's definitions. It leaves out the workflows and triggers of modules, which
// configuration files neither change nor prune.
func currentConfiguration(cat *catalog.Catalog) Configuration {
	c := Configuration{map[string]connection.Definition{}, map[string]record.TypeDefinition{}, map[string]ConfiguredWorkflow{}, map[string]trigger.Definition{}}
	for name, declared := range cat.Connections {
		c.Connections[name] = declared.Definition
	}
	for of, t := range cat.RecordTypes {
		c.RecordTypes[of.String()] = t.Definition
	}
	for name, w := range cat.Workflows {
		if cat.ModuleOf(name) == "" {
			c.Workflows[name] = ConfiguredWorkflow{cmp.Or(w.Published, w.Draft).Definition(), unlessTrue(w.Published != nil)}
		}
	}
	for name, t := range cat.Triggers {
		if cat.ModuleOf(name) == "" {
			d := t.Definition()
			d.Enabled = unlessTrue(t.Enabled)
			c.Triggers[cat.TriggerNames.Name(name)] = d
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
	connections map[string]*connection.Compiled
	types       map[string]data.RecordType
	drafts      map[string]*workflow.Version
	rules       map[string]*trigger.Rule
}

// Check validates the definitions as far as they can be without a workspace.
func (c Configuration) Check() error {
	_, err := c.parse()
	return err
}

func (c Configuration) parse() (parsedConfiguration, error) {
	p := parsedConfiguration{map[string]*connection.Compiled{}, map[string]data.RecordType{}, map[string]*workflow.Version{}, map[string]*trigger.Rule{}}
	return p, cmp.Or(
		refusal.InOrder("connections", c.Connections, func(name string, d connection.Definition) (err error) {
			p.connections[name], err = connection.Compile(name, d)
			return err
		}),
		refusal.InOrder("record_types", c.RecordTypes, func(name string, d record.TypeDefinition) (err error) {
			p.types[name], err = data.ParseRecordType(name)
			return cmp.Or(err, d.Check(p.types[name]))
		}),
		refusal.InOrder("workflows", c.Workflows, func(name string, w ConfiguredWorkflow) (err error) {
			p.drafts[name], err = workflow.Parse(name, w.Definition)
			return err
		}),
		refusal.InOrder("triggers", c.Triggers, func(name string, d trigger.Definition) (err error) {
			p.rules[name], err = trigger.Parse(d)
			return cmp.Or(data.CheckName("name", name), err)
		}),
	)
}
