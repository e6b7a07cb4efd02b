package analysis

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/calls"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/timeline"
)

// A report lists up to changesAtOnce activities that were gained or lost, and samplesOfEach of each other kind of result.
const (
	changesAtOnce = 20_000
	samplesOfEach = 10
)

// Backtest asks what a trigger would have decided about past activities.
type Backtest struct {
	times.Period
	Trigger       data.JSON `json:"trigger,omitzero" doc:"A candidate: a whole trigger, or without kind a merge patch of the saved one"`
	IncludeSilent bool      `json:"include_silent,omitzero" doc:"Also activities written with ?triggers=off"`
	Off           bool      `json:"off,omitzero" doc:"Try the trigger as if it were switched off or deleted, so that all that fired is lost"`
	Cursor        string    `json:"cursor,omitzero" doc:"The next of the report before, to list more of what was gained and lost"`
}

// BacktestReport is the result of a backtest. Every number except Runs counts its Unit.
type BacktestReport struct {
	Unit        string           `json:"unit" enum:"activity,call,timer" doc:"What every number except runs counts"`
	Activities  int              `json:"activities" doc:"That the trigger's connection, type and on select. For a trigger with timers: the timers that would have come due."`
	Runs        int              `json:"runs"`
	Discarded   int              `json:"discarded"`
	Requeued    int              `json:"requeued"`
	Errored     int              `json:"errored"`
	Skipped     int              `json:"skipped" doc:"For a unique key that had been used, or for a timer whose conditions or cancel_if stopped it"`
	Counted     int              `json:"counted,omitzero" doc:"That add to a count without completing it"`
	CalledOff   int              `json:"called_off,omitzero" doc:"Timers that would have been due in the period, but that a change called off or moved"`
	NotSelected int              `json:"not_selected"`
	Gained      int              `json:"gained" doc:"Would fire, and did not"`
	Lost        int              `json:"lost" doc:"Fired, and would not"`
	Silent      int              `json:"silent" doc:"Left out, as they were written with ?triggers=off"`
	Erased      int              `json:"erased" doc:"Left out, as their data is gone"`
	Samples     []BacktestSample `json:"samples" doc:"Everything gained and lost, and then ten of each other result"`
	Next        string           `json:"next,omitzero" doc:"Set if more than 20,000 were gained and lost; send it as cursor for the next of them"`
}

// BacktestSample is one activity of a report.
type BacktestSample struct {
	Activity event.ID       `json:"activity,omitzero" doc:"Left out for a threshold's check that is only simulated"`
	Record   data.Reference `json:"record,omitzero" doc:"Left out for a call"`
	At       time.Time      `json:"at"`
	Status   run.Outcome    `json:"status"`
	Reason   string         `json:"reason,omitzero"`
	Runs     int            `json:"runs"`
	Actual   run.Outcome    `json:"actual" doc:"Its latest status on the timeline"`
	Change   string         `json:"change,omitzero" enum:"gained,lost"`
}

// RunBacktest evaluates past activities with the data as it was at their time. It starts no runs.
func RunBacktest(c *call.Call, name string, b Backtest) (BacktestReport, error) {
	test := &backtest{Backtest: b, hasher: c.Hasher(), used: map[event.Key]bool{}, counters: map[event.Key]count.Counter{}, sampled: map[string]int{}}
	var after, end event.Position
	listed, err := strconv.Atoi(cmp.Or(b.Cursor, "0"))
	if test.listed = listed; err != nil || listed < 0 {
		return BacktestReport{}, refusal.Field("cursor", "is not one that a report gave as next")
	}
	_, err = call.Query(c, func(s *eventstore.Session) (_ struct{}, err error) {
		if err = cmp.Or(b.Check(), test.choose(s, name)); err == nil {
			after, end, test.types = recordstate.Start(s, test.span()), s.Position, configuration.Types(s, s.Position)
		}
		return struct{}{}, err
	}, timeline.Projection.Name(), runview.Projection.Name())
	page := test.page
	switch test.Unit = "activity"; {
	case test.called != nil:
		test.Unit, page = "call", test.pageOfCalls
	case err == nil && test.watcher.Traits().Totals:
		return backtestThreshold(c, test)
	case err == nil && test.watcher.IsTimed():
		test.Unit = "timer"
		return backtestTimers(c, test)
	}
	for err == nil && after < end {
		err = c.Node.Store.Read(c.Context, c.Workspace, func(s *eventstore.Session) error {
			after = page(s, after, end)
			return nil
		})
	}
	slices.SortStableFunc(test.Samples, func(a, b BacktestSample) int { return len(b.Change) - len(a.Change) })
	return test.BacktestReport, err
}

type backtest struct {
	Backtest
	BacktestReport
	watcher  trigger.Watcher
	called   *trigger.Trigger // set in place of watcher for an API trigger or a form
	listed   int              // how many changes earlier reports have listed
	hasher   event.Hasher
	types    record.DeclaredTypes
	used     map[event.Key]bool
	counters map[event.Key]count.Counter
	sampled  map[string]int
}

// choose builds the trigger under test. Unless a user set its apply_from, the trigger also applies to the time before
// its creation. Otherwise a new trigger would have no past to be tested on.
func (b *backtest) choose(s *eventstore.Session, name string) error {
	cat := configuration.Around(s, name)
	saved, err := cat.Trigger(name)
	if err != nil && b.Trigger == nil {
		return err
	}
	var definition trigger.Definition
	if saved != nil {
		definition = saved.Definition()
	}
	t, err := config.Candidate(cat, name, definition, b.Trigger, s.Now)
	if err == nil && calls.IsCalled(t) {
		b.called = t
		return nil
	} else if err == nil {
		b.watcher, err = t.Watcher()
	}
	if err == nil && (b.watcher.ApplyFrom.Equal(s.Now) || saved != nil && b.watcher.ApplyFrom.Equal(saved.CreatedAt)) {
		b.watcher.ApplyFrom = time.Time{}
	}
	return err
}

// span returns the period to evaluate. With a unique key or a count, that includes all earlier time, in which keys may have
// been used up and activities counted.
func (b *backtest) span() times.Period {
	if b.called == nil && (b.watcher.UniqueKey != "" || b.watcher.Count != nil) {
		return times.Period{To: b.To}
	}
	return b.Period
}

// backtested is an activity with the decision of the trigger under test, and with its real outcome.
type backtested struct {
	record.Activity
	decision trigger.Decision
	actual   trigger.OutcomeSummary
	inTime   bool // the activity would be requeued, but would have fired by the time that it really did
}

func (b *backtest) page(s *eventstore.Session, after, end event.Position) event.Position {
	page, through := recordstate.History(s, b.span(), after, end, s.Position)
	latest := timeline.LatestOf(timeline.Decisions(s, after, through, b.watcher.Name))
	page = slices.DeleteFunc(page, func(a record.Activity) bool { return b.watcher.Mismatch(a) != "" && latest[a.Position] == nil })
	filled, past := recordstate.Fill(s, page, func(record.Activity) bool { return b.watcher.ReadsPrior() }), lookup.In(s)
	results, decidedAt := make([]backtested, len(filled)), b.decisionTimes(s, latest)
	n := past.Batch(len(filled), time.Second, func(i int) {
		actual := latest.Of(filled[i].Position, b.watcher.Name)
		results[i] = b.evaluateActivity(filled[i], actual, decidedAt[actual.At], past)
	})
	for _, r := range results[:n] {
		b.count(r)
	}
	if n < len(page) {
		return page[n].Position - 1
	}
	return through
}

// decisionTimes returns when the real outcomes were stored. Only a trigger with requeue_if needs these times.
func (b *backtest) decisionTimes(s *eventstore.Session, latest timeline.Latest) map[event.Position]time.Time {
	if b.watcher.RequeueIf == "" {
		return nil
	}
	var positions []event.Position
	for activity := range latest {
		positions = append(positions, latest.Of(activity, b.watcher.Name).At)
	}
	decidedAt := map[event.Position]time.Time{}
	for _, e := range s.EventsAt(positions) {
		decidedAt[e.Position] = e.At
	}
	return decidedAt
}

func (b *backtest) evaluateActivity(a record.Activity, actual trigger.OutcomeSummary, decidedAt time.Time, past *lookup.Reader) backtested {
	r := backtested{Activity: a, actual: actual, decision: trigger.Decision{Outcome: run.OutcomeNone}}
	if b.watcher.Mismatch(a) != "" || !b.watcher.CanEvaluate(a) || !b.watcher.Fires(a) {
		return r
	}
	if r.decision = b.evaluate(a, a.After(), a.At, past.AsOf(past.Horizon(a))); r.decision.Outcome == run.OutcomeRequeued && actual.Ran() {
		snapshot, rec := past.AsOf(actual.At), a.After()
		if current := snapshot.Record(a.Record); current != nil && a.Change != record.Deleted {
			rec = current
		}
		r.inTime = b.evaluate(a, rec, decidedAt, snapshot).Count > 0
	}
	return r
}

// evaluate evaluates an activity. It keeps only the number of runs, because a page of fan-outs would not fit in memory.
func (b *backtest) evaluate(a record.Activity, rec data.JSON, now time.Time, snapshot record.Snapshot) trigger.Decision {
	if b.Off {
		return trigger.Decision{Outcome: run.OutcomeNone}
	}
	lookups := &record.Lookups{Snapshot: snapshot, Hasher: b.hasher, Types: b.types}
	return b.watcher.Evaluate(trigger.Evaluation{Activity: a, Record: rec, Now: now, Lookups: lookups}).Summary()
}

func (b *backtest) count(r backtested) {
	leftOut := r.Silent && !b.IncludeSilent
	if !leftOut {
		r.decision = b.useKey(b.useCount(r.Activity, r.decision))
	}
	switch {
	case !b.Covers(r.When()):
	case leftOut:
		b.Silent++
	case !b.watcher.CanEvaluate(r.Activity):
		b.Erased++
	default:
		if b.watcher.Mismatch(r.Activity) == "" {
			b.tally(r.decision)
		}
		b.sample(r, b.compare(r))
	}
}

// useCount adds an activity to its counter. The decision stands only if that completes the count.
func (b *backtest) useCount(a record.Activity, decision trigger.Decision) trigger.Decision {
	key := decision.Counter
	if key.IsZero() {
		return decision
	}
	members := b.counters[key].With(count.Member{Activity: a.Position, At: a.At}, a.At.Add(-time.Duration(b.watcher.Count.Within)))
	if b.counters[key] = members; len(b.watcher.Count.Window(members, a.Position)) < b.watcher.Count.AtLeast {
		return trigger.Decision{Outcome: run.OutcomeCounted}
	}
	delete(b.counters, key)
	return decision
}

func (b *backtest) useKey(decision trigger.Decision) trigger.Decision {
	if b.used[decision.Unique] && decision.Outcome == run.OutcomeExecuted {
		return trigger.Decision{Outcome: run.OutcomeSkipped, Reason: reason.DuplicateKey}
	} else if decision.Count > 0 && !decision.Unique.IsZero() {
		b.used[decision.Unique] = true
	}
	return decision
}

// compare counts an activity as gained or lost, if it is.
func (b *backtest) compare(r backtested) (change string) {
	switch fires := r.decision.Count > 0 || r.inTime; {
	case fires && !r.actual.Ran():
		b.Gained++
		return "gained"
	case !fires && r.actual.Ran():
		b.Lost++
		return "lost"
	}
	return ""
}

func (b *backtest) sample(r backtested, change string) {
	if decision := r.decision; b.lists(change, decision.Outcome) {
		b.Samples = append(b.Samples, BacktestSample{
			r.ID(), record.RefOf(r.Event), r.When(), decision.Outcome, cmp.Or(decision.Message, decision.Clause, string(decision.Reason)), decision.Count, r.actual.Latest, change,
		})
	}
}

// lists reports whether the report lists the result that it has just counted.
func (b *backtest) lists(change string, outcome run.Outcome) bool {
	if change == "" {
		b.sampled[string(outcome)]++
		return b.sampled[string(outcome)] <= samplesOfEach
	}
	n := b.Gained + b.Lost - b.listed
	if n > changesAtOnce {
		b.Next = strconv.Itoa(b.listed + changesAtOnce)
	}
	return n > 0 && n <= changesAtOnce
}

func (b *backtest) tally(decision trigger.Decision) {
	b.Activities, b.Runs = b.Activities+1, b.Runs+decision.Count
	switch decision.Outcome {
	case run.OutcomeDiscarded:
		b.Discarded++
	case run.OutcomeRequeued:
		b.Requeued++
	case run.OutcomeErrored:
		b.Errored++
	case run.OutcomeSkipped:
		b.Skipped++
	case run.OutcomeCounted:
		b.Counted++
	case run.OutcomeNone:
		b.NotSelected++
	}
}

func (b *backtest) addSample(sample BacktestSample) {
	if b.lists(sample.Change, sample.Status) {
		b.Samples = append(b.Samples, sample)
	}
}
