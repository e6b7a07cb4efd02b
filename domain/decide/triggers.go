package decide

import (
	"errors"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
)

// SaveTrigger saves a trigger's definition, which takes effect at once.
func SaveTrigger(c *catalog.Catalog, name string, r *trigger.Rule, now time.Time) ([]event.Pending, error) {
	if err := checkTriggerTarget(c, name, r.Workflow); err != nil {
		return nil, err
	}
	if c.Triggers[name] == nil && len(c.Workflows[r.Workflow].Versions) == 0 {
		return nil, refusal.Within("workflow", reason.ErrNotPublished.Because("%q has never been published; publish it first, or save the trigger with ?draft=true", r.Workflow))
	}
	next, err := c.Candidate(name, r, now)
	if err != nil {
		return nil, err
	} else if err := next.CheckEnabled(); err != nil && next.Enabled {
		return nil, err
	} else if old := c.Triggers[name]; old != nil && old.Version == next.Version {
		return old.Switch(next.Enabled, c, now), nil
	}
	return []event.Pending{next.Save(c, now)}, nil
}

func checkTriggerTarget(c *catalog.Catalog, name, workflow string) error {
	if key := c.TriggerNames.Key(name); key != name {
		return refusal.ErrConcurrentChange.Because("%q has just become a name of the trigger %q; send the request again", name, key)
	} else if old := c.Triggers[name]; old != nil && old.Workflow != workflow {
		return refusal.Within("workflow", trigger.ErrWorkflowFixed.Because("this trigger belongs to %q for life; make another for %q", old.Workflow, workflow))
	} else if old == nil && c.Workflows[workflow] == nil {
		return refusal.Field("workflow", "there is no workflow %.140q; save and publish it first", workflow)
	}
	return data.CheckName("name", name)
}

// DeleteTrigger removes a trigger and its draft. The workflow and its runs stay.
func DeleteTrigger(c *catalog.Catalog, name string) ([]event.Pending, error) {
	if draft := c.TriggerDrafts[name]; draft != nil {
		return event.If(true, &trigger.Deleted{Ref: trigger.Ref{Trigger: name, Workflow: draft.Workflow}}), nil
	}
	t, err := c.Trigger(name)
	if err != nil {
		return nil, err
	}
	return event.If(true, &trigger.Deleted{Ref: t.Ref()}), nil
}

// DraftTrigger saves a trigger's draft. A draft may be incomplete, but must name its workflow.
func DraftTrigger(c *catalog.Catalog, name string, d trigger.Definition) ([]event.Pending, error) {
	source := data.Encode(d)
	if err := errors.Join(checkTriggerTarget(c, name, d.Workflow), data.CheckLimits(source)); err != nil {
		return nil, err
	}
	if d.Kind != "" {
		if _, err := trigger.Kinds.Decode(d.Kind, d.Settings); err != nil {
			return nil, err
		}
	}
	if old := c.TriggerDrafts[name]; old != nil && data.Equal(old.Source, source) {
		return nil, nil
	}
	return []event.Pending{{Data: &trigger.Drafted{Ref: trigger.Ref{Trigger: name, Workflow: d.Workflow}}, Payload: source}}, nil
}

// DiscardTriggerDraft forgets a draft and leaves the trigger as it is.
func DiscardTriggerDraft(c *catalog.Catalog, name string) ([]event.Pending, error) {
	if t := c.Triggers[name]; t != nil {
		return event.If(c.TriggerDrafts[name] != nil, &trigger.Drafted{Ref: t.Ref()}), nil
	}
	return DeleteTrigger(c, name)
}
