package handlers

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/records"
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

// Application asks for a configuration to be put in force.
type Application struct {
	Configuration
	Prune  bool `json:"prune,omitzero" doc:"Delete the record types, workflows and triggers that are not named"`
	DryRun bool `json:"dry_run,omitzero"`
}

// Applied is what an application changed, or in a dry run would.
type Applied struct {
	Changes   []AppliedChange `json:"changes"`
	Unchanged int             `json:"unchanged"`
}

// AppliedChange is what became of one definition.
type AppliedChange struct {
	Kind   domain.SubjectKind `json:"kind" enum:"record_type,workflow,trigger"`
	Name   string             `json:"name"`
	Change domain.Change      `json:"change" enum:"created,updated,deleted"`
	Before data.JSON          `json:"before,omitzero" doc:"In a dry run"`
	After  data.JSON          `json:"after,omitzero" doc:"In a dry run"`
}

// Configuration reads what is in force, in a form that applies back unchanged.
func (c *Call) Configuration() (Configuration, error) {
	return ask(c, func(s *eventstore.Session) (Configuration, error) { return inForce(configuration.Current(s)), nil })
}

func inForce(catalog *domain.Catalog) Configuration {
	c := Configuration{map[string]domain.TypeDefinition{}, map[string]ConfiguredWorkflow{}, map[string]domain.TriggerDefinition{}}
	for of, t := range catalog.RecordTypes {
		c.RecordTypes[of.String()] = t.Definition
	}
	for name, w := range catalog.Workflows {
		c.Workflows[name] = ConfiguredWorkflow{cmp.Or(w.Published, w.Draft).Definition(), unlessTrue(w.Published != nil)}
	}
	for name, t := range catalog.Triggers {
		d := t.Definition()
		d.Enabled = unlessTrue(t.Enabled)
		c.Triggers[name] = d
	}
	return c
}

func unlessTrue(set bool) *bool {
	if set {
		return nil
	}
	return &set
}

// errRehearsed rolls back an application that was only tried.
var errRehearsed = errors.New("rehearsed")

// Apply puts a configuration in force in one commit. Where it adds references
// to stored records, it is tried first, those are indexed, and then it commits.
func (c *Call) Apply(a Application) (Applied, error) {
	if c.once != nil {
		c.once.always = false // an application that changes nothing appends nothing
	}
	applied, unindexed, err := c.tryApply(a, nil)
	if err != nil || a.DryRun || len(unindexed) == 0 {
		return applied, err
	}
	for _, of := range unindexed {
		if err := c.indexAhead(of, a.RecordTypes[of.String()]); err != nil {
			return Applied{}, err
		}
	}
	if applied, unindexed, err = c.tryApply(a, unindexed); err == nil && len(unindexed) > 0 {
		err = domain.ErrConcurrentChange.Because("%s changed while references were being indexed; apply again", unindexed[0])
	}
	return applied, err
}

func (c *Call) indexAhead(of data.RecordType, d domain.TypeDefinition) error {
	err := c.service.store.Append(c.Workspace, eventstore.Command{Actor: c.Actor, Decide: func(tx *eventstore.Tx) error {
		return tx.EmitAll(configuration.Current(tx.Session).IndexRecordType(of, d), nil)
	}})
	if err != nil {
		return err
	}
	return c.index(of, d, func(*eventstore.Tx, *domain.Catalog) error { return nil })
}

// tryApply commits unless it is a dry run, or some types have yet to be indexed.
func (c *Call) tryApply(a Application, indexed []data.RecordType) (_ Applied, unindexed []data.RecordType, _ error) {
	parsed, err := a.parse()
	if err != nil {
		return Applied{}, nil, err
	}
	applied, err := command[Applied]{expect: a.expect, decide: func(tx *eventstore.Tx, catalog *domain.Catalog) (Applied, error) {
		reached := a.reach(catalog)
		before, work := reached(), applying{Application: a, parsedConfiguration: parsed, tx: tx, catalog: catalog}
		unindexed = work.unindexed(indexed)
		if err := work.apply(); err != nil {
			return Applied{}, err
		}
		applied := a.compare(before, reached())
		if a.DryRun || len(unindexed) > 0 {
			return applied, errRehearsed
		}
		return applied, nil
	}}.run(c)
	if errors.Is(err, errRehearsed) {
		return applied, unindexed, nil
	}
	return applied, nil, err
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
		inOrder("record_types", c.RecordTypes, func(name string, d domain.TypeDefinition) (err error) {
			p.types[name], err = data.ParseRecordType(name)
			return cmp.Or(err, d.Check())
		}),
		inOrder("workflows", c.Workflows, func(name string, w ConfiguredWorkflow) (err error) {
			p.drafts[name], err = domain.ParseWorkflow(name, w.WorkflowDefinition)
			return err
		}),
		inOrder("triggers", c.Triggers, func(name string, d domain.TriggerDefinition) (err error) {
			p.rules[name], err = domain.ParseTrigger(d)
			return cmp.Or(data.CheckName("name", name), err)
		}),
	)
}

// inOrder goes through a section by name, and places the first refusal in it.
func inOrder[D any](section string, definitions map[string]D, f func(string, D) error) error {
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		if err := f(name, definitions[name]); err != nil {
			return refusal.Within(section+"."+name, err)
		}
	}
	return nil
}

// applying is one try of an application. The catalog follows what it emits.
type applying struct {
	Application
	parsedConfiguration
	tx      *eventstore.Tx
	catalog *domain.Catalog
	visited map[string]bool
	pruned  map[string]bool // workflows
}

// unindexed lists the types whose stored records lack links for a new reference.
func (a *applying) unindexed(indexed []data.RecordType) (types []data.RecordType) {
	for name, of := range a.types {
		d, t := a.RecordTypes[name], a.catalog.RecordTypes[of]
		linked := slices.Contains(indexed, of) && t != nil &&
			!slices.ContainsFunc(d.References(), func(field string) bool { return !slices.Contains(t.Linked, field) })
		if !linked && a.catalog.IndexRecordType(of, d) != nil && len(records.OfType(a.tx.Session, of, math.MaxInt64, 1)) > 0 {
			types = append(types, of)
		}
	}
	return types
}

// apply saves triggers before the publishing where it can, so that steps are
// checked against what the triggers are about to give.
func (a *applying) apply() error {
	a.visited, a.pruned = map[string]bool{}, map[string]bool{}
	for _, step := range []func() error{a.prune, a.declare, a.saveExistingTriggers, a.publishAll, a.saveTriggers} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (a *applying) prune() error {
	if !a.Prune {
		return nil
	}
	return cmp.Or(
		inOrder("triggers", without(a.catalog.Triggers, a.Triggers), func(name string, _ *domain.Trigger) error {
			return a.tx.EmitAll(a.catalog.DeleteTrigger(name))
		}),
		inOrder("workflows", without(a.catalog.Workflows, a.Workflows), func(name string, w *domain.Workflow) error {
			a.pruned[name] = true
			return a.changeWorkflow(name, w.Delete(), nil)
		}),
		inOrder("record_types", without(inForce(a.catalog).RecordTypes, a.RecordTypes), func(name string, _ domain.TypeDefinition) error {
			of, _ := data.ParseRecordType(name)
			return a.tx.EmitAll(a.catalog.RecordTypes[of].Delete(), nil)
		}),
	)
}

func without[T, D any](all map[string]T, named map[string]D) map[string]T {
	rest := maps.Clone(all)
	for name := range named {
		delete(rest, name)
	}
	return rest
}

func (a *applying) declare() error {
	return inOrder("record_types", a.RecordTypes, func(name string, d domain.TypeDefinition) error {
		return a.tx.EmitAll(a.catalog.SaveRecordType(a.types[name], d), nil)
	})
}

func (a *applying) saveExistingTriggers() error {
	return inOrder("triggers", a.rules, func(name string, rule *domain.TriggerRule) error {
		if w := a.catalog.Workflows[rule.Workflow]; w == nil || len(w.Versions) == 0 {
			return nil
		}
		return a.saveTrigger(name, rule)
	})
}

func (a *applying) saveTriggers() error { return inOrder("triggers", a.rules, a.saveTrigger) }

func (a *applying) saveTrigger(name string, rule *domain.TriggerRule) error {
	if a.pruned[rule.Workflow] {
		return refusal.Field("workflow", "%q would be pruned; add it to the configuration, or remove this trigger", rule.Workflow)
	}
	return a.tx.EmitAll(a.catalog.SaveTrigger(name, rule, a.tx.Now))
}

func (a *applying) publishAll() (err error) {
	for _, name := range slices.Sorted(maps.Keys(a.drafts)) {
		if err == nil {
			err = a.publishWithCallees(name)
		}
	}
	return err
}

// publishWithCallees publishes first the workflows that bulk steps start.
func (a *applying) publishWithCallees(name string) error {
	draft := a.drafts[name]
	if draft == nil || a.visited[name] {
		return nil
	}
	a.visited[name] = true
	for i := int32(0); draft.Step(i) != nil; i++ {
		if bulk, calls := draft.Step(i).Action.(*domain.BulkStep); calls && a.pruned[bulk.Workflow] {
			return refusal.Field("workflows."+name, "it starts %q, which would be pruned; add that to the configuration", bulk.Workflow)
		} else if calls {
			if err := a.publishWithCallees(bulk.Workflow); err != nil {
				return err
			}
		}
	}
	return refusal.Within("workflows."+name, a.publish(name, draft))
}

// publish leaves a workflow that runs as written alone, with any draft that it has.
func (a *applying) publish(name string, draft *domain.Version) error {
	wanted := *cmp.Or(a.Workflows[name].Published, new(true))
	if w := a.catalog.Workflows[name]; wanted && w != nil && w.Published != nil && data.Equal(w.Published.Source, draft.Source) {
		return nil
	}
	_ = a.tx.EmitAll(a.catalog.SaveWorkflow(draft), nil)
	if !wanted {
		return a.changeWorkflow(name, a.catalog.Workflows[name].Unpublish(), nil)
	}
	drafts, err := a.catalog.Publish(a.catalog.Workflows[name], a.tx.Now)
	return a.changeWorkflow(name, drafts, err)
}

func (a *applying) changeWorkflow(name string, drafts []domain.Draft, err error) error {
	if err = a.tx.EmitAll(drafts, err); err == nil && len(drafts) > 0 {
		ledger.SettleHeld(a.tx, name)
	}
	return err
}

func (a Application) compare(before, after Configuration) Applied {
	changes := slices.Concat(
		differences(domain.SubjectRecordType, before.RecordTypes, after.RecordTypes),
		differences(domain.SubjectWorkflow, before.Workflows, after.Workflows),
		differences(domain.SubjectTrigger, before.Triggers, after.Triggers),
	)
	unchanged := len(a.RecordTypes) + len(a.Workflows) + len(a.Triggers)
	for i, change := range changes {
		if change.Change != domain.Deleted {
			unchanged--
		}
		if !a.DryRun { // an idempotency key keeps the result in the log
			changes[i].Before, changes[i].After = nil, nil
		}
	}
	return Applied{changes, max(unchanged, 0)}
}

func differences[D any](kind domain.SubjectKind, before, after map[string]D) (changes []AppliedChange) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(without(before, after))), maps.Keys(after))
	slices.Sort(names)
	for _, name := range names {
		change := AppliedChange{kind, name, domain.Updated, encoded(before, name), encoded(after, name)}
		switch {
		case change.Before == nil:
			change.Change = domain.Created
		case change.After == nil:
			change.Change = domain.Deleted
		case data.Equal(change.Before, change.After):
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

func encoded[D any](definitions map[string]D, name string) data.JSON {
	if d, found := definitions[name]; found {
		return data.Encode(d)
	}
	return nil
}
