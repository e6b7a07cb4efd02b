package trigger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/timer"
)

// Decision is the result of evaluating an activity with a trigger's rules.
type Decision struct {
	Outcome run.Outcome
	Reason  reason.Code // why the activity was skipped
	Clause  string      // the clause that discarded or requeued the activity
	Message string      // the error's text
	Runs    []run.Planned
	Count   int // the number of runs, set only by Summary
	Unique  event.Key
	// Counter is set if the activity has passed the rules of a trigger that counts. The rest of the decision then applies only
	// if the count is reached.
	Counter event.Key
	Read    []event.Key // for a requeue, every key that was looked up; otherwise the records that the payloads may hold
}

// Summary returns the decision with only a count in place of its runs.
func (d Decision) Summary() Decision {
	d.Count, d.Runs, d.Read = len(d.Runs), nil, nil
	return d
}

// Evaluation is the input for evaluating one activity with one trigger's rules.
type Evaluation struct {
	record.Activity
	Record  data.JSON // the record that expressions see: the activity's data or the current data
	Then    data.JSON // the record as it was when the trigger should have fired; by default the activity's data
	Due     time.Time // set if a timer's time has come
	Now     time.Time
	Lookups *record.Lookups
	Trace   func(Check) // optional
}

// Evaluate applies discard_if, requeue_if, the unique key and the input, in order.
func (w Watcher) Evaluate(ev Evaluation) Decision {
	scope := ev.scope(ev.Record)
	if d, stopped := w.discardOrRequeue(ev, scope); stopped {
		return d
	}
	var counter event.Key
	var err error
	if w.Count != nil {
		if counter, err = w.counter(ev, scope); err != nil {
			return ev.errored(err)
		}
	}
	d, err := w.execute(ev, scope)
	if err != nil {
		d = ev.errored(err)
	}
	d.Counter = counter
	return d
}

// EvaluateThenAndNow is Evaluate for a bulk replay or a sweep. The activity must first pass discard_if
// and requeue_if on the record as the activity left it. Otherwise, every old change of a record that
// passes today would fire.
func (w Watcher) EvaluateThenAndNow(ev Evaluation) Decision {
	if ev.Then == nil {
		ev.Then = ev.After()
	}
	if !bytes.Equal(ev.Then, ev.Record) {
		if d, stopped := w.discardOrRequeue(ev, ev.scope(ev.Then)); stopped {
			return d
		}
	}
	return w.Evaluate(ev)
}

func (ev Evaluation) scope(record data.JSON) *rules.Scope {
	scope := ev.Scope(ev.Now, ev.Lookups)
	scope.Record = record
	return scope
}

// discardOrRequeue applies the conditions of a date trigger, discard_if and requeue_if. Missing data must not cause a discard. So if a lookup in
// discard_if found nothing, requeue_if is tested too, and wins.
func (w Watcher) discardOrRequeue(ev Evaluation, scope *rules.Scope) (_ Decision, stopped bool) {
	if w.date != nil && w.conditions != nil && !ev.meets(w.conditions, scope.Record) {
		return Decision{Outcome: run.OutcomeSkipped, Reason: reason.ConditionsNotMet}, true
	}
	missed := ev.Lookups.Misses()
	discards, discardErr := ev.test("discard_if", w.discard, scope)
	stopped = discards || discardErr != nil
	if !stopped || ev.Lookups.Misses()-missed+scope.Unnamed > 0 {
		waits, err := ev.test("requeue_if", w.requeue, scope)
		if waits {
			return w.wait(ev, scope), true
		} else if err != nil && !stopped {
			return ev.errored(err), true
		}
	}
	switch {
	case discardErr != nil:
		return ev.errored(discardErr), true
	case discards:
		return Decision{Outcome: run.OutcomeDiscarded, Clause: w.discard.Clause(scope)}, true
	}
	return Decision{}, false
}

func (w Watcher) wait(ev Evaluation, scope *rules.Scope) Decision {
	d := Decision{Outcome: run.OutcomeExpired, Clause: w.requeue.Clause(scope)}
	if ev.Now.Before(w.Deadline(ev.Activity, ev.Due)) {
		d.Outcome, d.Read = run.OutcomeRequeued, ev.Lookups.Keys(0)
	}
	return d
}

func (w Watcher) execute(ev Evaluation, scope *rules.Scope) (d Decision, err error) {
	d.Outcome = run.OutcomeExecuted
	if d.Unique, err = w.uniqueKey(ev, scope); err != nil {
		return d, err
	}
	asked := len(ev.Lookups.Asked)
	inputs, err := w.Input.build(scope)
	if !w.Input.isAuto() {
		ev.trace("input", w.Input.expression, scope, asked, err == nil, err)
	}
	if err != nil {
		return d, fmt.Errorf("input: %w", err)
	}
	d.Read = ev.Lookups.Keys(asked)
	d.Runs, err = w.flow.Plan(w.Name, inputs, scope, ev.Lookups)
	return d, err
}

func (w Watcher) uniqueKey(ev Evaluation, scope *rules.Scope) (event.Key, error) {
	if w.unique == nil {
		return event.Key{}, nil
	}
	value, err := ev.key("unique_key", w.unique, scope)
	key := uniqueKey(ev.Lookups, w.Trigger, w.RecordType, value)
	if member := ev.Member(); member != "" {
		key = event.PlainKey(string(key[:]), member)
	}
	return key, err
}

// key evaluates an expression whose value tells activities apart.
func (ev Evaluation) key(name string, e *rules.Expression, scope *rules.Scope) (string, error) {
	asked := len(ev.Lookups.Asked)
	value, err := e.Value(scope)
	if err == nil && (value.Kind() == 'n' || string(value) == `""`) {
		err = errors.New("the key is null or empty, and all such activities would share it")
	}
	if ev.trace(name, e, scope, asked, err == nil, err); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return run.KeyText(value), nil
}

func uniqueKey(h event.Hasher, t *Trigger, of data.RecordType, value string) event.Key {
	return h.Key("unique", t.Workflow, t.Name, of.Connection, of.Type, value)
}

func (ev Evaluation) test(name string, p *rules.Predicate, scope *rules.Scope) (bool, error) {
	if p == nil {
		return false, nil
	}
	asked := len(ev.Lookups.Asked)
	holds, err := p.Holds(scope)
	ev.trace(name, p.Expression, scope, asked, err == nil && !holds, err)
	if err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	return holds, nil
}

func (ev Evaluation) errored(err error) Decision {
	return Decision{Outcome: run.OutcomeErrored, Message: err.Error(), Read: ev.Lookups.Keys(0)}
}

// Rechecks reports whether the conditions must still hold when a run for the activity starts. By default a
// count does not recheck, because its run stands for other activities too.
func (w Watcher) Rechecks(a record.Activity) bool {
	return w.conditions != nil && a.Change != record.Deleted && *cmp.Or(w.Recheck, new(w.Count == nil))
}

// Plan returns the plan of the runs that a decision on the activity starts.
func (w Watcher) Plan(a record.Activity, cause run.Cause, d Decision) run.Plan {
	p := w.Trigger.Plan(cause)
	if p.Unique = d.Unique; w.Rechecks(a) {
		p.Recheck = w.Position
	}
	if w.date != nil {
		// A run may set the next date for its own workflow. That is no loop, unless the date is due at once.
		if p.Occasion = timer.DateKey(a.Record, w.Name, cause.Date); !cause.Slot.Equal(a.At) {
			return p
		}
	}
	if p.Trace = a.Trace; a.By != nil {
		p.Chain = a.By.Chain
	}
	if a.Arrival != nil && a.Arrival.Kind != source.ThresholdEvent {
		// After a database restore, the source delivers the app event again as a new activity. The
		// occasion keeps the delivery ids the same.
		p.Occasion = event.PlainKey(string(a.Record[:]), string(a.Arrival.Stream[:]))
	}
	return p
}
