// Package waits keeps the requeued activities, the records that they and the runs at wait steps watch, and each trigger's latest
// request to evaluate an activity again.
package waits

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

type row struct {
	trigger.Wait
	watch []byte
}

var waits = table.New[[16]byte]("waits", "wait",
	table.Col("activity", func(r *row) *[16]byte { return (*[16]byte)(&r.Activity) }),
	table.Col("record", func(r *row) *[16]byte { return (*[16]byte)(&r.Record) }),
	table.Col("trigger", func(r *row) *string { return &r.Trigger }),
	table.Col("replay", func(r *row) *bool { return &r.Replay }),
	table.Col("forced", func(r *row) *bool { return &r.Force }),
	table.Col("once", func(r *row) *bool { return &r.Once }),
	table.Col("woken", func(r *row) *bool { return &r.Woken }),
	table.Col("since", func(r *row) *int64 { return &r.Since }),
	table.Col("last", func(r *row) *int64 { return &r.Last }),
	table.Col("basis", func(r *row) *int64 { return &r.Basis }),
	table.Col("tries", func(r *row) *int32 { return &r.Tries }),
	table.Col("retry_at", func(r *row) *time.Time { return &r.RetryAt }),
	table.Col("deadline", func(r *row) *time.Time { return &r.Deadline }),
	table.Col("slot", func(r *row) *time.Time { return &r.Slot }),
	table.Col("date", func(r *row) *time.Time { return &r.Date }),
	table.Col("watch", func(r *row) *[]byte { return &r.watch }),
)

// watch is one wait watching one record or link.
type watch struct {
	target, wait [16]byte
	since        event.Position // the position at which the wait began
	run          bool           // wait is the id of a run at a wait step
}

var watches = table.New[[16]byte]("watches", "watch",
	table.Col("target", func(w *watch) *[16]byte { return &w.target }),
	table.Col("wait", func(w *watch) *[16]byte { return &w.wait }),
	table.Col("since", func(w *watch) *int64 { return &w.since }),
	table.Col("run", func(w *watch) *bool { return &w.run }),
)

func watchKey(wait, target event.Key) event.Key {
	return event.PlainKey(string(wait[:]), string(target[:]))
}

var requests = table.New[string]("requests", "trigger",
	table.Col("position", func(p *int64) *int64 { return p }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a group of decision tables.
var Projection = projection{eventstore.Describe("waits", 2, &waits.Shape, &watches.Shape, &requests.Shape, &stepWaits.Shape)}

// waitOf returns the wait that an event may begin, wake or end.
func waitOf(e event.Event) (event.Key, bool) {
	switch f := e.Data.(type) {
	case *trigger.EvaluationRequested:
		return trigger.WaitKey(f.Activity, f.Trigger), f.Origin == run.Requeue
	case *trigger.ActivityDecided:
		if f.Waiting != nil || endsWait(f.Cause.Origin) {
			return trigger.WaitKey(f.Cause.Activity, f.Trigger), true
		}
	case *run.Opened:
		if endsWait(f.Cause.Origin) {
			return trigger.WaitKey(f.Cause.Activity, f.Trigger), true
		}
	}
	return event.Key{}, false
}

// endsWait reports whether an outcome with this origin replaces a wait. A reevaluation only makes up for an earlier
// outcome, so it leaves the wait of a later replay alone.
func endsWait(origin run.Origin) bool {
	return origin == run.Requeue || origin == run.Replay || origin == run.Sweep
}

func (projection) Prefetch(s *eventstore.Session, e event.Event) {
	if f, woken := e.Data.(*run.StepWoken); woken {
		PrefetchStep(s, f.Run)
	} else if key, concerned := waitOf(e); concerned {
		waits.In(s).Prefetch(key)
	}
}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	foldStep(s, e)
	request, requested := e.Data.(*trigger.EvaluationRequested)
	if requested && request.Origin != run.Requeue && request.Origin != run.Timer {
		requests.In(s).Put(request.Trigger, e.Position)
	}
	key, concerned := waitOf(e)
	if !concerned {
		return
	}
	r, waiting := waits.In(s).Get(key)
	if requested {
		r.Woken = true
		waits.In(s).Put(key, r)
		return
	}
	for _, target := range unpack(r.watch) {
		watches.In(s).Delete(watchKey(key, target))
	}
	if f, ok := e.Data.(*trigger.ActivityDecided); ok && f.Waiting != nil {
		wait := r.Apply(f, e)
		waits.In(s).Put(key, row{wait, pack(wait.Watch)})
		for _, target := range wait.Watch {
			watches.In(s).Put(watchKey(key, target), watch{target, key, wait.Since, false})
		}
	} else if waiting {
		waits.In(s).Delete(key)
	}
}

func pack(keys []event.Key) (packed []byte) {
	for _, key := range keys {
		packed = append(packed, key[:]...)
	}
	return packed
}

func unpack(packed []byte) (keys []event.Key) {
	for key := range slices.Chunk(packed, len(event.Key{})) {
		keys = append(keys, event.Key(key))
	}
	return keys
}
