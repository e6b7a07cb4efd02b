package domain

import (
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/data"
)

// Empty removes all that can fire, read an app or let anyone in, and switches the workspace off.
func (c *Catalog) Empty() (drafts []Draft) {
	triggers := map[string]string{}
	for name, draft := range c.TriggerDrafts {
		triggers[name] = draft.Workflow
	}
	for name, t := range c.Triggers {
		triggers[name] = t.Workflow
	}
	for _, workflow := range slices.Sorted(maps.Keys(c.Setups)) {
		drafts = append(drafts, each(c.Setups[workflow], func(member string) Fact { return &SetupDeleted{setupFact{workflow, member}} })...)
	}
	off, _ := c.ChangeSettings(data.JSON(`{"enabled":false}`))
	return slices.Concat(off, drafts,
		each(triggers, func(name string) Fact { return &TriggerDeleted{triggerFact{name, triggers[name]}} }),
		each(c.Workflows, func(name string) Fact { return &WorkflowDeleted{workflowFact{name}} }),
		each(c.Connected, func(name string) Fact { return &ModuleDisconnected{moduleFact{name}} }),
		each(c.Accounts, func(name string) Fact { return &AccountRemoved{name} }),
		each(c.Apps, func(name string) Fact { return &AppDeleted{name} }),
		each(c.Secrets, func(name string) Fact { return &SecretDeleted{name} }),
		each(c.Sessions, func(id string) Fact { return &SessionClosed{id} }),
		each(c.Members, func(id string) Fact { return &MemberRemoved{id} }),
		each(c.Keys, func(id string) Fact { return &KeyRevoked{id} }),
	)
}

func each[T any](named map[string]T, fact func(name string) Fact) (drafts []Draft) {
	for _, name := range slices.Sorted(maps.Keys(named)) {
		drafts = append(drafts, Draft{Fact: fact(name)})
	}
	return drafts
}
