package api

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/waits"
)

const oneTrigger = " /v1/triggers/{name}"

type triggerEdit struct {
	Named
	Draft bool `query:"draft" doc:"Act only on the draft, which takes effect when the workflow is next published"`
}

type replaying struct {
	Trigger string `json:"trigger" names:"trigger"`
	task.ReplayOptions
}

func (s *Server) triggers() {
	handle(s, route{"PUT" + oneTrigger, "putTrigger", access.MayBuild, "Save a trigger"},
		func(r *request, p *triggerEdit, d trigger.Definition) (config.Trigger, error) {
			return config.SaveTrigger(r.Call, p.Name, d, p.Draft)
		})
	handle(s, route{"PATCH" + oneTrigger, "patchTrigger", access.MayBuild, "Apply a merge patch to a trigger"}, patchTrigger)
	handle(s, route{"GET" + oneTrigger, "getTrigger", access.MayRead, "Read a trigger"},
		func(r *request, p *namedPast, _ none) (config.Trigger, error) {
			return asOf(p.Past, func(at call.Moment) (config.Trigger, error) { return config.GetTrigger(r.Call, p.Name, at) })
		})
	handle(s, route{"GET /v1/triggers", "listTriggers", access.MayRead, "List the triggers"},
		func(r *request, p *Paged, _ none) (paging.List[config.Trigger], error) {
			return pageFor(r, *p, config.ListTriggers)
		})
	handle(s, route{"DELETE" + oneTrigger, "deleteTrigger", access.MayBuild, "Delete a trigger, and keep its workflow and runs"},
		func(r *request, p *triggerEdit, _ none) (none, error) {
			return none{}, config.DeleteTrigger(r.Call, p.Name, p.Draft)
		})
	handle(s, route{"POST" + oneTrigger + "/enable", "enableTrigger", access.MayBuild, "Switch a trigger on"}, switchTrigger(true))
	handle(s, route{"POST" + oneTrigger + "/disable", "disableTrigger", access.MayBuild, "Switch a trigger off"}, switchTrigger(false))
	handle(s, route{"POST" + oneTrigger + "/run", "runTrigger", access.MayUse, "Start a trigger's workflow now"},
		func(r *request, p *Named, body manualRun) (runview.Run, error) {
			return runs.StartTrigger(r.Call, p.Name, body.Input)
		}, accepted)
	handle(s, route{"GET" + oneTrigger + "/history", "getTriggerHistory", access.MayRead, "List each change, with its actor"}, pageByName(config.TriggerHistory))
	s.analysisAndReplay()
}

func patchTrigger(r *request, p *triggerEdit, body rawBody) (config.Trigger, error) {
	patch, err := body.object()
	if err != nil {
		return config.Trigger{}, err
	}
	return config.PatchTrigger(r.Call, p.Name, patch, p.Draft)
}

func switchTrigger(enabled bool) func(*request, *Named, none) (config.Trigger, error) {
	return func(r *request, p *Named, _ none) (config.Trigger, error) {
		return config.SwitchTrigger(r.Call, p.Name, enabled)
	}
}

// ForTrigger narrows a read to one trigger.
type ForTrigger struct {
	Trigger string `query:"trigger" names:"trigger"`
}

// analysisAndReplay adds the routes that test triggers, explain the past, or evaluate it again.
func (s *Server) analysisAndReplay() {
	handle(s, route{"POST" + oneTrigger + "/test", "testTrigger", access.MayBuild, "Try a trigger's draft, changing no live state"},
		func(r *request, p *Named, trial analysis.Trial) (analysis.TrialReport, error) {
			return analysis.RunTrial(r.Call, p.Name, trial)
		})
	handle(s, route{"POST" + oneTrigger + "/backtest", "backtestTrigger", access.MayPlan, "See what a trigger would have made of the past"},
		func(r *request, p *Named, b analysis.Backtest) (analysis.BacktestReport, error) {
			return analysis.RunBacktest(r.Call, p.Name, b)
		})
	handle(s, route{"POST" + oneTrigger + "/replay", "replayTrigger", access.MayBuild, "Replay a range of activities or calls"},
		func(r *request, p *Named, choice task.ReplayChoice) (call.Started, error) {
			return runs.BulkReplay(r.Call, p.Name, choice)
		}, accepted)
	handle(s, route{"POST /v1/activities/{id}/replay", "replayActivity", access.MayBuild, "Replay one activity for one trigger"}, replayActivity, accepted)
	handle(s, route{"GET /v1/activities/{id}/explain", "explain", access.MayRead, "Say why a trigger did or did not fire"}, explain)
	handle(s, route{"GET /v1/waits", "listWaits", access.MayRead, "List the requeued activities"}, listWaits)
	handle(s, route{"POST /v1/sweep", "sweep", access.MayBuild, "Begin a sweep now"},
		func(r *request, _ *none, order task.SweepOrder) (call.Started, error) {
			return runs.Sweep(r.Call, order)
		}, accepted)
}

func replayActivity(r *request, p *Identified, body replaying) (call.Started, error) {
	return with(*p, record.ErrUnknownActivity, func(id event.ID) (call.Started, error) {
		return runs.Replay(r.Call, id, body.Trigger, body.ReplayOptions)
	})
}

func explain(r *request, p *struct {
	Identified
	ForTrigger
}, _ none) (analysis.Explanation, error) {
	return with(p.Identified, record.ErrUnknownActivity, func(id event.ID) (analysis.Explanation, error) { return analysis.Explain(r.Call, id, p.Trigger) })
}

func listWaits(r *request, p *struct {
	Paged
	ForTrigger
}, _ none) (paging.List[waits.Wait], error) {
	return page(p.Paged, func(q paging.Query) (paging.List[waits.Wait], error) { return records.ListWaits(r.Call, p.Trigger, q) })
}
