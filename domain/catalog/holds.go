package catalog

import (
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
)

// Limits returns the flow-control limits that apply to a run now. A deleted trigger's last limits
// still apply to its runs, so that a deletion does not release them all at once.
func (c *Catalog) Limits(p *run.Plan) run.Limits {
	t := c.LastState(p.Trigger)
	for t != nil && t.Workflow != p.Workflow {
		t = t.Former
	}
	return t.Limits(p)
}

// Releasable reports whether the runs that a workflow's pause held can continue. The runs stay held
// for as long as a new run of the workflow would be skipped.
func (c *Catalog) Releasable(workflow string) bool {
	_, skip := c.Start(run.Plan{Workflow: workflow})
	return skip == "" && !c.Workflows[workflow].Paused
}

// MayHoldRuns reports whether a pause has ever held runs in this workspace.
func (c *Catalog) MayHoldRuns() bool { return c.everHeld }

// EverFrozen names the workflows that may have frozen runs, in order.
func (c *Catalog) EverFrozen() []string { return slices.Sorted(maps.Keys(c.freezes)) }

// Freezes reports whether a pause stops a run's next step or attempt.
func (c *Catalog) Freezes(s *run.State) bool {
	if len(c.freezes) == 0 || s.Test {
		return false
	}
	w := c.Workflows[s.Workflow]
	return w != nil && w.Frozen
}

// Abandons reports whether a run's workflow was deleted while it was frozen. Such a run must not continue,
// because someone had stopped it on purpose.
func (c *Catalog) Abandons(s *run.State) bool {
	return len(c.freezes) > 0 && !s.Test && s.Run.Position() < c.freezes[s.Workflow]
}

// noteRelease updates Unpaused or Relimited if a change to the subject may release held runs.
func noteRelease(c *Catalog, s event.Subject, at event.Position) {
	switch s.Kind {
	case event.SubjectTrigger:
		if c.limited[s.Name] {
			c.Relimited = at
		}
	case event.SubjectWorkflow, event.SubjectWorkspace, event.SubjectConnectedModule, event.SubjectSecret:
		if c.everHeld {
			c.Unpaused = at
		}
	}
}
