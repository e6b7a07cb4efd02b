package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
)

// Use is a trigger or a setup that uses an account.
type Use struct {
	Workflow string `json:"workflow"`
	Trigger  string `json:"trigger,omitzero"`
	Member   string `json:"member,omitzero" doc:"The member whose setup this is"`
}

// AccountUses lists the triggers and setups that use an account.
func AccountUses(c *Catalog, a *provider.Account) []Use {
	uses := []Use{}
	for _, t := range c.FedTriggers() {
		if t.UsesAccount(a.Name) {
			uses = append(uses, Use{Workflow: t.Workflow, Trigger: t.Name})
		}
	}
	for _, workflow := range slices.Sorted(maps.Keys(c.Setups)) {
		if s := c.Setups[workflow][a.Member]; s != nil && s.Accounts[a.Provider] == a.Name {
			uses = append(uses, Use{Workflow: workflow, Member: a.Member})
		}
	}
	return uses
}

// SetupProblem explains why a trigger cannot read with a setup's accounts. It returns "" if there is
// no problem.
func SetupProblem(c *Catalog, s *trigger.Setup) string {
	for _, t := range c.PerMember(s.Workflow) {
		for _, name := range s.AccountsFor(t) {
			switch a := c.Accounts[name]; {
			case a == nil || a.Problem == nil:
			case a.Member != "":
				return fmt.Sprintf("The trigger %q cannot read with the account %q. %s", t.Name, a.Name, a.Problem.Text())
			default:
				return fmt.Sprintf("The trigger %q cannot read with the workspace's account, which an admin must reconnect.", t.Name)
			}
		}
	}
	return ""
}

// RealTime reports whether a caller can wait for the output of the workflow's published version, when
// the given triggers start it.
func RealTime(c *Catalog, workflowName string, triggers ...*trigger.Trigger) trigger.RealTime {
	var obstacles []string
	w := c.Workflows[workflowName]
	switch {
	case w == nil || w.Published == nil:
		return trigger.RealTime{Obstacles: []string{"Publish the workflow."}}
	case w.Paused:
		obstacles = append(obstacles, "Resume the workflow.")
	}
	for _, step := range w.Published.Definition().Steps {
		if traits := workflow.StepKinds.Traits(step.Kind); traits.Paged || traits.Waits {
			obstacles = append(obstacles, fmt.Sprintf("Move the %s step %q to another workflow.", step.Kind, step.ID))
		}
	}
	for _, t := range triggers {
		if h, err := t.Hook(); err == nil {
			obstacles = append(obstacles, h.Obstacles()...)
		}
	}
	return trigger.RealTime{Eligible: len(obstacles) == 0, Obstacles: obstacles}
}

// SecretUsers returns the workflows that have ever used a secret, including deleted workflows.
func SecretUsers(c *Catalog) run.SecretUsers {
	users := run.SecretUsers{}
	for _, v := range c.versions {
		if !users[v.Workflow] && run.FirstSecretStep(v) >= 0 {
			users[v.Workflow] = true
		}
	}
	return users
}
