package handlers

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runs"
)

// TriggerFilter chooses triggers. What is empty chooses all.
type TriggerFilter struct {
	Workflow, Kind string
	Text           string // in the name or the title, in any letter case
}

func (f TriggerFilter) match(name string, d domain.TriggerDefinition) bool {
	return (f.Workflow == "" || f.Workflow == d.Workflow) && (f.Kind == "" || f.Kind == d.Kind) &&
		strings.Contains(strings.ToLower(name+"\n"+d.Title), strings.ToLower(f.Text))
}

// names gives those that match, sorted, with the triggers that are only drafts so far.
func (f TriggerFilter) names(catalog *domain.Catalog) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(catalog.Triggers)), maps.Keys(catalog.TriggerDrafts))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		if f == (TriggerFilter{}) {
			return false
		} else if t := catalog.Triggers[name]; t != nil {
			return !f.match(name, t.Definition())
		}
		return !f.match(name, catalog.TriggerDrafts[name].Definition())
	})
}

// FindTriggers lists those that match, by name.
func (c *Call) FindTriggers(f TriggerFilter, q paging.Query) (paging.List[Trigger], error) {
	return ask(c, func(s *eventstore.Session) (found paging.List[Trigger], _ error) {
		var saved []*domain.Trigger
		c.service.catalogs.Latest(s, func(catalog *domain.Catalog) {
			names := f.names(catalog)
			place := func(name string) domain.Position {
				i, _ := slices.BinarySearch(names, name)
				return domain.Position(len(names) - i)
			}
			found = paging.Of(q, slices.Clone(names), place, func(name string) Trigger { return c.shownTrigger(catalog, name, s.Now) })
			for _, t := range found.Items {
				saved = append(saved, catalog.Triggers[t.Name])
			}
		})
		index := runs.In(s)
		for i := range found.Items {
			found.Items[i].addPresent(s, index, saved[i])
		}
		return found, nil
	}, runs.Projection.Name())
}

// Outline is what a trigger would give its runs, and when.
type Outline struct {
	Outputs []domain.Output
	ScheduleState
}

// Outline describes an edit that is not saved, or refuses it as a test would.
func (c *Call) Outline(name string, edit data.JSON) (Outline, error) {
	return latest(c, func(catalog *domain.Catalog, now time.Time) (o Outline, _ error) {
		t, err := edited(catalog, name, edit, now)
		if err != nil {
			return o, err
		}
		if s, err := t.Schedule(); err == nil {
			o.ScheduleState = scheduleState(s, false, now)
		}
		o.Outputs = t.Outputs()
		return o, nil
	})
}

// ModuleOf names the module that brought a workflow or trigger, and that alone can change it.
func (c *Call) ModuleOf(name string) (string, error) {
	return latest(c, func(catalog *domain.Catalog, _ time.Time) (string, error) { return catalog.ModuleOf(name), nil })
}

// SetupChoices are the settings of a setup that a workflow's per_member triggers go by.
type SetupChoices struct {
	Open      bool     // it has such a trigger
	Timed     bool     // one is a schedule
	Providers []string // whose accounts they read
}

// SetupChoices reads them.
func (c *Call) SetupChoices(workflow string) (SetupChoices, error) {
	return latest(c, func(catalog *domain.Catalog, _ time.Time) (choices SetupChoices, _ error) {
		for _, t := range catalog.PerMember(workflow) {
			choices.Open, choices.Timed = true, choices.Timed || t.Kind == "schedule"
			if l, err := t.Listener(); err == nil && len(domain.Providers[l.Provider].Methods) > 0 && !slices.Contains(choices.Providers, l.Provider) {
				choices.Providers = append(choices.Providers, l.Provider)
			}
		}
		return choices, nil
	})
}
