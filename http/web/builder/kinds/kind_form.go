package kinds

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/http/web/builder/form"
)

var formKind = Trigger{
	Name: "form", Title: "Form for members", About: "Someone who is signed in answers questions",
	parts:  func(*TriggerForm) form.Part { return questions() },
	Sample: sampleAnswers(),
}

var publicFormKind = Trigger{
	Name: "public_form", Title: "Public form", About: "Whoever has the link answers questions",
	parts: func(e *TriggerForm) form.Part {
		audience := form.WithDefault("audience", "Who may answer", form.Option("anyone", "Anyone with the link"), form.Option("members", "Only members who are signed in"))
		return form.Parts{form.Card("Audience", "The trigger's page has the link.", form.Boxed("narrow", audience)), questions(), e.suggestions.responsibilityCard()}
	},
	Sample: sampleAnswers(),
}

func sampleAnswers() form.Part {
	return form.Document("input", "Answers, by the names of their fields").Example(`{"email": "a@example.com"}`)
}

// question is one row of the editor: a field, and how the form asks for it. The rows are in the order of the
// questions.
type question struct {
	trigger.Asked
	Unasked bool `json:"unasked,omitzero"`
}

func questions() form.Part {
	row := form.Parts{
		form.Beside(form.Text("label", "Question").Example("The field's name"), fieldName(), fieldType()),
		enumOptions(),
		form.Beside(form.Text("placeholder", "Placeholder"), form.Text("example", "Example")),
		form.Boxed("row ticks", fieldFlags(), form.Flag{Name: "multiline", Label: "Several lines"}, form.Flag{Name: "unasked", Label: "Do not ask for now"}),
	}
	list := form.Rows{Name: "fields", Noun: "question", Row: row, Seed: `{"type":"text"}`, Ordered: true}
	return form.Card("Questions", "Each answer becomes a field of the run's input.", form.Reshaped(list, spreadQuestions, gatherQuestions))
}

func spreadQuestions(from gjson.Result) data.JSON {
	var fields schema.Fields
	var asked []trigger.Question
	_, _ = data.Decode(data.Raw(from.Get("fields")), &fields), data.Decode(data.Raw(from.Get("questions")), &asked) // Either list may be missing.
	slices.SortStableFunc(asked, func(a, b trigger.Question) int { return cmp.Compare(a.Order, b.Order) })
	var list []question
	for _, q := range asked {
		if i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == q.Field }); i >= 0 {
			fields[i].Required = fields[i].Required || q.Required && !q.Unasked
			list = append(list, question{trigger.Asked{Field: fields[i], Label: q.Label, Placeholder: q.Placeholder, Example: q.Example, Multiline: q.Multiline}, q.Unasked})
			fields = slices.Delete(fields, i, i+1)
		}
	}
	for _, f := range fields {
		list = append(list, question{trigger.Asked{Field: f}, from.Get("questions").Exists()})
	}
	return data.Encode(form.Object{"fields": data.Encode(list)})
}

// gatherQuestions splits the rows into the lists "fields" and "questions". It writes "required" in both lists,
// because an edit replaces only the list that has changed.
func gatherQuestions(_ form.Form, edited gjson.Result, into form.Object) error {
	if !edited.Get("fields").Exists() {
		return nil
	}
	var list []question
	var fields schema.Fields
	var asked []trigger.Question
	err := data.Decode(data.Raw(edited.Get("fields")), &list)
	for _, q := range list {
		fields = append(fields, q.Field)
		worded := trigger.Question{
			Field: q.Name, Label: q.Label, Placeholder: q.Placeholder, Example: q.Example, Multiline: q.Multiline, Required: q.Required, Unasked: q.Unasked,
		}
		if worded != (trigger.Question{Field: q.Name, Unasked: true}) { // A field that is not asked for needs a question only to keep its wording.
			asked = append(asked, worded)
		}
	}
	into["fields"], into["questions"] = data.Encode(fields), data.Encode(asked)
	return err
}
