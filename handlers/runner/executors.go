package runner

import (
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/runops"
)

// executor carries out the steps of one kind. Each kind in workflow.StepKinds has one.
type executor interface {
	// plan works out what a run does when the engine reaches the step, and the step's `if` is true.
	plan(b *stepBatch, loaded *runops.LoadedRun, scope *rules.Scope, lookups *record.Lookups) (transition, error)
}

// deliverer is the executor of a kind that implements workflow.Outbound.
type deliverer interface {
	executor
	// render works out what one attempt sends. The item is the run as a worker would claim it.
	render(r *Runner, d *delivery, scope *rules.Scope, item data.JSON) (sender, error)
}

var executors = []struct {
	kind string
	executor
}{
	{"approval", approvalExecutor{}},
	{"bulk", bulkExecutor{}},
	{"filter", filterExecutor{}},
	{"http", httpExecutor{}},
	{"publish", publishExecutor{}},
	{"record", recordExecutor{}},
	{"sleep", sleepExecutor{}},
	{"wait", waitExecutor{}},
	{"worker", workerExecutor{}},
}

func executorOf(kind string) executor {
	for _, e := range executors {
		if e.kind == kind {
			return e.executor
		}
	}
	return nil
}

// filterExecutor has nothing to do, because a run that reaches it has passed the step's `if`.
type filterExecutor struct{}

func (filterExecutor) plan(_ *stepBatch, loaded *runops.LoadedRun, _ *rules.Scope, _ *record.Lookups) (transition, error) {
	return then(loaded, loaded.Succeed(loaded.Version, run.Result{})), nil
}

// workerExecutor moves the run to the queue from which workers claim it.
type workerExecutor struct{}

func (workerExecutor) plan(_ *stepBatch, loaded *runops.LoadedRun, _ *rules.Scope, _ *record.Lookups) (transition, error) {
	return then(loaded, loaded.Route(loaded.Step().Queue)), nil
}

// toHost is the part that all deliverers share: it moves the run to the queue of the host that it must reach.
type toHost struct{}

func (toHost) plan(_ *stepBatch, loaded *runops.LoadedRun, scope *rules.Scope, _ *record.Lookups) (transition, error) {
	destination, err := loaded.Step().Action.(workflow.Outbound).Destination(scope)
	return then(loaded, loaded.Route(destination)), err
}
