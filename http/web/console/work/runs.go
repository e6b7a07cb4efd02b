package work

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/approvals"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runview"
)

func runRoutes(site *ui.Site) {
	site.Get(parts.RunsPath, access.MayLook, showRuns)
	site.Get(parts.RunsPath+"/:id", access.MayLook, parts.WithID(run.ErrUnknown, showRun))
	site.Get(parts.RunsPath+"/:id/attempts", access.MayLook, parts.WithID(run.ErrUnknown, showAttempts))
	site.Post(parts.RunsPath+"/:id/retry", access.MayBuild, parts.WithID(run.ErrUnknown, retry))
	site.Post(parts.RunsPath+"/:id/rerun", access.MayBuild, parts.WithID(run.ErrUnknown, rerun))
	site.Post(parts.RunsPath+"/:id/erase", access.MayBuild, parts.WithID(run.ErrUnknown, func(r *ui.Request, id event.ID) error {
		started, err := runs.Erase(r.Call, id, true)
		return parts.ToTask(r, started, err)
	}))
	site.Post(parts.RunsPath+"/:id/cancel", access.MayUse, parts.WithID(run.ErrUnknown, func(r *ui.Request, id event.ID) error {
		_, err := runs.Cancel(r.Call, id)
		return parts.Done(r, err, "The run is cancelled.")
	}))
}

type runsPage struct {
	paging.List[runview.Run]
	runs.Selection
	Irrelevant          bool
	Summary             runview.Summary
	Workflows, Triggers []ui.Option
}

func showRuns(r *ui.Request) error {
	p := runsPage{Irrelevant: r.Query("skipped") != ""}
	q, err := r.Paging()
	if err != nil {
		return err
	} else if p.Selection, err = selectionIn(r); err != nil {
		return err
	} else if p.List, err = runs.List(r.Call, p.Selection, p.Irrelevant, q); err != nil {
		return err
	} else if p.Summary, err = runs.Summary(r.Call, run.Owners{Workflow: p.Workflow, Trigger: p.Trigger}, time.Time{}); err != nil {
		return err
	} else if err := p.fillFilterOptions(r); err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Runs", Actions: p.actions()}, p.view())
}

// fillFilterOptions lists the workflows and triggers to filter by. A member who may not read the configuration
// gets only the names in their own runs. A name that is selected or shown stays in the list, even if it was
// deleted.
func (p *runsPage) fillFilterOptions(r *ui.Request) error {
	workflows, triggers := []string{p.Workflow}, []string{p.Trigger}
	for _, run := range p.Items {
		workflows, triggers = append(workflows, run.Workflow), append(triggers, *cmp.Or(run.Trigger, new("")))
	}
	var err error
	if access.MayRead.Check(r.Call.Role) == nil {
		var names config.Names
		names, err = config.ListNames(r.Call, p.Workflow)
		workflows, triggers = append(workflows, names.Workflows...), append(triggers, names.Triggers...)
	}
	p.Workflows, p.Triggers = ui.Options(distinct(workflows)...), r.TriggerOptions(distinct(triggers)...)
	return err
}

// reasonOptions offers the usual reasons, and the one that is selected.
func (p runsPage) reasonOptions() []ui.Option {
	codes := append(slices.Clone(runReasons), cmp.Or(p.Reason, runReasons[0]))
	slices.Sort(codes)
	return ui.WordOptions(slices.Compact(codes)...)
}

// hasSummary reports whether the summary is about the listed runs. It follows only the workflow and the trigger, and splits
// the runs by their status.
func (p runsPage) hasSummary() bool {
	return p.Selection == runs.Selection{RunFilter: task.RunFilter{Workflow: p.Workflow, Trigger: p.Trigger, Status: p.Status}}
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func showRun(r *ui.Request, id event.ID) error {
	run, err := runs.Get(r.Call, id)
	if err != nil {
		return err
	}
	lineage, err := analysis.Lineage(r.Call, id)
	if err != nil {
		return err
	}
	approval, err := openApproval(r, run)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: run.Workflow + " " + parts.NumberOf(id), Crumbs: []ui.Link{parts.Link("Runs", parts.RunsPath)}}, runPage(run, lineage, approval))
}

// openApproval returns the approval that a run waits at. It is zero if there is none that the viewer may see.
func openApproval(r *ui.Request, shown runview.Run) (approvals.Approval, error) {
	if shown.Reason == nil || *shown.Reason != reason.AwaitsApproval {
		return approvals.Approval{}, nil
	}
	approval, err := approvals.Get(r.Call, shown.ID)
	if errors.Is(err, run.ErrNotAwaitingApproval) || errors.Is(err, access.ErrForbidden) {
		err = nil
	}
	return approval, err
}

// rerun starts a rerun, unless the run has had another one since the page was shown.
func rerun(r *ui.Request, id event.ID) error {
	old, err := runs.Get(r.Call, id)
	if err != nil {
		return err
	} else if idText(old.Rerun) != r.Query("latest") {
		return r.Done(alreadyRerun, ui.RunPath(cmp.Or(old.Rerun, id)))
	}
	r.Call.OnceForAll("rerun " + id.String() + " " + idText(old.Rerun))
	run, err := runs.Rerun(r.Call, id)
	if err != nil {
		return err
	} else if r.Call.Repeated {
		return r.Done(alreadyRerun, ui.RunPath(run.ID))
	}
	return r.Done("This is the new run.", ui.RunPath(run.ID))
}

const alreadyRerun = "The run was rerun meanwhile, so nothing new was started. This is that rerun."

func retry(r *ui.Request, id event.ID) error {
	_, err := runs.Retry(r.Call, id, task.RetryVersion{Version: r.Query("version")})
	return parts.Done(r, err, "The run is being retried.")
}

func showAttempts(r *ui.Request, id event.ID) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	list, err := runs.Attempts(r.Call, id, r.Query("step"), q)
	if err != nil {
		return err
	}
	crumbs := []ui.Link{parts.Link("Runs", parts.RunsPath), parts.Link(parts.NumberOf(id), ui.RunPath(id))}
	return parts.Show(r, ui.Page{Title: "Attempts of " + cmp.Or(r.Query("step"), parts.NumberOf(id)), Crumbs: crumbs}, attemptList(list))
}

// canRetry reports whether a run has failed at a step, or is waiting to try one again.
func canRetry(r runview.Run) bool {
	why := *cmp.Or(r.Reason, new(reason.Code))
	if r.Test || r.Erased || !r.Rerun.IsZero() {
		return false
	} else if r.FinishedAt != nil {
		return r.Status == run.Failed && why != reason.TriggerFailed && why != reason.InvalidInput
	}
	return why == reason.HostIsDown || slices.ContainsFunc(r.Steps, func(s runview.Step) bool {
		return len(s.Attempts) > 0 && !s.Attempts[len(s.Attempts)-1].RetryAt.IsZero()
	})
}

// isOfCall reports whether a call of an API trigger, or a submission of a form, started a run.
func isOfCall(r runview.Run) bool {
	return r.Trigger != nil && !r.Test && slices.Contains([]string{"api", "form", "public_form"}, r.Cause.Kind)
}

func rerunQuestion(r runview.Run) string {
	question := "Start a new run of the published version of " + r.Workflow + ", with the same input?"
	if r.StartedAt != nil || r.FinishedAt == nil || !r.Rerun.IsZero() {
		question += " That 1 run may deliver again what an earlier run delivered, under new delivery ids."
	}
	return question
}
