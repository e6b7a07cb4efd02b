package kinds

import (
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/ui"
)

var activityKind = Trigger{
	Name: "activity", Title: "Record activity", About: "A record is created, updated or deleted",
	parts: func(e *TriggerForm) form.Part {
		return form.Parts{
			form.Card("Records", "", e.suggestions.recordType(), form.Beside(
				form.Checkboxes{Name: "on", Label: "When one is", Options: ui.WordOptions("created", "updated", "deleted"), Default: []string{"created", "updated"}},
				form.Instant("apply_from", "Apply from").Hint("Earlier activities never fire, nor can they be replayed. By default, when it is made."),
			)),
			form.Card("Conditions", "It fires when a change makes them newly true. With none, every change fires.", form.Conditions(e.fields, heldFor())),
			rulesCard(uniqueKey(), cancelIf(), counting("activities"), recheck()),
			input("a reference to the record", "record"),
		}
	},
	fields: recordFields,
	Sample: form.Parts{
		form.Boxed("narrow", form.Identifier("record", "Id of a record").Example("The newest").Hint("The test evaluates its latest activity.")),
		customSample(form.Document("prior", "As it was before").Hint("Empty for a new record.")),
	},
}

// recordFields returns the fields of the type that the form names.
func recordFields(e *TriggerForm, call *call.Call) (form.FieldTypes, error) {
	return fieldsOf(call, data.RecordType{Connection: e.Form.Get("connection"), Type: e.Form.Get("type")})
}
