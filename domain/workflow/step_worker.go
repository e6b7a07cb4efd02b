package workflow

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/times"
)

// WorkerStep waits for a pull worker.
type WorkerStep struct {
	Queue   string         `json:"queue,omitzero" doc:"Default: the workflow's name"`
	Timeout times.Duration `json:"timeout,omitzero" doc:"How long one attempt may take, however often its lease is extended. By default there is no limit."`
	Retry   *Retry         `json:"retry,omitzero" doc:"When set, a failure that the worker reports is tried again"`
}

func (w *WorkerStep) compile(workflow string, s *Step) error {
	queue := cmp.Or(w.Queue, workflow)
	s.Queue, s.Retry, s.LeaseLimit = WorkerQueue(queue), w.Retry, time.Duration(w.Timeout)
	return cmp.Or(data.CheckName("queue", queue), w.Timeout.Within("timeout", 10*time.Millisecond, 30*times.Day))
}
