package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runs"
)

const runsPath = "/runs"

var runStatuses = []domain.RunStatus{domain.Queued, domain.Running, domain.Succeeded, domain.Failed, domain.Skipped, domain.Cancelled}

func runRoutes(site *ui.Site) {
	site.Get(runsPath, domain.MayLook, showRuns)
	site.Post(runsPath+"/retry", domain.MayBuild, retryRuns)
	site.Get(runsPath+"/:id", domain.MayLook, withID(domain.ErrUnknownRun, showRun))
	site.Post(runsPath+"/:id/rerun", domain.MayBuild, withID(domain.ErrUnknownRun, rerun))
	site.Post(runsPath+"/:id/cancel", domain.MayUse, withID(domain.ErrUnknownRun, func(r *ui.Request, id domain.ID) error {
		_, err := r.Call.CancelRun(id)
		return done(r, err, "The run is cancelled.")
	}))
}

type runsPage struct {
	paging.List[runs.Run]
	runs.Filter
	Summary             runs.Summary
	Workflows, Triggers []ui.Option
}

func showRuns(r *ui.Request) error {
	var p runsPage
	p.Workflow, p.Trigger, p.Status, p.Irrelevant = r.Query("workflow"), r.Query("trigger"), domain.RunStatus(r.Query("status")), r.Query("skipped") != ""
	q, err := r.Paging()
	if err != nil {
		return err
	} else if p.Status != "" && !slices.Contains(runStatuses, p.Status) {
		return refusal.Field("status", "is one of %v", runStatuses)
	} else if p.List, err = r.Call.Runs(p.Filter, q); err != nil {
		return err
	} else if p.Summary, err = r.Call.RunSummary(p.Owners, time.Time{}); err != nil {
		return err
	} else if err := p.offerNames(r); err != nil {
		return err
	}
	return show(r, ui.Page{Title: "Runs", Actions: p.actions()}, p.view())
}

// offerNames offers a member only the names in their own runs. A name that is in use stays, though it be deleted.
func (p *runsPage) offerNames(r *ui.Request) error {
	workflows, triggers := []string{p.Workflow}, []string{p.Trigger}
	for _, run := range p.Items {
		workflows, triggers = append(workflows, run.Workflow), append(triggers, *cmp.Or(run.Trigger, new("")))
	}
	var err error
	if domain.MayRead.Check(r.Call.Role) == nil {
		var names handlers.Names
		names, err = r.Call.Names(p.Workflow)
		workflows, triggers = append(workflows, names.Workflows...), append(triggers, names.Triggers...)
	}
	p.Workflows, p.Triggers = distinctOptions(workflows), distinctOptions(triggers)
	return err
}

func distinctOptions(names []string) []ui.Option {
	slices.Sort(names)
	return ui.Options(slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })...)
}

// took is how long something lasted, once it has ended.
func took(start, end *time.Time) string {
	if start == nil || end == nil {
		return "–"
	}
	return ui.Span(end.Sub(*start))
}

func retryRuns(r *ui.Request) error {
	started, err := r.Call.RetryRuns(domain.RetryOrder{Workflow: r.Query("workflow"), Trigger: r.Query("trigger")})
	return toTask(r, started, err)
}

func showRun(r *ui.Request, id domain.ID) error {
	run, err := r.Call.Run(id)
	if err != nil {
		return err
	}
	lineage, err := r.Call.Lineage(id)
	if err != nil {
		return err
	}
	return show(r, ui.Page{Title: run.Workflow + " " + numberOf(id), Crumbs: []ui.Link{link("Runs", runsPath)}}, runPage(run, lineage))
}

func rerun(r *ui.Request, id domain.ID) error {
	run, err := r.Call.Rerun(id)
	if err != nil {
		return err
	}
	return r.Done("This is the new run.", ui.RunPath(run.ID))
}
