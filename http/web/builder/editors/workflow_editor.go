package editors

import (
	"cmp"
	"errors"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/kinds"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

// shownTriggers is how many of the workflow's triggers have their output fields listed beside the editor.
const shownTriggers = 5

func workflowEditorRoutes(site *ui.Site) {
	site.Get(page.WorkflowEditorPath, access.MayBuild, editingWorkflow(showWorkflowEditor))
	site.Post(page.WorkflowEditorPath+"/redraw", access.MayBuild, editingWorkflow(redraw))
	site.Post(page.WorkflowEditorPath+"/save", access.MayBuild, editingWorkflow(saveWorkflow))
}

// workflowEditor is one request's view of a workflow that is being edited.
type workflowEditor struct {
	name     string // empty for a new workflow
	revision event.Position
	start    data.JSON

	// prepare sets these fields, which are needed only to draw the form.
	form        form.Form
	suggestions kinds.Suggestions
	triggers    []config.Trigger
}

func editingWorkflow(handler func(*ui.Request, *workflowEditor) error) ui.Handler {
	return func(r *ui.Request) error {
		e := &workflowEditor{name: r.Query("workflow"), start: data.JSON(`{"steps":[{"id":"work","kind":"worker"}]}`)}
		if e.name != "" {
			at, err := openedAt(r)
			if err != nil {
				return err
			}
			w, err := config.GetWorkflow(r.Call, e.name, at)
			if err != nil {
				return err
			}
			e.start, e.revision = data.Encode(w.Definition), r.Call.Revision
		}
		return handler(r, e)
	}
}

func (e *workflowEditor) parts() form.Part {
	return form.Parts{
		form.Card("Workflow", "", form.Beside(form.Only(e.name == "", form.Name("invoice")), form.Text("title", "Title"))),
		form.Card("Steps", "They run in this order.", e.suggestions.Steps()),
	}
}

func (e *workflowEditor) action(verb string) string {
	return ui.With(page.WorkflowEditorPath+"/"+verb, "workflow", e.name)
}

func (e *workflowEditor) definition(r *ui.Request) (d workflow.Definition, _ error) {
	edited, err := form.Edit(e.parts(), e.start, r.Form)
	if err != nil {
		return d, err
	}
	return d, refusal.OnLine(0, data.Decode(edited, &d))
}

// prepare reads what is needed to draw the form.
func (e *workflowEditor) prepare(r *ui.Request) (err error) {
	if e.suggestions, err = kinds.LoadSuggestions(r.Call); err != nil {
		return err
	} else if e.name != "" {
		found, err := config.FindTriggers(r.Call, config.TriggerFilter{Workflow: e.name}, page.First(shownTriggers))
		if e.triggers = found.Items; err != nil {
			return err
		}
	}
	d, err := e.definition(r)
	if err == nil {
		_, err = workflow.Parse(cmp.Or(e.name, r.Form.Get("name"), "untitled"), d)
	}
	e.form.Values = r.Form
	e.form.Fault, err = faultOf(err)
	return err
}

func showWorkflowEditor(r *ui.Request, e *workflowEditor) error {
	r.Form = form.Filled(e.parts(), e.start).Values
	if err := e.prepare(r); err != nil {
		return err
	}
	header := ui.Page{Title: "New workflow", Crumbs: []ui.Link{page.Link("Workflows", page.WorkflowsPath)}}
	if e.name != "" {
		header.Title, header.Crumbs = "Edit the draft", append(header.Crumbs, page.Link(e.name, ui.WorkflowPath(e.name)))
	}
	return page.Show(r, header, e.page())
}

func saveWorkflow(r *ui.Request, e *workflowEditor) error {
	name := cmp.Or(e.name, r.Form.Get("name"))
	store := func(d workflow.Definition) error {
		_, err := config.SaveWorkflow(r.Call, name, d)
		return page.DoneAt(r, err, "The draft is saved.", ui.WorkflowPath(name))
	}
	d, err := e.definition(r)
	if err := cmp.Or(err, data.CheckName("name", name)); err != nil {
		return err
	}
	stored, err := config.GetWorkflow(r.Call, name, call.Moment{})
	if e.name == "" {
		if err := page.RequireUnused(err, workflow.ErrUnknown); err != nil {
			return err
		}
		return store(d)
	}
	change := edit{opened: e.start, edited: data.Encode(d), revision: r.Call.Revision}
	if err == nil {
		change.stored = data.Encode(stored.Definition)
	} else if !errors.Is(err, workflow.ErrUnknown) {
		return err
	}
	return save(r, change, store)
}
