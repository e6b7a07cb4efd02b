package config

import (
	"cmp"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/accounts"
	"github.com/onset-engine/onset/handlers/address"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/runview"
)

// Trigger is a trigger as the API shows it. A trigger that exists only as a draft has version zero, and shows the
// draft.
type Trigger struct {
	TriggerState
	trigger.Definition
}

// TriggerState is what a reply adds to a trigger's definition.
type TriggerState struct {
	Name         string              `json:"name" names:"trigger"`
	Version      int                 `json:"version"`
	CreatedAt    time.Time           `json:"created_at"`
	UpdatedAt    time.Time           `json:"updated_at"`
	Draft        *trigger.Definition `json:"draft,omitzero" doc:"An edit that waits for the workflow's next publish"`
	Reset        []string            `json:"reset,omitempty" doc:"The settings that a PATCH dropped, because they were written for another kind or record type"`
	LastRun      *runview.Brief      `json:"last_run"`
	Outputs      []schema.Output     `json:"outputs" doc:"The fields of its runs' input"`
	LastFiredAt  time.Time           `json:"last_fired_at,omitzero" doc:"When its last run was made"`
	PausedReason reason.Code         `json:"paused_reason,omitzero" doc:"Why Onset disabled it"`
	Problem      string              `json:"problem,omitzero" doc:"Why the trigger cannot start runs, such as that its workflow has been deleted"`
	Warnings     []string            `json:"warnings,omitempty" doc:"Conditions that cannot compare their field's values with their own"`
	// Revision is what Call.IfMatch compares. The API sends it as the ETag.
	Revision event.Position `json:"-"`
	ScheduleState
	accounts.FeedState
	TriggerAccess
}

func triggerView(c *call.Call, cat *catalog.Catalog, name string, now time.Time) (view Trigger) {
	if draft := cat.TriggerDrafts[name]; draft != nil {
		view = Trigger{TriggerState{Name: name, CreatedAt: draft.UpdatedAt, UpdatedAt: draft.UpdatedAt, Draft: new(draft.Definition())}, draft.Definition()}
		view.Enabled = new(false)
	}
	if t := cat.Triggers[name]; t != nil {
		view = Trigger{TriggerState{Name: name, Version: t.Version, CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt, Draft: view.Draft}, t.Definition()}
		view.Outputs, view.URL, view.PausedReason = t.Outputs(), address.TriggerURL(c, t), t.OffFor
		if s, err := t.Schedule(); err == nil {
			view.ScheduleState = scheduleState(s, t.Enabled && !t.PerMember, now)
		}
	}
	view.Revision = cat.Revision(event.TriggerSubject(name))
	return view
}

// addLiveState adds the fields that are known only for the present, and not for a past moment.
func (view *Trigger) addLiveState(s *eventstore.Session, index *runview.Index, t *trigger.Trigger) {
	if view.LastRun, view.FeedState = index.Last(view.Name), accounts.FeedStateOf(s, t); view.LastRun != nil {
		view.LastFiredAt = view.LastRun.CreatedAt
	}
	if !configuration.Exists(s, event.WorkflowSubject(view.Workflow)) {
		view.Problem = workflowDeleted(view.Workflow)
	}
	view.Warnings = warningsOf(s, t)
}

// warningsOf names the conditions of a trigger, which may be nil, that cannot work as they read.
func warningsOf(s *eventstore.Session, t *trigger.Trigger) []string {
	if t == nil {
		return nil
	} else if threshold, err := t.Threshold(); err == nil {
		return apps.Unreported(s, threshold)
	}
	rule, err := t.Rule()
	if err != nil {
		return nil
	}
	watching := rule.OnRecords()
	if watching == nil || watching.When == nil {
		return nil
	}
	declared := configuration.Of(s, s.Position, event.RecordTypeSubject(watching.RecordType)).Declared(watching.RecordType)
	return watching.Mismatches(declared, recordstate.Newest(s, watching.RecordType))
}

func workflowDeleted(name string) string {
	return fmt.Sprintf("Its workflow %q has been deleted, so it starts nothing.", name)
}

// GetTrigger reads a trigger as of a moment.
func GetTrigger(c *call.Call, name string, at call.Moment) (Trigger, error) {
	return call.Query(c, func(s *eventstore.Session) (Trigger, error) {
		cat := c.ReadSubject(s, at, event.TriggerSubject(name))
		if _, err := cat.Trigger(name); c.Revision == 0 {
			return Trigger{}, err
		}
		view := triggerView(c, cat, name, s.Now)
		if at.IsNow() {
			view.addLiveState(s, runview.In(s), cat.Triggers[name])
		}
		return view, nil
	})
}

// ListTriggers lists the workspace's triggers.
func ListTriggers(c *call.Call, q paging.Query) (paging.List[Trigger], error) {
	return call.Query(c, func(s *eventstore.Session) (paging.List[Trigger], error) {
		index := runview.In(s)
		return configuration.List(s, event.SubjectTrigger, q, func(cat *catalog.Catalog, name string) Trigger {
			view := triggerView(c, cat, name, s.Now)
			view.addLiveState(s, index, cat.Triggers[name])
			return view
		}), nil
	}, runview.Projection.Name())
}

// TriggerHistory lists each change to a trigger, with its actor.
func TriggerHistory(c *call.Call, name string, q paging.Query) (paging.List[configuration.Revision], error) {
	return c.History(event.TriggerSubject(name), q, func(none *catalog.Catalog) error {
		_, err := none.Trigger(name)
		return err
	})
}

// SaveTrigger replaces a trigger's definition: at once, or as a draft.
func SaveTrigger(c *call.Call, name string, d trigger.Definition, asDraft bool) (Trigger, error) {
	if d.RenamedFrom != "" {
		return Trigger{}, refusal.Field("renamed_from", "works only in a configuration that is applied")
	}
	rule, invalid := trigger.Parse(d)
	return changeTrigger(c, name, editing(name, func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		d, rule, err := d, rule, invalid
		if old, found := cat.Edited(name); found && old.Kind != d.Kind {
			d = d.WithoutLeftovers(old)
			rule, err = trigger.Parse(d)
		}
		if asDraft {
			return decide.DraftTrigger(cat, name, d)
		} else if err != nil {
			return nil, err
		}
		return decide.SaveTrigger(cat, name, rule, tx.Now)
	}))
}

// PatchTrigger applies a merge patch to a trigger, or to its draft.
func PatchTrigger(c *call.Call, name string, patch data.JSON, asDraft bool) (Trigger, error) {
	var reset []string
	view, err := changeTrigger(c, name, editing(name, func(tx *eventstore.Tx, cat *catalog.Catalog) (_ []event.Pending, err error) {
		d, found := cat.Edited(name)
		if t, err := cat.Trigger(name); !found {
			return nil, err
		} else if t != nil && !asDraft {
			d = t.Definition()
		}
		if d, reset, err = d.Patch(patch); err != nil {
			return nil, err
		} else if asDraft {
			return decide.DraftTrigger(cat, name, d)
		}
		rule, err := trigger.Parse(d)
		if err != nil {
			return nil, err
		}
		return decide.SaveTrigger(cat, name, rule, tx.Now)
	}))
	view.Reset = reset
	return view, err
}

// SwitchTrigger enables or disables a trigger.
func SwitchTrigger(c *call.Call, name string, enabled bool) (Trigger, error) {
	return triggerAfter(c, name, c.Configure(event.TriggerSubject(name), editing(name, func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		t, err := cat.Trigger(name)
		if err == nil && enabled {
			err = t.CheckEnabled()
		}
		return t.Switch(enabled, cat, tx.Now), err
	})))
}

// DeleteTrigger removes a trigger, or only its draft.
func DeleteTrigger(c *call.Call, name string, onlyDraft bool) error {
	return c.Configure(event.TriggerSubject(name), editing(name, func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		if onlyDraft {
			return decide.DiscardTriggerDraft(cat, name)
		}
		deleted, err := decide.DeleteTrigger(cat, name)
		if err == nil && len(deleted) > 0 {
			vault.Delete(tx, vault.TriggerToken, name)
		}
		return deleted, err
	}))
}

func triggerAfter(c *call.Call, name string, err error) (Trigger, error) {
	if err != nil {
		return Trigger{}, err
	}
	return GetTrigger(c, name, call.Moment{})
}

// NoWorkflow stands for the workflow of an unsaved trigger that names none.
const NoWorkflow = "candidate"

// Candidate builds an unsaved trigger from a definition and an edit. An edit with a kind is a whole trigger, and an
// edit without a kind is a merge patch.
func Candidate(cat *catalog.Catalog, name string, d trigger.Definition, edit data.JSON, now time.Time) (_ *trigger.Trigger, err error) {
	if edit != nil {
		if edit = AsDefinition[Trigger, trigger.Definition](edit); data.Parse(edit).Get("kind").Exists() {
			d = trigger.Definition{Workflow: cmp.Or(d.Workflow, NoWorkflow)}
		}
		d, _, err = d.Patch(edit)
	}
	var rule *trigger.Rule
	if err == nil {
		rule, err = trigger.Parse(d)
	}
	if err != nil && edit != nil {
		return nil, refusal.Within("trigger", err)
	} else if err != nil {
		return nil, err
	}
	return cat.Candidate(name, rule, now)
}

// Edited applies an unsaved edit to a trigger's draft, or to the trigger itself if it has no draft.
func Edited(cat *catalog.Catalog, name string, edit data.JSON, now time.Time) (*trigger.Trigger, error) {
	definition, found := cat.Edited(name)
	if _, err := cat.Trigger(name); !found && edit == nil {
		return nil, err
	}
	return Candidate(cat, name, definition, edit, now)
}

// changeTrigger applies a change to a trigger. It also gives an API trigger its first token, and retries the trigger's
// failing sources.
func changeTrigger(c *call.Call, name string, change func(*eventstore.Tx, *catalog.Catalog) ([]event.Pending, error)) (Trigger, error) {
	var token string
	shown, err := triggerAfter(c, name, c.Configure(event.TriggerSubject(name), func(tx *eventstore.Tx, cat *catalog.Catalog) (_ []event.Pending, err error) {
		before := tx.Position
		token, err = "", tx.EmitAll(change(tx, cat))
		if t := cat.Triggers[name]; err == nil && t != nil && t.Position > before && t.NeedsToken() {
			token, err = renew(tx, t)
		} else if err == nil && t != nil && t.Traits().Fed {
			c.AwaitedSources = apps.Repair(tx, name)
		}
		return nil, err
	}))
	shown.Token = token
	return shown, err
}
