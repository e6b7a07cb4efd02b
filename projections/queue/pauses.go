package queue

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// pauses counts the runs that each workflow's pause holds.
var pauses = table.New[string]("pauses", "workflow",
	table.Col("runs", func(runs *int32) *int32 { return runs }),
)

// foldPause updates the counts of paused runs. It must be called before the event is applied to the run.
func foldPause(s *eventstore.Session, store runStore, position event.Position, e event.Event) {
	switch e.Data.(type) {
	case *run.Admitted, *run.Finished:
		workflow := e.Data.(run.EventData).RunOf().Workflow
		held := Paused(s, workflow)
		if held == 0 {
			break
		}
		if state, _ := store.Get(position); state.Hold == reason.WorkflowIsPaused && held == 1 {
			pauses.In(s).Delete(workflow)
		} else if state.Hold == reason.WorkflowIsPaused {
			pauses.In(s).Put(workflow, held-1)
		}
	}
	if f, admits := e.Data.(run.Admitting); admits && f.Admitted().Hold == reason.WorkflowIsPaused {
		workflow, _ := e.Data.(event.Concerning).About()
		pauses.In(s).Put(workflow, Paused(s, workflow)+1)
	}
}

// Paused counts the runs that a workflow's pause holds.
func Paused(s *eventstore.Session, workflow string) int32 {
	runs, _ := pauses.In(s).Get(workflow)
	return runs
}

// Pauses names the workflows whose pauses hold any runs.
func Pauses(s *eventstore.Session) (workflows []string) {
	for _, found := range pauses.In(s).Where(`true ORDER BY workflow`) {
		workflows = append(workflows, found.Key)
	}
	return workflows
}
