package queue

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// cancellations has the position at which a debouncing trigger's cancel_if was last true of a record.
var cancellations = table.New[[16]byte]("cancellations", "firing",
	table.Col("position", func(p *int64) *int64 { return p }),
)

func firingKey(record event.Key, trigger string) event.Key {
	return event.PlainKey(string(record[:]), trigger)
}

// PrefetchCancelled asks for what IsCancelled will read.
func PrefetchCancelled(s *eventstore.Session, plan *run.Plan) {
	cancellations.In(s).Prefetch(firingKey(plan.Cause.Record, plan.Trigger))
}

// IsCancelled reports whether a cancel_if has ended the firing of a debounced run.
func IsCancelled(s *eventstore.Session, runID event.ID, plan *run.Plan) bool {
	position, _ := cancellations.In(s).Get(firingKey(plan.Cause.Record, plan.Trigger))
	return position > runID.Position()
}
