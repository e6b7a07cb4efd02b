package console

import (
	"time"

	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
)

// alert is something that needs attention, with the way to where it can be mended.
type alert struct {
	Tone    ui.Tone
	Kind    string
	Subject ui.Link
	Text    string
	Detail  string
	At      time.Time
	Next    ui.Link
}

func alertsOf(_ *handlers.Call, concerns []handlers.Concern, checkpoints []eventstore.Checkpoint) (alerts []alert, _ error) {
	for _, c := range checkpoints {
		if c.Error != nil {
			alerts = append(alerts, alert{Tone: ui.Bad, Kind: "Stuck", Subject: link(c.Name, projectionsPath), Text: "has stopped reading the log", Detail: *c.Error})
		}
	}
	for _, c := range concerns {
		alerts = append(alerts, triggerAlert(c))
	}
	return alerts, nil
}

func triggerAlert(c handlers.Concern) alert {
	a := alert{Tone: ui.Bad, Kind: ui.Words(c.Kind), Subject: link(c.Trigger, ui.TriggerPath(c.Trigger)), Detail: c.Message, At: c.At}
	switch c.Kind {
	case handlers.RulesErrored:
		if a.Text = "could not apply its rules " + ui.Count(c.Count, "time"); c.Record != nil {
			a.Next = link("Latest record", ui.TimelinePath(*c.Record))
		}
	case handlers.RunsFailed:
		a.Text, a.Next = "had "+ui.Count(c.Count, "failure"), link("Failed runs", ui.With(runsPath, "trigger", c.Trigger, "status", "failed"))
	case handlers.GoneQuiet:
		a.Tone, a.Text = ui.Warn, "has stopped firing; its longest recent pause was "+ui.Span(time.Duration(c.LongestPause))
		a.Next = link("Its runs", ui.With(runsPath, "trigger", c.Trigger))
	}
	return a
}

func link(label, path string) ui.Link { return ui.Link{Label: label, Path: path} }
