package waits

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// stepWaits has the keys that each run at a wait step watches, by the run's position.
var stepWaits = table.New[int64]("step_waits", "position",
	table.Col("watch", func(watch *[]byte) *[]byte { return watch }),
)

func foldStep(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *run.StepWaiting:
		if f.Watch != nil {
			stepWaits.In(s).Put(f.Run.Position(), pack(f.Watch))
		}
		for _, target := range f.Watch {
			watches.In(s).Put(watchKey(event.Key(f.Run), target), watch{target, f.Run, e.Position, true})
		}
	case *run.StepWoken:
		watched, _ := stepWaits.In(s).Get(f.Run.Position())
		for _, target := range unpack(watched) {
			watches.In(s).Delete(watchKey(event.Key(f.Run), target))
		}
		stepWaits.In(s).Delete(f.Run.Position())
	}
}

// PrefetchStep asks for what waking a run will read.
func PrefetchStep(s *eventstore.Session, run event.ID) { stepWaits.In(s).Prefetch(run.Position()) }
