package api

import (
	"net/http"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runview"
)

const oneWorkflow = " /v1/workflows/{name}"

type manualRun struct {
	Input data.JSON `json:"input,omitzero"`
}

type timedRun struct {
	Input data.JSON `json:"input,omitzero"`
	run.StartTime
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
	handle(s, route{"PUT" + oneWorkflow, "putWorkflow", access.MayBuild, "Save a workflow's draft"},
		func(r *request, p *Named, d workflow.Definition) (config.Workflow, error) {
			return config.SaveWorkflow(r.Call, p.Name, d)
		})
	handle(s, route{"GET" + oneWorkflow, "getWorkflow", access.MayRead, "Read a workflow"},
		func(r *request, p *namedPast, _ none) (config.Workflow, error) {
			return asOf(p.Past, func(at call.Moment) (config.Workflow, error) { return config.GetWorkflow(r.Call, p.Name, at) })
		})
	handle(s, route{"GET /v1/workflows", "listWorkflows", access.MayRead, "List the workflows"},
		func(r *request, p *Paged, _ none) (paging.List[config.Workflow], error) {
			return pageFor(r, *p, config.ListWorkflows)
		})
	handle(s, route{"DELETE" + oneWorkflow, "deleteWorkflow", access.MayBuild, "Delete a workflow, and keep its triggers and runs"},
		func(r *request, p *Named, _ none) (none, error) { return none{}, config.DeleteWorkflow(r.Call, p.Name) })
	handle(s, route{"POST" + oneWorkflow + "/publish", "publishWorkflow", access.MayBuild, "Publish the draft as the next version"}, byName(config.Publish))
	handle(s, route{"POST" + oneWorkflow + "/unpublish", "unpublishWorkflow", access.MayBuild, "Leave a workflow with no version to run"}, byName(config.Unpublish))
	handle(s, route{"POST" + oneWorkflow + "/resume", "resumeWorkflow", access.MayBuild, "End a pause"}, byName(config.Resume))
	handle(s, route{"POST" + oneWorkflow + "/pause", "pauseWorkflow", access.MayBuild, "Skip or hold a workflow's new runs, or freeze all its runs"},
		func(r *request, p *Named, mode workflow.PauseMode) (config.Workflow, error) {
			return config.Pause(r.Call, p.Name, mode)
		})
	handle(s, route{"POST" + oneWorkflow + "/run", "runWorkflow", access.MayUse, "Start a run by hand"}, s.runWorkflow, accepted)
	handle(s, route{"GET" + oneWorkflow + "/versions", "listWorkflowVersions", access.MayRead, "List the published versions"}, pageByName(config.WorkflowVersions))
	handle(s, route{"GET" + oneWorkflow + "/history", "getWorkflowHistory", access.MayRead, "List each change, with its actor"},
		pageByName(config.WorkflowHistory))
}

func (s *Server) runWorkflow(r *request, p *struct {
	Named
	Waiting
}, body timedRun) (runview.Run, error) {
	wait, err := parseWait(p.Wait)
	if err != nil {
		return runview.Run{}, err
	}
	run, err := s.service.Runs.StartWorkflow(r.Call, p.Name, body.Input, body.StartTime, wait)
	if wait > 0 && run.FinishedAt != nil {
		r.status = http.StatusOK
	}
	return run, err
}

func byName[R any](f func(*call.Call, string) (R, error)) func(*request, *Named, none) (R, error) {
	return func(r *request, p *Named, _ none) (R, error) { return f(r.Call, p.Name) }
}

func pageByName[T any](f func(*call.Call, string, paging.Query) (paging.List[T], error)) func(*request, *namedPage, none) (paging.List[T], error) {
	return func(r *request, p *namedPage, _ none) (paging.List[T], error) {
		return page(p.Paged, func(q paging.Query) (paging.List[T], error) { return f(r.Call, p.Name, q) })
	}
}
