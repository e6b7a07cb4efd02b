package kinds

import (
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/web/builder/form"
)

// heldFor edits when.for.
func heldFor() form.Part {
	return form.Boxed("narrow", form.Duration("for", "Fire only once they have held for").Example("No time").
		Hint("Such as 48h. A write that makes them false calls the timer off."))
}

// counting edits count. The noun is the plural of what is counted.
func counting(noun string) form.Part {
	return form.Switched("count", "Count", "Fire only once enough "+noun+" have passed these rules. The count then starts again.",
		form.Beside(form.Integer("at_least", "At least").Example("3").Required(), form.Duration("within", "Within").Example("7d").Required()),
		form.Expression("key", "For each value of").Example("record.customer").Hint("By default all "+noun+" count together."),
	)
}

func cancelIf() form.Part {
	return form.Expression("cancel_if", "Cancel the record's unfinished runs if a later write makes this true").Example("record.status == 'refunded'")
}

// recheck must follow counting, because a count changes its default.
func recheck() form.Part {
	return form.Depending(func(f form.Form) form.Part {
		return form.VaryingFlag{Name: "recheck", Label: "Check the conditions again when the run starts", Default: f.Get("count") == ""}
	})
}

// timeSummary says how long a trigger's conditions must hold, and how much it counts. It is empty if the trigger has neither rule.
func timeSummary(settings gjson.Result) (words string) {
	if held := settings.Get("when.for"); held.Exists() {
		words = ", held for " + held.String()
	}
	if count := settings.Get("count"); count.Exists() {
		words += ", " + count.Get("at_least").Raw + " within " + count.Get("within").String()
	}
	return words
}

// HasTimers reports whether the trigger with a definition sets timers.
func HasTimers(definition data.JSON) bool {
	d := data.Parse(definition)
	return d.Get("kind").Str == dateKind.Name || d.Get("when.for").Exists()
}
