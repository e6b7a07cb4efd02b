package config

import (
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/lint"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/trigger"
)

// Validated is what Validate learns of a configuration that has no mistake.
type Validated struct {
	Warnings []lint.Warning
	Needs    Needs
}

// Validate applies a configuration to a workspace in memory, which has nothing but stand-ins for the configuration's needs. So it
// finds every mistake that does not depend on a real workspace.
func (c Configuration) Validate(now time.Time) (Validated, error) {
	parsed, err := c.parse()
	if err != nil {
		return Validated{}, err
	}
	cat, needs := catalog.New(), parsed.needs()
	var position event.Position
	fold := func(pending []event.Pending, err error) error {
		for i := 0; err == nil && i < len(pending); i++ {
			position++
			cat.Apply(event.Event{Position: position, At: now, Data: pending[i].Data, Payload: pending[i].Payload})
		}
		return err
	}
	_ = fold(needs.StandIns(), nil)
	attempt := applier{Application: Application{Configuration: c}, parsedConfiguration: parsed, catalog: cat, emit: fold, now: now}
	if err := attempt.apply(); err != nil {
		return Validated{}, err
	}
	return Validated{attempt.linter().warnings(), needs}, nil
}

// maxWarnings limits how many warnings one reply lists.
const maxWarnings = 1000

// linter holds what is needed to warn of an applied configuration. All of it is immutable, so the work is done after the commit.
type linter struct {
	parsedConfiguration
	declared record.DeclaredTypes
	triggers map[string][]*trigger.Trigger // by workflow
}

func (a *applier) linter() linter {
	l := linter{a.parsedConfiguration, a.catalog.RecordTypes, map[string][]*trigger.Trigger{}}
	for name := range a.drafts {
		l.triggers[name] = a.catalog.TriggersOf(name)
	}
	return l
}

func (l linter) warnings() (all []lint.Warning) {
	for _, name := range slices.Sorted(maps.Keys(l.drafts)) {
		var triggers []trigger.Definition
		for _, t := range l.triggers[name] {
			triggers = append(triggers, t.Definition())
		}
		all = append(all, lint.Workflow("workflows."+name, l.drafts[name].Definition(), triggers, l.declared)...)
	}
	for _, name := range slices.Sorted(maps.Keys(l.rules)) {
		all = append(all, lint.Trigger("triggers."+name, l.rules[name], l.declared)...)
	}
	return all[:min(len(all), maxWarnings)]
}
