package config

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/projections/recordstate"
)

// applier is one attempt to apply a configuration. Its catalog is updated with each event that it emits.
type applier struct {
	Application
	parsedConfiguration
	tx      *eventstore.Tx // nil when a configuration is only validated
	emit    func([]event.Pending, error) error
	now     time.Time
	catalog *catalog.Catalog
	module  string // the module being applied, or empty for the workspace's own definitions
	visited map[string]bool
	pruned  map[string]bool  // the workflows that were pruned
	refused map[string]error // refusals, by the definition's path
}

// unindexed lists the types whose stored records lack links for a new reference.
func (a *applier) unindexed(indexed []data.RecordType) (types []data.RecordType) {
	for name, of := range a.types {
		d, t := a.RecordTypes[name], a.catalog.RecordTypes[of]
		linked := slices.Contains(indexed, of) && t != nil &&
			!slices.ContainsFunc(d.References(), func(field string) bool { return !slices.Contains(t.Linked, field) })
		if !linked && decide.IndexRecordType(a.catalog, of, d) != nil && len(recordstate.OfType(a.tx.Session, of, math.MaxInt64, 1)) > 0 {
			types = append(types, of)
		}
	}
	return types
}

// apply emits the changes. Where it can, it saves triggers before it publishes workflows, so that steps are checked
// against the triggers' new outputs.
func (a *applier) apply() error {
	a.visited, a.pruned, a.refused = map[string]bool{}, map[string]bool{}, map[string]error{}
	for _, step := range []func() error{a.checkEditable, a.prune, a.declare} {
		if err := step(); err != nil {
			return err
		}
	}
	a.saveTriggers(func(w *workflow.Workflow) bool { return w != nil && len(w.Versions) > 0 })
	for _, name := range slices.Sorted(maps.Keys(a.drafts)) {
		a.publishWithCallees(name)
	}
	a.saveTriggers(func(*workflow.Workflow) bool { return true })
	return a.refusals()
}

// maxRefusals limits how many refusals one reply lists.
const maxRefusals = 100

// addRefusal records why a definition was refused, so that the other definitions can still be tried.
func (a *applier) addRefusal(path string, err error) {
	if err != nil && a.refused[path] == nil {
		a.refused[path] = refusal.Within(path, err)
	}
}

// refusals joins the recorded refusals, with workflows before triggers.
func (a *applier) refusals() error {
	var all []error
	for _, section := range []string{"workflows.", "triggers."} {
		for _, path := range slices.Sorted(maps.Keys(a.refused)) {
			if _, isRefusal := errors.AsType[*refusal.Error](a.refused[path]); !isRefusal {
				return a.refused[path]
			} else if strings.HasPrefix(path, section) && len(all) < maxRefusals {
				all = append(all, a.refused[path])
			}
		}
	}
	return refusal.Join(all)
}

func (a *applier) checkEditable() error {
	if a.module != "" {
		return nil
	}
	return cmp.Or(
		refusal.InOrder("workflows", a.Workflows, func(name string, _ ConfiguredWorkflow) error { return a.catalog.Editable(name) }),
		refusal.InOrder("triggers", a.Triggers, func(name string, _ trigger.Definition) error { return a.catalog.Editable(name) }),
	)
}

func (a *applier) prune() error {
	if !a.Prune {
		return nil
	}
	return cmp.Or(
		refusal.InOrder("triggers", prunable(a, a.catalog.Triggers, a.Triggers), func(name string, _ *trigger.Trigger) error {
			return a.emit(decide.DeleteTrigger(a.catalog, name))
		}),
		refusal.InOrder("workflows", prunable(a, a.catalog.Workflows, a.Workflows), func(name string, w *workflow.Workflow) error {
			a.pruned[name] = true
			return a.emit(w.Delete(), nil)
		}),
		refusal.InOrder("connections", without(a.catalog.Connections, a.Connections), func(name string, _ *connection.Connection) error {
			if a.module == "" && a.tx != nil {
				vault.Delete(a.tx, vault.WebhookToken, name)
			}
			return a.emit(event.If(a.module == "", connection.Delete(name)), nil)
		}),
		refusal.InOrder("record_types", without(currentConfiguration(a.catalog).RecordTypes, a.RecordTypes), func(name string, _ record.TypeDefinition) error {
			of, _ := data.ParseRecordType(name)
			if keys := decide.ForeignKeys(a.catalog, of); a.module == "" && len(keys) > 0 {
				return a.emit(decide.SaveRecordType(a.catalog, of, decide.WithReferences(record.TypeDefinition{}, keys)), nil)
			} else if a.module != "" {
				return nil
			}
			return a.emit(decide.DeleteRecordType(a.catalog, of))
		}),
	)
}

// prunable returns the definitions that belong to the applied module or workspace, and that the application does not
// name.
func prunable[T, D any](a *applier, all map[string]T, named map[string]D) map[string]T {
	rest := without(all, named)
	maps.DeleteFunc(rest, func(name string, _ T) bool { return a.catalog.ModuleOf(name) != a.module })
	return rest
}

func without[T, D any](all map[string]T, named map[string]D) map[string]T {
	rest := maps.Clone(all)
	for name := range named {
		delete(rest, name)
	}
	return rest
}

func (a *applier) declare() error {
	return cmp.Or(
		refusal.InOrder("connections", a.connections, func(name string, d *connection.Compiled) error {
			return a.emit(decide.SaveConnection(a.catalog, name, d))
		}),
		refusal.InOrder("record_types", a.RecordTypes, func(name string, d record.TypeDefinition) error {
			of := a.types[name]
			return a.emit(decide.SaveRecordType(a.catalog, of, decide.WithReferences(d, decide.ForeignKeys(a.catalog, of))), nil)
		}),
	)
}

// saveTriggers saves the triggers whose workflow passes the filter. It skips the triggers of a refused workflow, which
// would fail for that reason alone.
func (a *applier) saveTriggers(filter func(*workflow.Workflow) bool) {
	for _, name := range slices.Sorted(maps.Keys(a.rules)) {
		if rule := a.rules[name]; filter(a.catalog.Workflows[rule.Workflow]) && a.refused["workflows."+rule.Workflow] == nil {
			a.addRefusal("triggers."+a.catalog.TriggerNames.Name(name), a.saveTrigger(name, rule))
		}
	}
}

func (a *applier) saveTrigger(name string, rule *trigger.Rule) error {
	if a.pruned[rule.Workflow] {
		return refusal.Field("workflow", "%q would be pruned; add it to the configuration, or remove this trigger", rule.Workflow)
	}
	if a.staysOff(name) {
		off := *rule
		off.Enabled = new(false)
		rule = &off
	}
	return a.emit(decide.SaveTrigger(a.catalog, name, rule, a.now))
}

// staysOff reports whether someone has switched a trigger off, and its definition does not say whether it is enabled.
func (a *applier) staysOff(name string) bool {
	t := a.catalog.Triggers[name]
	return a.module == "" && a.Triggers[name].Enabled == nil && t != nil && !t.Enabled && t.OffFor == ""
}

// triggersWhere names the configuration's triggers for which a condition holds, sorted.
func (a *applier) triggersWhere(holds func(key string) bool) (names []string) {
	for key := range a.Triggers {
		if holds(key) {
			names = append(names, a.catalog.TriggerNames.Name(key))
		}
	}
	slices.Sort(names)
	return names
}

// withoutToken lists the configuration's API triggers and webhooks that nobody can call yet.
func (a *applier) withoutToken() []string {
	names := a.triggersWhere(a.needsToken)
	for _, name := range slices.Sorted(maps.Keys(a.Connections)) {
		if c := a.catalog.Connections[name]; c != nil && c.NeedsToken() {
			names = append(names, "connections/"+name)
		}
	}
	return names
}

func (a *applier) needsToken(name string) bool {
	t := a.catalog.Triggers[name]
	return t != nil && t.Traits().Address == trigger.HookAddress && t.NeedsToken()
}

// publishWithCallees publishes a workflow, after the workflows that its bulk steps start.
func (a *applier) publishWithCallees(name string) {
	draft, path := a.drafts[name], "workflows."+name
	if draft == nil || a.visited[name] {
		return
	}
	a.visited[name] = true
	for i := int32(0); draft.Step(i) != nil; i++ {
		if callee := draft.Step(i).Calls; a.pruned[callee] {
			a.addRefusal(path, refusal.ErrInvalid.Because("it starts %q, which would be pruned; add that to the configuration", callee))
		} else if callee != "" {
			if a.publishWithCallees(callee); a.refused["workflows."+callee] != nil {
				a.addRefusal(path, refusal.ErrInvalid.Because("it starts %q, which has a mistake; fix that", callee))
			}
		}
	}
	a.addRefusal(path, a.publish(name, draft))
}

// publish saves a workflow, and publishes or unpublishes it. If the published version already equals the definition, it
// changes nothing, and keeps any draft.
func (a *applier) publish(name string, draft *workflow.Version) error {
	wanted := *cmp.Or(a.Workflows[name].Published, new(true))
	if w := a.catalog.Workflows[name]; wanted && w != nil && w.Published != nil && data.Equal(w.Published.Source, draft.Source) {
		return nil
	}
	_ = a.emit(decide.SaveWorkflow(a.catalog, draft), nil)
	if !wanted {
		return a.emit(a.catalog.Workflows[name].Unpublish(), nil)
	}
	return a.emit(decide.Publish(a.catalog, a.catalog.Workflows[name], a.now))
}
