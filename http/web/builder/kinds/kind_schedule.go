package kinds

import (
	"strconv"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/schedule"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/ui"
)

var scheduleKind = Trigger{
	Name: "schedule", Title: "Schedule", About: "Every few minutes, daily, weekly, monthly or by cron",
	Seed: `{"repeat":{"every":"day","at":"09:00"}}`,
	parts: func(e *TriggerForm) form.Part {
		return form.Parts{
			form.Card("Schedule", "",
				form.Beside(repeat(), form.Depending(cron), form.Zone("timezone", "Time zone").Example(e.suggestions.settings.Timezone)),
				form.Static(e.comingRuns()),
			),
			form.Card("Input of the runs", "", form.Document("payload", "Payload, as JSON").Example(`{"team": "sales"}`)),
			form.Card("Timing", "",
				form.Beside(
					form.WithDefault("catch_up", "After downtime", form.Option("once", "run once for all that was missed"), form.Option("skip", "skip what was missed"), form.Option("all", "run each missed slot")),
					form.WithDefault("overlap", "While the last run is unfinished", form.Option("allow", "start another"), form.Option("skip", "skip the slot"), form.Option("queue", "wait for it")),
				),
				form.Beside(form.Instant("starts_at", "Not before"), form.Instant("ends_at", "Not after"), form.Duration("jitter", "Spread the start over").Example("0s")),
			),
		}
	},
	Sample: form.Static(form.Note("The test stands for the next slot.")),
}

func repeat() form.Part {
	every := form.OneOf("every", "Repeat",
		form.Option("5m", "Every 5 minutes"), form.Option("10m", "Every 10 minutes"), form.Option("15m", "Every 15 minutes"), form.Option("30m", "Every 30 minutes"),
		form.Option("hour", "Every hour"), form.Option("day", "Every day"), form.Option("week", "Every week"), form.Option("month", "Every month"), form.Option("", "By a cron expression"),
	).With("data-replaces", "cron")
	at := form.TimeOfDay("at", "At")
	return form.Within("repeat", every, form.Remembering("every", form.Cases("every", map[string]form.Part{
		"hour": form.Integer("minute", "At minute").Example("0"), "day": at, "week": form.Parts{at, weekdays()}, "month": form.Parts{monthDay(), at},
	})))
}

func monthDay() form.Part {
	var days []ui.Option
	for day := 1; day <= 31; day++ {
		days = append(days, form.Option(strconv.Itoa(day), strconv.Itoa(day)))
	}
	return form.OneOf("day", "On day", append(days, form.Option(strconv.Itoa(schedule.LastDay), "The last"))...).WholeNumber().Example("Choose…").Required()
}

func weekdays() form.Part {
	short := func(day string) string { return strings.ToLower(day[:min(len(day), 3)]) }
	return form.Checkboxes{Name: "weekdays", Label: "On", Options: ui.WordOptions("mon", "tue", "wed", "thu", "fri", "sat", "sun"), Format: short}
}

// cron shows the cron expression when no preset is chosen. While a preset is chosen, a hidden control keeps the
// preset's expression, which becomes the starting value.
func cron(f form.Form) form.Part {
	if f.Get("repeat.every") == "" {
		f.Carry("preset", "cron")
		return form.Identifier("cron", "Cron expression").Example("0 9 * * 1-5").Required().Hint("Minute, hour, day, month, weekday.")
	}
	var preset struct {
		Repeat schedule.Repeat `json:"repeat"`
	}
	read, _ := form.Read(repeat(), f)
	_ = data.Decode(read, &preset) // An incomplete preset has no expression.
	spelled, _ := preset.Repeat.Cron()
	return form.Static(ui.Hidden("preset", spelled))
}
