package api

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runs"
	"github.com/onset-engine/onset/projections/waits"
)

const oneTrigger = " /v1/triggers/{name}"

type triggerEdit struct {
	Named
	Draft bool `query:"draft" doc:"Concern only the draft, which waits for the workflow's next publish"`
}

type replaying struct {
	Trigger string `json:"trigger"`
	Force   bool   `json:"force,omitzero" doc:"Pass the trigger's unique key"`
}

func (s *Server) triggers() {
	handle(s, route{"PUT" + oneTrigger, "putTrigger", domain.MayBuild, "Save a trigger"},
		func(r *request, p *triggerEdit, d domain.TriggerDefinition) (handlers.Trigger, error) {
			return r.SaveTrigger(p.Name, d, p.Draft)
		})
	handle(s, route{"PATCH" + oneTrigger, "patchTrigger", domain.MayBuild, "Apply a merge patch to a trigger"}, patchTrigger)
	handle(s, route{"GET" + oneTrigger, "getTrigger", domain.MayRead, "Read a trigger"},
		func(r *request, p *namedPast, _ none) (handlers.Trigger, error) {
			return asOf(p.Past, func(at handlers.Moment) (handlers.Trigger, error) { return r.Trigger(p.Name, at) })
		})
	handle(s, route{"GET /v1/triggers", "listTriggers", domain.MayRead, "List the triggers"},
		func(r *request, p *Paged, _ none) (paging.List[handlers.Trigger], error) { return page(*p, r.Triggers) })
	handle(s, route{"DELETE" + oneTrigger, "deleteTrigger", domain.MayBuild, "Delete a trigger, and keep its workflow and runs"},
		func(r *request, p *triggerEdit, _ none) (none, error) {
			return none{}, r.DeleteTrigger(p.Name, p.Draft)
		})
	handle(s, route{"POST" + oneTrigger + "/enable", "enableTrigger", domain.MayBuild, "Switch a trigger on"}, switchTrigger(true))
	handle(s, route{"POST" + oneTrigger + "/disable", "disableTrigger", domain.MayBuild, "Switch a trigger off"}, switchTrigger(false))
	handle(s, route{"POST" + oneTrigger + "/run", "runTrigger", domain.MayUse, "Start a trigger's workflow now"},
		func(r *request, p *Named, body manualRun) (runs.Run, error) { return r.RunTrigger(p.Name, body.Input) }, accepted)
	handle(s, route{"GET" + oneTrigger + "/history", "getTriggerHistory", domain.MayRead, "List each change, with its actor"}, pageByName((*handlers.Call).TriggerHistory))
	s.hindsight()
}

func patchTrigger(r *request, p *triggerEdit, body rawBody) (handlers.Trigger, error) {
	patch, err := body.object()
	if err != nil {
		return handlers.Trigger{}, err
	}
	return r.PatchTrigger(p.Name, patch, p.Draft)
}

func switchTrigger(enabled bool) func(*request, *Named, none) (handlers.Trigger, error) {
	return func(r *request, p *Named, _ none) (handlers.Trigger, error) { return r.SwitchTrigger(p.Name, enabled) }
}

// ForTrigger narrows a read to one trigger.
type ForTrigger struct {
	Trigger string `query:"trigger"`
}

// hindsight adds the routes that look at the past, or go over it again.
func (s *Server) hindsight() {
	handle(s, route{"POST" + oneTrigger + "/test", "testTrigger", domain.MayBuild, "Try a trigger's draft, changing no live state"},
		func(r *request, p *Named, trial handlers.Trial) (handlers.TrialReport, error) {
			return r.Test(p.Name, trial)
		})
	handle(s, route{"POST" + oneTrigger + "/backtest", "backtestTrigger", domain.MayBuild, "See what a trigger would have made of the past"},
		func(r *request, p *Named, b handlers.Backtest) (handlers.BacktestReport, error) {
			return r.Backtest(p.Name, b)
		})
	handle(s, route{"POST" + oneTrigger + "/replay", "replayTrigger", domain.MayBuild, "Replay a range of activities"},
		func(r *request, p *Named, choice domain.ReplayChoice) (handlers.Started, error) {
			return r.BulkReplay(p.Name, choice)
		}, accepted)
	handle(s, route{"POST /v1/activities/{id}/replay", "replayActivity", domain.MayBuild, "Replay one activity for one trigger"}, replayActivity, accepted)
	handle(s, route{"GET /v1/activities/{id}/explain", "explain", domain.MayRead, "Say why a trigger did or did not fire"}, explain)
	handle(s, route{"GET /v1/waits", "listWaits", domain.MayRead, "List the requeued activities"}, listWaits)
	handle(s, route{"POST /v1/sweep", "sweep", domain.MayBuild, "Begin a sweep now"},
		func(r *request, _ *none, period domain.Period) (handlers.Started, error) { return r.Sweep(period) }, accepted)
}

func replayActivity(r *request, p *Identified, body replaying) (handlers.Started, error) {
	return with(*p, domain.ErrUnknownActivity, func(id domain.ID) (handlers.Started, error) { return r.Replay(id, body.Trigger, body.Force) })
}

func explain(r *request, p *struct {
	Identified
	ForTrigger
}, _ none) (handlers.Explanation, error) {
	return with(p.Identified, domain.ErrUnknownActivity, func(id domain.ID) (handlers.Explanation, error) { return r.Explain(id, p.Trigger) })
}

func listWaits(r *request, p *struct {
	Paged
	ForTrigger
}, _ none) (paging.List[waits.Wait], error) {
	return page(p.Paged, func(q paging.Query) (paging.List[waits.Wait], error) { return r.Waits(p.Trigger, q) })
}
