package kinds

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/http/web/builder/form"
)

var dateKind = Trigger{
	Name: "date", Title: "Date in a record", About: "Some time before or after a date, or after a record last changed",
	parts: func(e *TriggerForm) form.Part {
		return form.Parts{
			form.Card("Records", "", e.suggestions.recordType()),
			form.Card("When it fires", "Each record has one timer, which follows the record's date. A time that has already passed does not fire.",
				form.Beside(
					form.Identifier("field", "Date field").Example("renews_at").Required().Suggest(dateFields(e.fields)...).
						Hint("Or @changed or @created, for when Onset last or first stored the record."),
					form.Text("offset", "Offset").Example("None").Hint("-3d is three days before the date, and 2h is two hours after it."),
				),
				form.Beside(
					form.TimeOfDay("time", "Time of day").Hint("By default the date's own, or midnight."),
					form.Zone("timezone", "Time zone").Example(e.suggestions.settings.Timezone),
					form.OneOf("repeat", "Repeat", form.Option("yearly", "Every year")).Example("Never"),
				),
			),
			form.Card("Conditions", "They must hold when the time comes. With none, it fires for every record.", form.Conditions(e.fields)),
			rulesCard(uniqueKey(), cancelIf(), recheck()),
			input("a reference to the record", "record"),
		}
	},
	fields: recordFields,
	Sample: form.Parts{
		form.Boxed("narrow", form.Identifier("record", "Id of a record").Example("The newest").Hint("The test supposes that its time has come.")),
		customSample(),
	},
}

// dateFields returns the fields that are known to hold dates, and the times that Onset keeps of every record.
func dateFields(fields form.FieldTypes) []string {
	dates := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool { return fields[name] != data.TypeDate })
	return append(dates, timer.LastChanged, timer.FirstStored)
}

// dateSummary says when a date trigger fires, such as "3d before renews_at".
func dateSummary(settings gjson.Result) string {
	words := settings.Get("field").Str
	if offset, before := strings.CutPrefix(settings.Get("offset").Str, "-"); before {
		words = offset + " before " + words
	} else if offset != "" {
		words = strings.TrimPrefix(offset, "+") + " after " + words
	}
	if at := settings.Get("time").Str; at != "" {
		words += " at " + at
	}
	if settings.Get("repeat").Exists() {
		words += ", yearly"
	}
	return words
}
