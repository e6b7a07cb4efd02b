package health

import (
	"math"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/incident"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/incidents"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/incidentlog"
	"github.com/onset-engine/onset/projections/paging"
)

const (
	alertsPath = parts.IncidentsPath + "/alerts"
)

// remedies say what to do about each kind of incident.
var remedies = map[incident.Kind]string{
	incident.ReceiverFailing:          "Onset keeps trying, and the runs go on when the receiver is back. If the URL is wrong, publish the right one, and retry the affected runs on the published version.",
	incident.QueueStalled:             "Start a worker for the queue. The runs wait until one takes them.",
	incident.TriggerErroring:          "The trigger's page shows the latest error. After fixing the rules, use Replay many for what errored.",
	incident.RunsFailing:              "Open a failed run to see its error. After fixing the cause, retry the affected runs.",
	incident.WorkflowInvalid:          "Fix the workflow and publish it. Then rerun the affected runs, which were skipped.",
	incident.AccountNeedsReconnecting: "Reconnect the account.",
	incident.SourceFailing:            "The trigger's page shows the provider's error. Onset keeps trying.",
	incident.ConnectionFailing:        "The connection's page shows the error, and its check gives the fix. Onset keeps trying.",
	incident.ConnectionLagging:        "Resume the connection if it is paused. If it is no longer needed, delete it, so that its source need not keep changes for it.",
	incident.ConnectionGap:            "The connection's page lists its gaps, each with its cause. This incident resolves by itself after an hour.",
	incident.MessagesSetAside:         "Each message shows why it could not be stored. After fixing the cause, try them again, or discard them.",
	incident.ClockJumped:              "Check how the database's machine keeps its time.",
}

func incidentRoutes(site *ui.Site) {
	site.Get(parts.IncidentsPath, access.MayRead, showIncidents)
	site.Get(alertsPath, access.MayBuild, askForAlerts)
	site.Post(alertsPath, access.MayBuild, setAlerts)
	site.Get(parts.IncidentsPath+"/:id", access.MayRead, parts.WithID(incident.ErrUnknown, showIncident))
}

func incidentPath(id event.ID) string { return ui.Path(parts.IncidentsPath, id.String()) }

func affectedRunsPath(i incidentlog.Incident) string {
	return ui.With(parts.RunsPath, "incident", i.ID.String())
}

// shownIncident is an incident with the link to the page where it is dealt with. The link can be empty.
type shownIncident struct {
	incidentlog.Incident
	Next ui.Link
}

func withLinks(c *call.Call, list ...incidentlog.Incident) (shown []shownIncident, _ error) {
	for _, i := range list {
		next := causeLink(i)
		if has, err := hasRuns(c, i); err != nil {
			return nil, err
		} else if has {
			next = parts.Link("Affected runs", affectedRunsPath(i))
		}
		shown = append(shown, shownIncident{i, next})
	}
	return shown, nil
}

// hasRuns reports whether the list of an incident's runs has any. Once a queue's incident is resolved, the runs in that
// queue are no longer those that it affected.
func hasRuns(c *call.Call, i incidentlog.Incident) (bool, error) {
	if i.Kind == incident.QueueStalled && i.ResolvedAt != nil {
		return false, nil
	}
	first, err := runs.List(c, runs.Selection{RunFilter: task.RunFilter{Incident: i.ID}}, false, paging.Query{Before: math.MaxInt64, Limit: 1})
	return len(first.Items) > 0 || first.Next != nil, err
}

// causeLink leads to what an incident is about, if that has a page.
func causeLink(i incidentlog.Incident) ui.Link {
	switch i.Kind {
	case incident.ConnectionFailing, incident.ConnectionGap, incident.ConnectionLagging:
		return parts.Link("Open the connection", ui.ConnectionPath(i.Subject))
	case incident.MessagesSetAside:
		return parts.Link("Show the messages", ui.SetAsidePath(i.Subject))
	case incident.AccountNeedsReconnecting:
		return parts.Link("Accounts", parts.AccountsPath)
	case incident.TriggerErroring:
		return parts.Link("Open the trigger", ui.TriggerPath(i.Trigger))
	}
	return ui.Link{}
}

func showIncidents(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	resolved := r.Query("status") == "resolved"
	list, err := incidents.List(r.Call, resolved, q)
	if err != nil {
		return err
	}
	w, err := config.GetWorkspace(r.Call)
	if err != nil {
		return err
	}
	shown, err := withLinks(r.Call, list.Items...)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Incidents", Actions: alertsButton(w.Alerts != nil)}, incidentList(paging.List[shownIncident]{Items: shown, Next: list.Next}, resolved))
}

func showIncident(r *ui.Request, id event.ID) error {
	i, err := incidents.Get(r.Call, id)
	if err != nil {
		return err
	}
	shown, err := withLinks(r.Call, i)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: ui.Words(i.Kind) + " " + parts.NumberOf(id), Crumbs: []ui.Link{parts.Link("Incidents", parts.IncidentsPath)}}, incidentPage(shown[0]))
}

func askForAlerts(r *ui.Request) error {
	w, err := config.GetWorkspace(r.Call)
	if err != nil {
		return err
	} else if w.Alerts == nil {
		return r.Render(alertsDialog(""))
	}
	return r.Render(alertsDialog(w.Alerts.URL))
}

func setAlerts(r *ui.Request) error {
	var patch struct {
		Alerts *workspace.Alerts `json:"alerts"`
	}
	message := "Alerts are off."
	if url := strings.TrimSpace(r.Form.Get("alerts.url")); url != "" {
		patch.Alerts, message = &workspace.Alerts{URL: url}, "The alerts URL is saved."
	}
	_, err := config.ChangeSettings(r.Call, data.Encode(patch))
	return parts.Done(r, err, message)
}
