package config

import (
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rename"
	"github.com/onset-engine/onset/domain/trigger"
)

// underKeys returns the application and its parsed form with each trigger under its key in place of its name. It also returns the events
// that give the triggers the application's names. An earlier name needs no renamed_from, so reverting a rename just works.
func (a Application) underKeys(cat *catalog.Catalog, p parsedConfiguration) (_ Application, _ parsedConfiguration, renames []event.Pending, _ error) {
	definitions, rules, names := map[string]trigger.Definition{}, map[string]*trigger.Rule{}, map[string]string{}
	err := refusal.InOrder("triggers", a.Triggers, func(name string, d trigger.Definition) error {
		key, err := keyOf(cat, name, d.RenamedFrom)
		if other := names[key]; other != "" {
			return refusal.ErrInvalid.Because("%q and %q are names of one trigger, which keeps every name that it has had; give the new trigger another name", other, name)
		} else if t := cat.Triggers[key]; t != nil && cat.TriggerNames.Name(key) != name {
			renames = append(renames, event.Pending{Data: &rename.Renamed{Trigger: key, Workflow: t.Workflow, Name: name}})
		}
		definitions[key], rules[key], names[key] = d, p.rules[name], name
		return err
	})
	a.Triggers, p.rules = definitions, rules
	return a, p, renames, err
}

// keyOf returns the key of the trigger that a definition stands for. Once the old name is gone, renamed_from does nothing.
func keyOf(cat *catalog.Catalog, name, renamedFrom string) (string, error) {
	key, old := cat.TriggerNames.Key(name), cat.TriggerNames.Key(renamedFrom)
	switch {
	case renamedFrom == "" || cat.Triggers[old] == nil || old == key:
		return key, nil
	case cat.Revision(event.TriggerSubject(key)) != 0:
		return key, refusal.Field("renamed_from", "both %q and %q exist; delete one of them, or remove renamed_from", renamedFrom, name)
	}
	return old, nil
}

// withRenames returns a configuration from before some renames with its triggers under their new names, and the old name for each new one.
func withRenames(before Configuration, was, now rename.Names) (_ Configuration, renamedFrom map[string]string) {
	triggers, renamedFrom := map[string]trigger.Definition{}, map[string]string{}
	for _, name := range slices.Collect(maps.Keys(before.Triggers)) {
		next := name
		if key := was.Key(name); now.Name(key) != was.Name(key) {
			next = now.Name(key)
			renamedFrom[next] = name
		}
		triggers[next] = before.Triggers[name]
	}
	before.Triggers = triggers
	return before, renamedFrom
}

// addRenames marks the changes of the triggers that were renamed, and adds one for each trigger that has changed in no other way.
func (applied *Applied) addRenames(after Configuration, renamedFrom map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(renamedFrom)) {
		i := slices.IndexFunc(applied.Changes, func(c AppliedChange) bool { return c.Kind == event.SubjectTrigger && c.Name == name })
		if i < 0 {
			same := data.Encode(after.Triggers[name])
			i, applied.Unchanged = len(applied.Changes), max(applied.Unchanged-1, 0)
			applied.Changes = append(applied.Changes, AppliedChange{Kind: event.SubjectTrigger, Name: name, Change: record.Updated, Before: same, After: same})
		}
		applied.Changes[i].RenamedFrom = renamedFrom[name]
	}
}
