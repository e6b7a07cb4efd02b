package config

import (
	"math"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/sources"
	"github.com/onset-engine/onset/projections/tasks"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

// Ends lists what is lost when a trigger or a workflow is deleted. A trigger or workflow with another name inherits
// none of it.
type Ends struct {
	Waits      int64 `json:"waits,omitzero" doc:"A trigger's requeued activities, which end as skipped"`
	Timers     int64 `json:"timers,omitzero" doc:"A trigger's timers, which are called off"`
	HeldRuns   int64 `json:"held_runs,omitzero" doc:"The runs that a workflow's pause holds, which are cancelled"`
	Tasks      int   `json:"tasks,omitzero" doc:"A trigger's unfinished replays and backfills"`
	Sources    int   `json:"sources,omitzero" doc:"A trigger's sources, with what has happened since their last polls"`
	Setups     int   `json:"setups,omitzero" doc:"Members' setups that are on, and for which it no longer runs"`
	Schedule   bool  `json:"schedule,omitzero" doc:"A schedule that is on, with any slots that it has yet to catch up on"`
	Address    bool  `json:"address,omitzero" doc:"The URL that callers or visitors have, with its token or links"`
	UniqueKeys bool  `json:"unique_keys,omitzero" doc:"The list of unique keys that have already fired"`
	Slot       bool  `json:"slot,omitzero" doc:"A connection's replication slot, which is dropped with any publication that Onset made"`
	SetAside   int64 `json:"set_aside,omitzero" doc:"A connection's messages that are set aside, which can no longer be tried again"`
	Draft      bool  `json:"draft,omitzero" doc:"An edit that has not been published"`
}

// ends works out what pruning will end. It must be called before anything is deleted.
func (a *applier) ends() map[event.Subject]Ends {
	if !a.Prune {
		return map[event.Subject]Ends{}
	}
	ends := endsOf(a.tx.Session, a.catalog, prunable(a, a.catalog.Workflows, a.Workflows), prunable(a, a.catalog.Triggers, a.Triggers))
	for name, c := range without(a.catalog.Connections, a.Connections) {
		ends[event.ConnectionSubject(name)] = connectionEnds(a.tx.Session, c)
	}
	return ends
}

func connectionEnds(s *eventstore.Session, c *connection.Connection) Ends {
	return Ends{
		Slot: c.Kind == connection.Postgres, Address: c.Kind == connection.Webhook,
		SetAside: connectionstate.Get(s, c.Name).SetAside,
	}
}

// EndsOf works out what deleting one workflow, trigger or connection would end.
func EndsOf(c *call.Call, subject event.Subject) (Ends, error) {
	return call.Query(c, func(s *eventstore.Session) (ends Ends, _ error) {
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
			if declared := cat.Connections[subject.Name]; declared != nil && subject.Kind == event.SubjectConnection {
				ends = connectionEnds(s, declared)
				return
			}
			names := []string{subject.Name}
			ends = endsOf(s, cat, only(cat.Workflows, names), only(cat.Triggers, names))[subject]
		})
		return ends, nil
	})
}

func endsOf(s *eventstore.Session, cat *catalog.Catalog, workflows map[string]*workflow.Workflow, triggers map[string]*trigger.Trigger) map[event.Subject]Ends {
	ends := map[event.Subject]Ends{}
	for name, w := range workflows {
		ends[event.WorkflowSubject(name)] = Ends{
			HeldRuns: int64(queue.Paused(s, name)), Setups: len(cat.EnabledMembers(name)),
			Draft: w.Published != nil && w.Summary().DraftChanged,
		}
	}
	if len(triggers) == 0 {
		return ends
	}
	waiting, openTasks := waits.CountByTrigger(s), openTasksByTrigger(s)
	for name, t := range triggers {
		e := definitionEnds(cat, t)
		if e.Waits, e.Tasks = waiting[name], openTasks[name]; t.Traits().Fed {
			e.Sources = len(sources.OfTrigger(s, name))
		}
		if w, timed := t.Timed(); timed {
			e.Timers = timerstate.Count(s, w.Timers.ID)
		}
		ends[event.TriggerSubject(name)] = e
	}
	return ends
}

// definitionEnds returns the part of a trigger's Ends that follows from the configuration alone.
func definitionEnds(cat *catalog.Catalog, t *trigger.Trigger) Ends {
	e := Ends{Schedule: t.Traits().Scheduled && t.Enabled, Draft: cat.TriggerDrafts[t.Name] != nil}
	e.Address = t.Traits().Address != trigger.NoAddress && (t.Traits().Address != trigger.LinkAddress || t.Token != 0)
	if t.PerMember {
		e.Setups = len(cat.EnabledMembers(t.Workflow))
	}
	if w, err := t.Watcher(); err == nil {
		e.UniqueKeys = w.UniqueKey != ""
	} else if hook, err := t.Hook(); err == nil {
		e.UniqueKeys = hook.DedupeKey != ""
	}
	return e
}

func openTasksByTrigger(s *eventstore.Session) map[string]int {
	const limit = 1000
	counts := map[string]int{}
	for _, status := range []task.Status{task.IsQueued, task.IsRunning} {
		for _, t := range tasks.List(s, "", status, paging.Query{Before: math.MaxInt64, Limit: limit}).Items {
			if t.Kind != "retry" { // a retry resumes runs, which outlive their trigger
				counts[data.Parse(t.Order).Get("trigger").Str]++
			}
		}
	}
	return counts
}
