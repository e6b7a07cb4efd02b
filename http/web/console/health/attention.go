package health

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/incident"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/accounts"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/incidentlog"
)

// alert is something that needs attention, with a link to the page where it can be fixed.
type alert struct {
	Tone    ui.Tone
	Kind    string
	Subject ui.Link
	Trigger string // the key of the trigger that is the subject, if one is
	Text    string
	Detail  string
	At      time.Time
	Next    ui.Link
}

// These kinds of alert can be about the same trouble as an incident.
var (
	accountAlert, sourceFailure = "Account", "Source"
	rulesAlert, runsAlert       = ui.Words(analysis.RulesErrored), ui.Words(analysis.RunsFailed)
)

// trouble identifies an alert by its kind, and by the name of its subject.
type trouble struct{ kind, subject string }

// troublesOf returns, for each alert that would repeat one of the open incidents, the id of that incident.
func troublesOf(c *call.Call, open []incidentlog.Incident) (map[trouble]event.ID, error) {
	troubles := map[trouble]event.ID{}
	for _, i := range open {
		switch i.Kind {
		case incident.AccountNeedsReconnecting:
			troubles[trouble{accountAlert, i.Subject}] = i.ID
		case incident.SourceFailing:
			troubles[trouble{sourceFailure, i.Subject}] = i.ID
		case incident.TriggerErroring:
			troubles[trouble{rulesAlert, i.Subject}] = i.ID
		case incident.ReceiverFailing, incident.RunsFailing:
			if i.Workflow == "" {
				continue
			}
			names, err := config.ListNames(c, i.Workflow)
			if err != nil {
				return nil, err
			}
			for _, name := range names.Triggers {
				troubles[trouble{runsAlert, name}] = i.ID
			}
		}
	}
	return troubles, nil
}

// alertsOf lists the alerts, with possible causes before their effects.
func alertsOf(checkpoints []eventstore.Checkpoint, health accounts.Health, concerns []analysis.Concern) (alerts []alert) {
	for _, c := range checkpoints {
		if c.Error != nil {
			alerts = append(alerts, alert{Tone: ui.Bad, Kind: "Stuck", Subject: parts.Link(c.Name, parts.ProjectionsPath), Text: "has stopped reading the log", Detail: *c.Error})
		}
	}
	for _, a := range health.Accounts {
		alerts = append(alerts, alert{
			Tone: ui.Bad, Kind: accountAlert, Subject: parts.Link(a.Name, parts.AccountsPath), Text: "needs reconnecting", Detail: a.Problem, Next: parts.Link("Reconnect", parts.AccountsPath),
		})
	}
	for _, source := range health.Sources {
		alerts = append(alerts, sourceAlert(source))
	}
	for _, c := range concerns {
		alerts = append(alerts, triggerAlert(c))
	}
	return alerts
}

// sourceAlert describes a failing source, or the latest gap of a healthy source.
func sourceAlert(source apps.Feed) alert {
	a, latest := alert{Trigger: source.Trigger, Subject: parts.Link(source.Trigger, ui.TriggerPath(source.Trigger))}, source.LastError
	if source.Status.IsHealthy() {
		a.Tone, a.Kind, a.Text, latest = ui.Warn, "Gap", "may have missed events", &source.Gaps[0]
	} else {
		a.Tone, a.Kind, a.Text = ui.Bad, sourceFailure, "cannot read its events"
	}
	if source.Member != "" {
		a.Text += " for a member's setup"
	}
	if latest != nil {
		a.At, a.Detail = latest.At, cmp.Or(latest.Message, ui.Words(latest.Reason))
	}
	return a
}

func triggerAlert(c analysis.Concern) alert {
	a := alert{Tone: ui.Bad, Kind: ui.Words(c.Kind), Trigger: c.Trigger, Subject: parts.Link(c.Trigger, ui.TriggerPath(c.Trigger)), Detail: c.Message, At: c.At}
	switch c.Kind {
	case analysis.RulesErrored:
		if a.Text = "could not apply its rules " + ui.Count(c.Count, "time"); c.Record != nil {
			a.Next = parts.Link("Latest record", ui.TimelinePath(*c.Record))
		}
	case analysis.RunsFailed:
		a.Text, a.Next = "had "+ui.Count(c.Count, "failure"), parts.Link("Failed runs", ui.With(parts.RunsPath, "trigger", c.Trigger, "status", "failed"))
	case analysis.GoneQuiet:
		a.Tone, a.Text = ui.Warn, "has stopped firing; its longest recent pause was "+ui.Span(time.Duration(c.LongestPause))
		a.Next = parts.Link("Its runs", ui.With(parts.RunsPath, "trigger", c.Trigger))
	}
	return a
}
