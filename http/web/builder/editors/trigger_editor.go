package editors

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/kinds"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func triggerEditorRoutes(site *ui.Site) {
	site.Get(ui.NewTriggerPath, access.MayBuild, showPicker)
	site.Get(page.TriggerEditorPath, access.MayBuild, editingTrigger(showTriggerEditor))
	site.Post(page.TriggerEditorPath+"/redraw", access.MayBuild, editingTrigger(redraw))
	site.Post(page.TriggerEditorPath+"/save", access.MayBuild, editingTrigger(saveTrigger))
}

// triggerEditor is one request's view of a trigger that is being edited.
type triggerEditor struct {
	name     string // empty for a new trigger
	revision event.Position
	hasDraft bool
	opened   trigger.Definition
	start    trigger.Definition // opened, with the chosen kind. The edit is applied to it.
	kinds.TriggerForm
}

// editable returns the trigger's draft, or its definition if it has no draft.
func editable(t config.Trigger) trigger.Definition { return *cmp.Or(t.Draft, &t.Definition) }

// editingTrigger passes a handler the editor that the URL names. If no kind has been chosen yet, it redirects to
// the picker.
func editingTrigger(handler func(*ui.Request, *triggerEditor) error) ui.Handler {
	return func(r *ui.Request) error {
		e := &triggerEditor{name: r.TriggerKey(r.Query("trigger")), start: trigger.Definition{Workflow: r.Query("workflow")}}
		if e.name != "" {
			at, err := openedAt(r)
			if err != nil {
				return err
			}
			t, err := config.GetTrigger(r.Call, e.name, at)
			if err != nil {
				return err
			}
			e.opened, e.revision, e.hasDraft = editable(t), r.Call.Revision, t.Draft != nil
			e.start = e.opened
		}
		if err := e.changeKind(kinds.Choice{Kind: r.Query("kind"), Provider: r.Query("provider"), Event: r.Query("event")}); err != nil {
			return err
		} else if !e.findKind() {
			return r.Redirect(ui.With(ui.NewTriggerPath, "trigger", e.name, "workflow", r.Query("workflow")))
		}
		e.IsNew, e.BrowsePath = e.name == "", e.action("choices")
		return handler(r, e)
	}
}

// changeKind switches the trigger to another kind or event. Like a patch, it drops the settings of the previous
// kind or event.
func (e *triggerEditor) changeKind(n kinds.Choice) (err error) {
	if n == (kinds.Choice{}) || n == kinds.ChoiceOf(e.start) {
		return nil
	}
	k, _ := kinds.FindTrigger(n.Kind)
	e.start, _, err = e.start.Patch(data.Merge(data.JSON(cmp.Or(k.Seed, "{}")), data.Encode(n)))
	return err
}

func (e *triggerEditor) findKind() (found bool) {
	n := kinds.ChoiceOf(e.start)
	if e.Kind, found = kinds.FindTrigger(n.Kind); n.Kind != kinds.AppEvent {
		return found
	}
	var err error
	if e.Provider, err = provider.Find(n.Provider); err == nil {
		e.Event, err = e.Provider.Event(n.Event)
	}
	return err == nil
}

func (e *triggerEditor) traits() trigger.Traits { return trigger.Kinds.Traits(e.Kind.Name) }

func (e *triggerEditor) action(verb string) string {
	return kinds.ChoiceOf(e.start).In(ui.With(page.TriggerEditorPath+"/"+verb, "trigger", e.name))
}

// definition returns the trigger as the posted form describes it.
func (e *triggerEditor) definition(r *ui.Request) (d trigger.Definition, _ error) {
	start := data.Encode(e.start)
	edited, err := form.Edit(e.Parts(), start, r.Form)
	if err != nil {
		return d, err
	}
	same := func(name string) bool { return data.Parse(start).Get(name).Raw == data.Parse(edited).Get(name).Raw }
	if same("apply_from") && (!same("connection") || !same("type")) { // apply_from was chosen for the old type, and must not open up the new type's past.
		edited = data.Without(edited, func(name string) bool { return name == "apply_from" })
	}
	return d, refusal.OnLine(0, data.Decode(edited, &d))
}

// candidate returns the posted form as an unsaved trigger to test. The trigger needs no name and no workflow yet.
func (e *triggerEditor) candidate(r *ui.Request) (name string, _ data.JSON, _ error) {
	d, err := e.definition(r)
	unsaved := data.Without(data.Encode(d), func(member string) bool { return member == "workflow" && d.Workflow == "" })
	if name = cmp.Or(e.name, r.Form.Get("name")); data.CheckName("name", name) != nil {
		name = "untitled"
	}
	return name, unsaved, err
}

// withoutTriggerPrefix removes "trigger." from the field of a refusal, so that the field matches a control's name.
func withoutTriggerPrefix(err error) error {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok || !form.IsWithin(refused.Field, "trigger") {
		return err
	}
	own := *refused
	own.Field = strings.TrimPrefix(strings.TrimPrefix(own.Field, "trigger"), ".")
	return &own
}

// prepare reads what is needed to draw the form.
func (e *triggerEditor) prepare(r *ui.Request) (err error) {
	e.Form = form.Form{Values: r.Form}
	if err := e.LoadSuggestions(r.Call); err != nil {
		return err
	}
	name, unsaved, err := e.candidate(r)
	if err == nil {
		e.Outline, err = config.OutlineTrigger(r.Call, name, unsaved)
	}
	e.Form.Fault, err = faultOf(withoutTriggerPrefix(err))
	return err
}

func showTriggerEditor(r *ui.Request, e *triggerEditor) error {
	r.Form = form.Filled(e.Parts(), data.Encode(e.start)).Values
	if err := e.prepare(r); err != nil {
		return err
	}
	header := ui.Page{Title: "New trigger", Crumbs: []ui.Link{page.Link("Triggers", page.TriggersPath)}, Badges: ui.Badge(ui.Neutral, kinds.ChoiceOf(e.start).Title())}
	if header.Actions = ui.LinkButton(ui.Quiet, "Choose another kind", ui.With(ui.NewTriggerPath, "trigger", e.name, "workflow", r.Query("workflow"))); e.name != "" {
		header.Title, header.Crumbs = "Edit", append(header.Crumbs, page.Link(r.TriggerName(e.name), ui.TriggerPath(e.name)))
	}
	return page.Show(r, header, e.page())
}

func saveTrigger(r *ui.Request, e *triggerEditor) error {
	name := cmp.Or(e.name, r.Form.Get("name"))
	d, err := e.definition(r)
	if err := cmp.Or(err, data.CheckName("name", name)); err != nil {
		return err
	}
	stored, err := config.GetTrigger(r.Call, name, call.Moment{})
	if e.name == "" {
		if err := page.RequireUnused(err, trigger.ErrUnknown); err != nil {
			return err
		}
		return storeTrigger(r, name, d)
	}
	change := edit{opened: data.Encode(e.opened), edited: data.Encode(d), revision: r.Call.Revision}
	if err == nil {
		change.stored = data.Encode(editable(stored))
		if isSwitchedOff(e.opened, editable(stored)) { // Switching off is no conflict, and the trigger stays off.
			off := data.JSON(`{"enabled":false}`)
			change.opened, change.edited = data.Merge(change.opened, off), data.Merge(change.edited, off)
		}
	} else if !errors.Is(err, trigger.ErrUnknown) {
		return err
	}
	return save(r, change, func(d trigger.Definition) error { return storeTrigger(r, name, d) })
}

func isSwitchedOff(before, after trigger.Definition) bool {
	isOn := func(d trigger.Definition) bool { return d.Enabled == nil || *d.Enabled }
	return isOn(before) && !isOn(after)
}

func storeTrigger(r *ui.Request, name string, d trigger.Definition) error {
	asDraft := r.Query("draft") != ""
	saved, err := config.SaveTrigger(r.Call, name, d, asDraft)
	switch {
	case errors.Is(err, reason.ErrNotPublished):
		return refusal.Field("workflow", "has never been published; publish it first, or keep the trigger for the next publish")
	case err != nil:
		return err
	case saved.Token != "":
		r.MarkSaved()
		return r.ShowDialog(page.TokenDialog(saved))
	case asDraft:
		return r.Done("The edit waits for the next publish of "+d.Workflow+".", ui.TriggerPath(name))
	case !*saved.Enabled:
		return r.Done("The trigger is saved. It is switched off.", ui.TriggerPath(name))
	}
	return r.Done("The trigger is saved.", ui.TriggerPath(name))
}

func showPicker(r *ui.Request) error {
	providers := slices.SortedFunc(maps.Values(provider.All), func(a, b *provider.Provider) int { return cmp.Compare(a.Title, b.Title) })
	editor := ui.With(page.TriggerEditorPath, "trigger", r.Query("trigger"), "workflow", r.Query("workflow"))
	header := ui.Page{Title: "What should start the workflow?", Crumbs: []ui.Link{page.Link("Triggers", page.TriggersPath)}}
	return page.Show(r, header, picker(editor, r.Query("trigger"), providers))
}
