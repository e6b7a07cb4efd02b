package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/http/client"
)

// FromTimeline returns a file of tests with one scenario, which repeats a record's latest activities and expects the outcomes that
// they had. A limit of zero takes all activities.
func FromTimeline(ctx context.Context, api *client.Client, ref data.Reference, limit int) (data.JSON, error) {
	h, err := readHistory(ctx, api, ref, limit)
	if err != nil {
		return nil, err
	} else if len(h.happenings) == 0 {
		return nil, exit.WithCode(exit.NotFound, fmt.Errorf("the record %s has no activity whose data is still stored", ref))
	}
	w := writer{ref: ref, now: h.happenings[0].At.Truncate(time.Second).UTC()}
	w.Name, w.At = "what happened to "+ref.String(), w.now
	for _, e := range slices.Concat(h.before, h.happenings) {
		w.add(e)
	}
	if w.flush(); ref.Connection != record.EventsConnection {
		w.step("expect", data.Encode(expectation{Record: recordName(ref.String()), Data: w.data}))
	}
	return data.Encode(struct {
		Tests []Scenario `json:"tests"`
	}{[]Scenario{w.Scenario}}), nil
}

// writer turns a history into steps.
type writer struct {
	Scenario
	ref      data.Reference
	now      time.Time
	data     data.JSON     // of the record, after its last activity
	expected []expectation // each trigger's last outcome since the last step
}

func (w *writer) step(kind string, settings data.JSON) {
	w.Steps = append(w.Steps, map[string]data.JSON{kind: settings})
}

func (w *writer) flush() {
	for _, e := range w.expected {
		w.step("expect", data.Encode(e))
	}
	w.expected = nil
}

func (w *writer) add(e happening) {
	// The last write may have led to this decision, which then came at once.
	w.expected = slices.DeleteFunc(w.expected, func(other expectation) bool { return other.Trigger == e.Trigger && other.Outcome == notSelected })
	if gap := e.At.Truncate(time.Second).Sub(w.now); gap > 0 {
		w.flush()
		w.step("advance", data.Encode(times.Duration(gap)))
		w.now = w.now.Add(gap)
	}
	if isActivity(e.Entry) {
		w.addChange(e)
		return
	}
	w.expected = slices.DeleteFunc(w.expected, func(other expectation) bool { return other.Trigger == e.Trigger })
	w.expected = append(w.expected, expectation{Trigger: e.Trigger, Record: recordName(w.ref.String()), Outcome: e.Status})
}

func (w *writer) addChange(e happening) {
	if e.ref == w.ref {
		if w.data = e.data; e.data == nil {
			w.data = data.JSON("null")
		}
	}
	if e.ref == w.ref && e.Actor == string(event.ActorRunner) {
		// A record step made the change. If the scenario starts that run too, the earlier outcomes are already replaced by now.
		w.expected = nil
	}
	w.flush()
	switch c := (change{Record: recordName(e.ref.String()), Silent: e.Silent}); {
	case e.ref.Connection == record.EventsConnection:
		w.step("event", data.Encode(appEvent{Trigger: e.ref.Type, ID: data.Encode(e.ref.ID), Data: e.data}))
	case e.data != nil:
		w.step("write", data.Encode(write{change: c, Data: e.data}))
	default:
		w.step("delete", data.Encode(deletion{c}))
	}
}
