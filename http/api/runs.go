package api

import (
	"cmp"

	"github.com/mailru/easyjson/jwriter"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/handlers/workers"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/tasks"
)

type claimed struct {
	Items []runops.Item `json:"items"`
}

// MarshalEasyJSON encodes the items without parsing their records again, because the records are known to be valid.
func (c claimed) MarshalEasyJSON(w *jwriter.Writer) {
	w.RawString(`{"items":`)
	runops.Items(c.Items).MarshalEasyJSON(w)
	w.RawByte('}')
}

// size estimates the length of the reply. Items can share one record in memory, so the reply can be far larger than
// the items are before encoding.
func (c claimed) size() (bytes int) {
	const fixedFields = 320
	for i := range c.Items {
		item := &c.Items[i]
		bytes += fixedFields + len(item.Input) + len(item.Record) + len(item.Steps) + len(item.RawBody)
	}
	return bytes
}

type completion struct {
	Results []workers.StepResult `json:"results"`
}

type extension struct {
	Leases []workers.Held `json:"leases"`
	Lease  times.Duration `json:"lease,omitzero" doc:"How long the leases last from now; default 30s"`
}

type runFilter struct {
	Paged
	RunOwners
	Status     string `query:"status" enum:"queued,running,succeeded,failed,skipped,cancelled"`
	Reason     string `query:"reason" doc:"Why the run waits, or did not succeed"`
	From       string `query:"from" doc:"Created at or after this RFC 3339 time"`
	To         string `query:"to" doc:"Created before this time"`
	Record     string `query:"record" doc:"The record that caused the run, as connection/type/id"`
	Task       string `query:"task" doc:"The task that started, retried or cancelled the run, or the run whose bulk step started it"`
	Incident   string `query:"incident" doc:"An incident that affected the run"`
	Text       string `query:"q" doc:"Text in the input, in any letter case. A page can be short and still have a next."`
	Irrelevant bool   `query:"include_irrelevant" doc:"Also list the runs that a responsibility skipped as irrelevant"`
}

// RunOwners narrows a read of runs. A member sees only their own runs.
type RunOwners struct {
	Workflow string `query:"workflow"`
	Trigger  string `query:"trigger" names:"trigger"`
	Member   string `query:"member"`
}

type taskFilter struct {
	Paged
	Kind   string `query:"kind"`
	Status string `query:"status" enum:"queued,running,done,failed,cancelled"`
}

func (s *Server) runs() {
	handle(s, route{"POST /v1/runs/claim", claimRoute, access.MayWork, "Lease steps that wait in a queue"},
		func(r *request, _ *none, claim workers.Claim) (claimed, error) {
			claimer := s.service.Workers.For(r.Call)
			defer claimer.Release()
			items, err := claimer.Claim(claim, func() bool { return isConnected(r.http) })
			if err == nil {
				err = reserveReply(r.http, claimed{items}.size(), min(claim.Lease.Or(workers.DefaultLease), replyDeadline))
			}
			return claimed{items}, err
		})
	handle(s, route{"POST /v1/runs/complete", "complete", access.MayWork, "Report the results of leased steps"},
		func(r *request, _ *none, body completion) (workers.Receipt, error) {
			return workers.Complete(r.Call, body.Results)
		})
	handle(s, route{"POST /v1/runs/extend", "extend", access.MayWork, "Keep leases alive"},
		func(r *request, _ *none, body extension) (workers.Receipt, error) {
			return workers.Extend(r.Call, body.Leases, body.Lease)
		})
	handle(s, route{"POST /v1/runs/retry", "retryRuns", access.MayBuild, "Retry the failed or stuck runs that match"},
		func(r *request, p *DryRunParam, choice runs.RetryChoice) (call.Started, error) {
			choice.DryRun = choice.DryRun || p.DryRun
			return runs.RetryAll(r.Call, choice)
		}, accepted)
	handle(s, route{"POST /v1/runs/cancel", "cancelRuns", access.MayBuild, "Stop the unfinished runs that match"}, overRuns(runs.CancelAll), accepted)
	handle(s, route{"POST /v1/runs/rerun", "rerunRuns", access.MayBuild, "Start a new run for each finished run that matches"}, overRuns(runs.RerunAll), accepted)
	handle(s, route{"GET /v1/runs", "listRuns", access.MayLook, "List runs"}, listRuns)
	handle(s, route{"GET /v1/runs/summary", "summariseRuns", access.MayLook, "Count runs, and give the success rate"}, summariseRuns)
	handle(s, route{"GET /v1/runs/{id}", "getRun", access.MayReadRun, "Read a run"}, byID(run.ErrUnknown, runs.Get))
	handle(s, route{"GET /v1/runs/{id}/attempts", "listAttempts", access.MayReadRun, "List a run's attempts, with what each sent"}, listAttempts)
	handle(s, route{"POST /v1/runs/{id}/retry", "retryRun", access.MayBuild, "Retry a failed or stuck run, with the same delivery ids"},
		func(r *request, p *Identified, version task.RetryVersion) (runview.Run, error) {
			return with(*p, run.ErrUnknown, func(id event.ID) (runview.Run, error) { return runs.Retry(r.Call, id, version) })
		}, accepted)
	handle(s, route{"POST /v1/runs/{id}/rerun", "rerun", access.MayBuild, "Start a new run with a run's saved input"}, byID(run.ErrUnknown, runs.Rerun), accepted)
	handle(s, route{"POST /v1/runs/{id}/cancel", "cancelRun", access.MayUse, "Stop a run"}, byID(run.ErrUnknown, runs.Cancel))
	handle(s, route{"POST /v1/runs/{id}/erase", "eraseRun", access.MayBuild, "Erase a run's data"}, eraseRun, accepted)
	handle(s, route{"GET /v1/tasks", "listTasks", access.MayRead, "List tasks"}, listTasks)
	handle(s, route{"GET /v1/tasks/{id}", "getTask", access.MayReadOrIngest, "Read a task and its progress"}, byID(task.ErrUnknown, runs.GetTask))
	handle(s, route{"POST /v1/tasks/{id}/cancel", "cancelTask", access.MayBuild, "Stop a task where it is"}, byID(task.ErrUnknown, runs.CancelTask))
}

func byID[R any](unknown *refusal.Reason, f func(*call.Call, event.ID) (R, error)) func(*request, *Identified, none) (R, error) {
	return func(r *request, p *Identified, _ none) (R, error) {
		return with(*p, unknown, func(id event.ID) (R, error) { return f(r.Call, id) })
	}
}

func overRuns(start func(*call.Call, runs.BulkChoice) (call.Started, error)) func(*request, *DryRunParam, runs.BulkChoice) (call.Started, error) {
	return func(r *request, p *DryRunParam, choice runs.BulkChoice) (call.Started, error) {
		choice.DryRun = choice.DryRun || p.DryRun
		return start(r.Call, choice)
	}
}

func listRuns(r *request, p *runFilter, _ none) (paging.List[runview.Run], error) {
	sel := runs.Selection{Record: p.Record, Text: p.Text}
	sel.RunFilter = task.RunFilter{Workflow: p.Workflow, Trigger: p.Trigger, Member: p.Member, Status: run.Status(p.Status), Reason: reason.Code(p.Reason)}
	var errs [4]error
	sel.From, errs[0] = call.ParseTime("from", p.From)
	sel.To, errs[1] = call.ParseTime("to", p.To)
	sel.Task, errs[2] = optionalID("task", p.Task)
	sel.Incident, errs[3] = optionalID("incident", p.Incident)
	if err := cmp.Or(errs[:]...); err != nil {
		return paging.List[runview.Run]{}, err
	}
	return page(p.Paged, func(q paging.Query) (paging.List[runview.Run], error) { return runs.List(r.Call, sel, p.Irrelevant, q) })
}

func listAttempts(r *request, p *struct {
	Identified
	Paged
	Step string `query:"step" doc:"Only the attempts of the step with this id"`
}, _ none) (paging.List[runview.Attempt], error) {
	return with(p.Identified, run.ErrUnknown, func(id event.ID) (paging.List[runview.Attempt], error) {
		return page(p.Paged, func(q paging.Query) (paging.List[runview.Attempt], error) {
			return runs.Attempts(r.Call, id, p.Step, q)
		})
	})
}

func summariseRuns(r *request, p *struct {
	RunOwners
	From string `query:"from" doc:"Default: a week ago"`
}, _ none) (runview.Summary, error) {
	since, err := call.ParseTime("from", p.From)
	if err != nil {
		return runview.Summary{}, err
	}
	return runs.Summary(r.Call, run.Owners(p.RunOwners), since)
}

func listTasks(r *request, p *taskFilter, _ none) (paging.List[tasks.Task], error) {
	return page(p.Paged, func(q paging.Query) (paging.List[tasks.Task], error) {
		return runs.ListTasks(r.Call, p.Kind, p.Status, q)
	})
}

func eraseRun(r *request, p *struct {
	Identified
	DryRunParam
}, body dryRunBody) (call.Started, error) {
	return with(p.Identified, run.ErrUnknown, func(id event.ID) (call.Started, error) { return runs.Erase(r.Call, id, p.DryRun || body.DryRun) })
}
