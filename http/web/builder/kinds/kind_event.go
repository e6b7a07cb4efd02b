package kinds

import (
	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/handlers/accounts"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

var eventKind = Trigger{
	Name: AppEvent, Title: "App event",
	parts: func(e *TriggerForm) form.Part {
		return form.Parts{
			form.Card("Source", "", e.account(), form.Within("settings", form.Boxed("beside wide", form.ProviderSettings(e.Event.Settings, e.browse))), e.interval()),
			form.Card("Conditions", "Only events that meet them fire. With none, all do.", form.Conditions(e.fields, heldFor())),
			rulesCard(uniqueKey(), counting("events")),
			input("the event's fields", "record"),
			e.suggestions.responsibilityCard(),
		}
	},
	fields: func(e *TriggerForm, _ *call.Call) (form.FieldTypes, error) {
		fields := form.FieldTypes{}
		for _, output := range e.Event.Fields {
			if fields[output.Name] = output.Type; output.Array {
				fields[output.Name] = data.TypeList
			}
		}
		return fields, nil
	},
	Sample: form.Parts{form.Static(form.Note("The test evaluates the source's newest event, and moves no cursor.")), customSample()},
}

func (e *TriggerForm) account() form.Part {
	own := page.AccountOptions(e.suggestions.accounts, func(a accounts.Account) bool { return a.Provider == e.Provider.Name })
	choice := form.OneOf("account", "Account", own...).Example("None")
	if e.Provider.NeedsAccount() {
		choice = choice.Example("Choose…").Hint("A trigger for members' own setups needs none.")
	}
	connect := page.Link("Connect another account.", page.ConnectPath(e.Provider.Name))
	return form.Only(len(e.Provider.Methods) > 0, form.Boxed("narrow", choice, form.Static(form.NoteWithLink("", connect))))
}

func (e *TriggerForm) interval() form.Part {
	usual := e.Event.Interval.Or(max(provider.DefaultInterval, e.Provider.ShortestInterval()))
	if e.Event.Pushed {
		return form.Static(form.Note(e.Provider.Title + " tells Onset of each event as it happens."))
	}
	return form.Boxed("narrow", form.Duration("interval", "Look for new events every").Example(times.Duration(usual).String()))
}

// browse returns a button that lists a setting's choices from the account.
func (e *TriggerForm) browse(setting, label string) templ.Component {
	return browseButton(ui.With(e.BrowsePath, "setting", setting), label)
}
