package config

import (
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// Workflow is a workflow as the API shows it. It shows the steps of the draft.
type Workflow struct {
	workflow.Summary
	RealTime  *trigger.RealTime `json:"real_time,omitzero" doc:"Whether a caller can wait for the workflow's output. Absent in lists and with as_of."`
	CreatedAt time.Time         `json:"created_at"`
	UpdatedAt time.Time         `json:"updated_at"`
	// Revision is what Call.IfMatch compares. The API sends it as the ETag.
	Revision event.Position `json:"-"`
}

func workflowView(cat *catalog.Catalog, name string) Workflow {
	w := cat.Workflows[name]
	return Workflow{w.Summary(), nil, w.CreatedAt, w.UpdatedAt, cat.Revision(event.WorkflowSubject(name))}
}

// GetWorkflow reads a workflow as of a moment.
func GetWorkflow(c *call.Call, name string, at call.Moment) (Workflow, error) {
	return call.Query(c, func(s *eventstore.Session) (Workflow, error) {
		cat := c.ReadSubject(s, at, event.WorkflowSubject(name))
		if _, err := cat.Workflow(name); err != nil {
			return Workflow{}, err
		}
		view := workflowView(cat, name)
		if at.IsNow() {
			c.Node.Catalogs.Latest(s, func(all *catalog.Catalog) { view.RealTime = new(catalog.RealTime(all, name, all.TriggersOf(name)...)) })
		}
		return view, nil
	})
}

// ListWorkflows lists the workspace's workflows.
func ListWorkflows(c *call.Call, q paging.Query) (paging.List[Workflow], error) {
	return call.List(c, event.SubjectWorkflow, q, workflowView)
}

// WorkflowHistory lists each change to a workflow, with its actor.
func WorkflowHistory(c *call.Call, name string, q paging.Query) (paging.List[configuration.Revision], error) {
	return c.History(event.WorkflowSubject(name), q, func(none *catalog.Catalog) error {
		_, err := none.Workflow(name)
		return err
	})
}

// WorkflowVersion is one published version.
type WorkflowVersion struct {
	Version int `json:"version"`
	workflow.Definition
	PublishedAt time.Time   `json:"published_at"`
	Actor       event.Actor `json:"actor"`
}

// WorkflowVersions lists a workflow's published versions.
func WorkflowVersions(c *call.Call, name string, q paging.Query) (paging.List[WorkflowVersion], error) {
	return call.Query(c, func(s *eventstore.Session) (none paging.List[WorkflowVersion], _ error) {
		w, err := c.ReadSubject(s, call.Moment{}, event.WorkflowSubject(name)).Workflow(name)
		if err != nil {
			return none, err
		}
		return paging.Of(q, w.Versions, func(v *workflow.Version) event.Position { return v.Position }, func(v *workflow.Version) WorkflowVersion {
			return WorkflowVersion{v.Number, v.Definition(), v.At, v.Actor}
		}), nil
	})
}

// SaveWorkflow saves the draft.
func SaveWorkflow(c *call.Call, name string, definition workflow.Definition) (Workflow, error) {
	draft, err := workflow.Parse(name, definition)
	if err == nil {
		err = c.Configure(event.WorkflowSubject(name), editing(name, func(_ *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
			return decide.SaveWorkflow(cat, draft), nil
		}))
	}
	return workflowAfter(c, name, err)
}

// Publish makes the draft the version that triggers run.
func Publish(c *call.Call, name string) (Workflow, error) {
	return workflowAfter(c, name, changeWorkflow(c, name, func(tx *eventstore.Tx, cat *catalog.Catalog, w *workflow.Workflow) error {
		return tx.EmitAll(decide.Publish(cat, w, tx.Now))
	}))
}

// Unpublish leaves the workflow with no version to run.
func Unpublish(c *call.Call, name string) (Workflow, error) {
	return workflowAfter(c, name, changeWorkflow(c, name, ifEditable((*workflow.Workflow).Unpublish)))
}

// Pause pauses a workflow. The mode says what becomes of its runs.
func Pause(c *call.Call, name string, mode workflow.PauseMode) (Workflow, error) {
	return workflowAfter(c, name, changeWorkflow(c, name, unconditional(func(w *workflow.Workflow) []event.Pending { return w.Pause(mode) })))
}

// Resume ends a pause, and releases the runs that the pause held.
func Resume(c *call.Call, name string) (Workflow, error) {
	return workflowAfter(c, name, changeWorkflow(c, name, unconditional((*workflow.Workflow).Resume)))
}

// DeleteWorkflow removes a workflow, and cancels the runs that its pause held.
func DeleteWorkflow(c *call.Call, name string) error {
	return changeWorkflow(c, name, ifEditable((*workflow.Workflow).Delete))
}

type workflowChange func(*eventstore.Tx, *catalog.Catalog, *workflow.Workflow) error

func unconditional(decide func(*workflow.Workflow) []event.Pending) workflowChange {
	return func(tx *eventstore.Tx, _ *catalog.Catalog, w *workflow.Workflow) error {
		return tx.EmitAll(decide(w), nil)
	}
}

// ifEditable makes a change that is refused for a workflow that belongs to a module.
func ifEditable(decide func(*workflow.Workflow) []event.Pending) workflowChange {
	return func(tx *eventstore.Tx, cat *catalog.Catalog, w *workflow.Workflow) error {
		return tx.EmitAll(decide(w), cat.Editable(w.Name))
	}
}

func changeWorkflow(c *call.Call, name string, change workflowChange) error {
	return c.Configure(event.WorkflowSubject(name), func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		w, err := cat.Workflow(name)
		if err == nil {
			err = change(tx, cat, w)
		}
		return nil, err
	})
}

func workflowAfter(c *call.Call, name string, err error) (Workflow, error) {
	if err != nil {
		return Workflow{}, err
	}
	return GetWorkflow(c, name, call.Moment{})
}
