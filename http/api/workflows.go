package api

import (
	"net/http"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runs"
)

const oneWorkflow = " /v1/workflows/{name}"

type pausing struct {
	Hold bool `json:"hold,omitzero" doc:"Queue runs until the resume, instead of skipping them"`
}

type manualRun struct {
	Input data.JSON `json:"input,omitzero"`
}

type namedPage struct {
	Named
	Paged
}

type namedPast struct {
	Named
	Past
}

func (s *Server) workflows() {
	handle(s, route{"PUT" + oneWorkflow, "putWorkflow", domain.MayBuild, "Save a workflow's draft"},
		func(r *request, p *Named, d domain.WorkflowDefinition) (handlers.Workflow, error) {
			return r.SaveWorkflow(p.Name, d)
		})
	handle(s, route{"GET" + oneWorkflow, "getWorkflow", domain.MayRead, "Read a workflow"},
		func(r *request, p *namedPast, _ none) (handlers.Workflow, error) {
			return asOf(p.Past, func(at handlers.Moment) (handlers.Workflow, error) { return r.Workflow(p.Name, at) })
		})
	handle(s, route{"GET /v1/workflows", "listWorkflows", domain.MayRead, "List the workflows"},
		func(r *request, p *Paged, _ none) (paging.List[handlers.Workflow], error) {
			return page(*p, r.Workflows)
		})
	handle(s, route{"DELETE" + oneWorkflow, "deleteWorkflow", domain.MayBuild, "Delete a workflow, and keep its triggers and runs"},
		func(r *request, p *Named, _ none) (none, error) { return none{}, r.DeleteWorkflow(p.Name) })
	handle(s, route{"POST" + oneWorkflow + "/publish", "publishWorkflow", domain.MayBuild, "Publish the draft as the next version"}, byName((*handlers.Call).Publish))
	handle(s, route{"POST" + oneWorkflow + "/unpublish", "unpublishWorkflow", domain.MayBuild, "Leave a workflow with no version to run"}, byName((*handlers.Call).Unpublish))
	handle(s, route{"POST" + oneWorkflow + "/resume", "resumeWorkflow", domain.MayBuild, "End a pause"}, byName((*handlers.Call).Resume))
	handle(s, route{"POST" + oneWorkflow + "/pause", "pauseWorkflow", domain.MayBuild, "Skip or hold a workflow's new runs"},
		func(r *request, p *Named, body pausing) (handlers.Workflow, error) { return r.Pause(p.Name, body.Hold) })
	handle(s, route{"POST" + oneWorkflow + "/run", "runWorkflow", domain.MayUse, "Start a run by hand"}, runWorkflow, accepted)
	handle(s, route{"GET" + oneWorkflow + "/versions", "listWorkflowVersions", domain.MayRead, "List the published versions"}, pageByName((*handlers.Call).WorkflowVersions))
	handle(s, route{"GET" + oneWorkflow + "/history", "getWorkflowHistory", domain.MayRead, "List each change, with its actor"},
		pageByName((*handlers.Call).WorkflowHistory))
}

func runWorkflow(r *request, p *struct {
	Named
	Waiting
}, body manualRun) (runs.Run, error) {
	wait, err := parseWait(p.Wait)
	if err != nil {
		return runs.Run{}, err
	}
	run, err := r.RunWorkflow(p.Name, body.Input, wait)
	if wait > 0 && run.FinishedAt != nil {
		r.status = http.StatusOK
	}
	return run, err
}

func byName[R any](f func(*handlers.Call, string) (R, error)) func(*request, *Named, none) (R, error) {
	return func(r *request, p *Named, _ none) (R, error) { return f(r.Call, p.Name) }
}

func pageByName[T any](f func(*handlers.Call, string, paging.Query) (paging.List[T], error)) func(*request, *namedPage, none) (paging.List[T], error) {
	return func(r *request, p *namedPage, _ none) (paging.List[T], error) {
		return page(p.Paged, func(q paging.Query) (paging.List[T], error) { return f(r.Call, p.Name, q) })
	}
}
