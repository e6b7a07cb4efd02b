package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/accounts"
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/stats"
)

func overviewRoutes(site *ui.Site) {
	site.Get("/", access.MayLook, showOverview)
	site.Post(examplePath, access.MayBuild, setUpExample)
}

type overviewPage struct {
	analysis.Overview
	Period   string
	Handlers []eventstore.Checkpoint
	Open     []shownIncident
	Alerts   map[event.ID][]alert // by the incident that reports the same trouble, or under the zero id
	FirstRun *firstRun            // nil once the workspace has had a run
}

func showOverview(r *ui.Request) (err error) {
	if home := ui.HomeOf(r.Call.Role); home != "/" {
		return r.Redirect(home)
	}
	p := overviewPage{Period: cmp.Or(r.Query("period"), "24h")}
	if p.Overview, err = analysis.GetOverview(r.Call, p.Period); err != nil {
		return err
	}
	status, err := admin.GetStatus(r.Call, 100*time.Millisecond) // A view collects events for a moment, which should not show as lag.
	if err != nil {
		return err
	}
	health, err := accounts.GetHealth(r.Call)
	if err != nil {
		return err
	}
	if p.Open, err = withLinks(r.Call, p.Incidents...); err != nil {
		return err
	}
	reported, err := troublesOf(r.Call, p.Incidents)
	if err != nil {
		return err
	}
	p.Handlers, p.Alerts = status.Handlers, map[event.ID][]alert{}
	for _, a := range alertsOf(status.Handlers, health, p.Concerns) {
		id := reported[trouble{a.Kind, a.Subject.Label}]
		if a.Trigger != "" {
			a.Subject.Label = r.TriggerName(a.Trigger)
		}
		p.Alerts[id] = append(p.Alerts[id], a)
	}
	if p.FirstRun, err = firstRunOf(r, p.Overview); err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Overview", Actions: periodPicker(p.Period)}, p.view())
}

func latency(ms int64) string {
	if ms == 0 {
		return "–"
	}
	return ui.Span(time.Duration(ms) * time.Millisecond)
}

func (p overviewPage) charts() []chart {
	return []chart{
		{Title: "Activities", Series: p.Series, format: ui.Number[int64], layers: []layer{
			{"Activities", "accent", func(b stats.Bucket) int64 { return b.Activities }},
		}},
		{Title: "Outcomes", Series: p.Series, format: ui.Number[int64], layers: p.outcomeLayers()},
		latencyChart("From activity to outcome", p.Series, func(b stats.Bucket) stats.Latency { return b.Decision }),
		latencyChart("From queueing to the run's end", p.Series, func(b stats.Bucket) stats.Latency { return b.Run }),
	}
}

func (p overviewPage) outcomeLayers() (layers []layer) {
	for _, o := range parts.OutcomeOrder {
		layers = append(layers, layer{ui.Words(o), string(o), func(b stats.Bucket) int64 { return b.Outcomes[o] }})
	}
	return slices.DeleteFunc(layers, func(l layer) bool { return l.of(p.Total) == 0 })
}

func latencyChart(title string, series stats.Series, of func(stats.Bucket) stats.Latency) chart {
	return chart{Title: title, Series: series, format: latency, overlaid: true, layers: []layer{
		{"p50", "accent", func(b stats.Bucket) int64 { return of(b).P50 }},
		{"p95", "faint", func(b stats.Bucket) int64 { return of(b).P95 }},
	}}
}
