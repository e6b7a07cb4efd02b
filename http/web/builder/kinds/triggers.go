// Package kinds declares the controls for each kind of trigger and each kind of step. It reads the workspace only to
// suggest values, and has no routes. A new kind is one entry in Triggers or in stepKinds.
package kinds

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

// Trigger describes a kind of trigger for the picker and the editor.
type Trigger struct {
	Name, Title, About string
	Seed               string // the initial settings of a new trigger, as JSON
	// Sample holds the controls of the test panel.
	Sample form.Part

	parts func(*TriggerForm) form.Part
	// fields returns the fields that conditions can name. It is nil for a kind without conditions.
	fields func(*TriggerForm, *call.Call) (form.FieldTypes, error)
}

// AppEvent is the name of the kind of trigger that also needs a provider and one of the provider's events.
const AppEvent = "event"

// Triggers lists the kinds of trigger, in the order in which the console shows them.
var Triggers = []Trigger{activityKind, dateKind, scheduleKind, apiKind, formKind, publicFormKind, thresholdKind, eventKind}

// FindTrigger returns the kind of trigger that has a name.
func FindTrigger(name string) (Trigger, bool) {
	if i := slices.IndexFunc(Triggers, func(k Trigger) bool { return k.Name == name }); i >= 0 {
		return Triggers[i], true
	}
	return Trigger{}, false
}

// TriggerTitle returns the title of a kind of trigger.
func TriggerTitle(name string) string {
	k, _ := FindTrigger(name)
	return cmp.Or(k.Title, "No kind yet")
}

// TriggerForm is the form of one trigger. It holds all that the controls of the trigger's kind depend on.
type TriggerForm struct {
	Kind       Trigger
	Provider   *provider.Provider // set only for an app event
	Event      provider.Event     // set only for an app event
	IsNew      bool
	BrowsePath string // the action that lists the choices for a provider's setting

	// The remaining fields are needed only to draw the form.
	Form        form.Form
	Outline     config.Outline
	suggestions Suggestions
	fields      form.FieldTypes
}

// LoadSuggestions reads the names and fields that the controls suggest. The fields depend on the values in Form.
func (e *TriggerForm) LoadSuggestions(call *call.Call) (err error) {
	if e.suggestions, err = LoadSuggestions(call); err == nil && e.Kind.fields != nil {
		e.fields, err = e.Kind.fields(e, call)
	}
	return err
}

// Parts returns the editor's controls: those of the trigger's kind, between those that every trigger has.
func (e *TriggerForm) Parts() form.Part {
	workflow := form.OneOf("workflow", "Workflow to run", ui.Options(e.suggestions.workflows...)...).Example("Choose…").Required()
	return form.Parts{
		form.Card("Trigger", "",
			form.Only(e.IsNew, form.Beside(form.Name("paid-sales"), workflow.Hint("It belongs to this workflow for life."))),
			form.Only(e.IsNew && len(e.suggestions.workflows) == 0, form.Static(form.NoteWithLink("There is no workflow yet.", page.Link("Make one first.", page.WorkflowEditorPath)))),
			form.Beside(form.Text("title", "Title"), form.Text("note", "Note").Lines()),
			form.Beside(
				form.Flag{Name: "enabled", Label: "Switched on", Default: true},
				form.Flag{Name: "per_member", Label: "For each member's own setup", Hint: "It fires once for each setup that is on, and not at all without one."},
			),
		),
		e.Kind.parts(e),
		flowControl(),
	}
}

func flowControl() form.Part {
	key := form.Expression("key", "For each value of").Example("input.customer_id").Hint("By default all firings count together.")
	overflow := form.WithDefault("overflow", "Runs beyond that", form.Option("queue", "wait their turn"), form.Option("skip", "are skipped"))
	return form.Card("Flow control", "When runs may start. Write lengths of time like 90s, 6h or 3d.",
		form.Switched("debounce", "Debounce", "Start one run once firings have paused.",
			form.Beside(
				form.Duration("period", "Pause").Example("30s").Required(),
				form.Duration("max_wait", "Wait at most").Example("Ten pauses"),
				form.WithDefault("mode", "The run gets", form.Option("last", "the last input"), form.Option("all", "a list of all inputs")),
			), key),
		form.Switched("throttle", "Throttle", "Start only so many runs in a period.",
			form.Beside(form.Integer("limit", "Runs").Required(), form.Duration("period", "In each").Example("1m").Required(), overflow), key),
		form.Switched("concurrency", "Limit concurrency", "Keep only so many runs unfinished.",
			form.Beside(form.Integer("limit", "Runs at once").Required(), overflow), key),
	)
}

// rulesCard edits the rules that are applied after the conditions.
func rulesCard(more ...form.Part) form.Part {
	return form.Card("Rules", "Expressions in CEL, over record, prior, activity and now. Each may be left empty.",
		form.Expression("discard_if", "Discard if").Example("record.total == 0"),
		form.Expression("requeue_if", "Wait, and evaluate it again, while").Example("blank(lookup('crm/client', record.client_id))"),
		form.Depending(func(f form.Form) form.Part {
			return form.Only(f.Get("requeue_if") != "", form.Boxed("narrow", form.Duration("requeue_limit", "Give up waiting after").Example("24h")))
		}),
		form.Parts(more),
	)
}

func uniqueKey() form.Part {
	return form.Expression("unique_key", "Fire only once for each value of").Example("activity.ref.id")
}

// input edits the input of the runs. The text usual describes the default input, and variable is the CEL variable
// that the examples read.
func input(usual, variable string) form.Part {
	return form.Card("Input of the runs", "", form.Within("input",
		form.Boxed("narrow", form.WithDefault("mode", "Start", form.Option("auto", "one run, with "+usual), form.Option("once", "one run, with an input that I build"), form.Option("fanout", "a run for each element of a list"))),
		form.Remembering("mode", form.Cases("mode", map[string]form.Part{
			"once":   form.Expression("expression", "Input").Example("{'total': " + variable + ".total}").Required(),
			"fanout": form.Expression("expression", "List of inputs").Example(variable + ".lines.map(l, {'sku': l.sku})").Required(),
		})),
	))
}

// responsibilityCard edits the prompt with which a language model screens items from outside the workspace.
func (o Suggestions) responsibilityCard() form.Part {
	hint, models := "A language model reads each item first, and ends the runs of those that do not fit.", []string(nil)
	if o.settings.Model == nil {
		hint = "This needs a language model in the workspace's settings."
	} else {
		models = o.settings.Model.Models
	}
	return form.Card("Responsibility", hint,
		form.Text("responsibility", "Which items should the workflow handle?").Lines().Example("All of them"),
		form.Depending(func(f form.Form) form.Part {
			return form.Only(f.Get("responsibility") != "", form.Boxed("narrow", form.OneOf("model", "Model", ui.Options(models...)...).Example("The workspace's default")))
		}),
	)
}

func customSample(more ...form.Part) form.Part {
	return form.Collapsible("Or make one up", form.Within("sample", form.Beside(form.Document("record", "Record").Example(`{"total": 250}`), form.Parts(more))))
}

// TriggerSummary says in a few words what makes a trigger fire.
func TriggerSummary(t config.Trigger) string {
	settings := data.Parse(t.Settings)
	texts := func(path string) (all []string) {
		for _, v := range settings.Get(path).Array() {
			all = append(all, v.Str)
		}
		return all
	}
	switch t.Kind {
	case activityKind.Name:
		return settings.Get("connection").Str + "/" + settings.Get("type").Str + " " + strings.Join(texts("on"), ", ") + timeSummary(settings)
	case dateKind.Name:
		return settings.Get("connection").Str + "/" + settings.Get("type").Str + ", " + dateSummary(settings)
	case eventKind.Name:
		return ChoiceOf(t.Definition).Title() + timeSummary(settings)
	case thresholdKind.Name:
		return strings.Join(append(texts("accounts"), texts("connections")...), ", ")
	case formKind.Name, publicFormKind.Name:
		return ui.Count(len(t.Outputs), "question")
	}
	return t.Description
}
