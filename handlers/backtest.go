package handlers

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/world"
)

// samplesOfEach bounds a report's samples of one kind of result.
const samplesOfEach = 10

// Backtest asks what a trigger would have made of the past.
type Backtest struct {
	domain.Period
	Trigger       data.JSON `json:"trigger,omitzero" doc:"A candidate: a whole trigger, or without kind a merge patch of the saved one"`
	IncludeSilent bool      `json:"include_silent,omitzero" doc:"Also activities written with ?triggers=off"`
}

// BacktestReport counts activities, but for Runs.
type BacktestReport struct {
	Activities  int              `json:"activities" doc:"That the trigger's connection, type and on select"`
	Runs        int              `json:"runs"`
	Discarded   int              `json:"discarded"`
	Requeued    int              `json:"requeued"`
	Errored     int              `json:"errored"`
	Skipped     int              `json:"skipped" doc:"For a unique key that had been used"`
	NotSelected int              `json:"not_selected"`
	Gained      int              `json:"gained" doc:"Would fire, and did not"`
	Lost        int              `json:"lost" doc:"Fired, and would not"`
	Silent      int              `json:"silent" doc:"Left out, as they were written with ?triggers=off"`
	Erased      int              `json:"erased" doc:"Left out, as their data is gone"`
	Samples     []BacktestSample `json:"samples"`
}

// BacktestSample is one activity of a report.
type BacktestSample struct {
	Activity domain.ID      `json:"activity"`
	Record   data.Reference `json:"record"`
	At       time.Time      `json:"at"`
	Status   domain.Outcome `json:"status"`
	Reason   string         `json:"reason,omitzero"`
	Runs     int            `json:"runs"`
	Actual   domain.Outcome `json:"actual" doc:"Its latest status on the timeline"`
	Change   string         `json:"change,omitzero" enum:"gained,lost"`
}

// Backtest judges past activities with the values of their time, and starts nothing.
func (c *Call) Backtest(name string, b Backtest) (BacktestReport, error) {
	run := &backtest{Backtest: b, hasher: c.hasher(), used: map[domain.Key]bool{}, sampled: map[string]int{}}
	var after, end domain.Position
	_, err := ask(c, func(s *eventstore.Session) (_ struct{}, err error) {
		after, end, run.types = records.Start(s, b.Period), s.Position, configuration.Types(s, s.Position)
		return struct{}{}, cmp.Or(b.Check(), run.choose(s, name))
	}, timeline.Projection.Name())
	for err == nil && after < end {
		err = c.service.store.Read(c.ctx, c.Workspace, func(s *eventstore.Session) error {
			after = run.page(s, after, end)
			return nil
		})
	}
	slices.SortStableFunc(run.Samples, func(a, b BacktestSample) int { return len(b.Change) - len(a.Change) })
	return run.BacktestReport, err
}

type backtest struct {
	Backtest
	BacktestReport
	watcher domain.Watcher
	hasher  domain.Hasher
	types   domain.DeclaredTypes
	used    map[domain.Key]bool
	sampled map[string]int
}

// choose makes the trigger under test. It reaches back before its creation
// unless someone gave it an apply_from, or it would have no past to be tried on.
func (b *backtest) choose(s *eventstore.Session, name string) error {
	catalog := configuration.Of(s, s.Position, configuration.Workspace, triggerSubject(name))
	saved, err := catalog.Trigger(name)
	if err != nil && b.Trigger == nil {
		return err
	}
	var definition domain.TriggerDefinition
	if saved != nil {
		definition = saved.Definition()
	}
	t, err := candidate(catalog, name, definition, b.Trigger, s.Now)
	if err == nil {
		b.watcher, err = t.Watcher()
	}
	if err == nil && (b.watcher.ApplyFrom.Equal(s.Now) || saved != nil && b.watcher.ApplyFrom.Equal(saved.CreatedAt)) {
		b.watcher.ApplyFrom = time.Time{}
	}
	return err
}

// candidate gives a trigger that is not saved: a definition with an edit, which
// is a whole trigger if it has a kind and a merge patch if not.
func candidate(catalog *domain.Catalog, name string, d domain.TriggerDefinition, edit data.JSON, now time.Time) (_ *domain.Trigger, err error) {
	if edit != nil {
		if edit = AsDefinition[Trigger, domain.TriggerDefinition](edit); data.Parse(edit).Get("kind").Exists() {
			d = domain.TriggerDefinition{Workflow: cmp.Or(d.Workflow, "candidate")}
		}
		d, _, err = d.Patch(edit)
	}
	var rule *domain.TriggerRule
	if err == nil {
		rule, err = domain.ParseTrigger(d)
	}
	if err != nil && edit != nil {
		return nil, refusal.Within("trigger", err)
	} else if err != nil {
		return nil, err
	}
	return catalog.Candidate(name, rule, now)
}

func (b *backtest) page(s *eventstore.Session, after, end domain.Position) domain.Position {
	page, through := records.History(s, b.Period, after, end)
	decisions := timeline.Decisions(s, after, through, b.watcher.Name)
	latest, requeued := timeline.LatestOf(decisions), map[domain.Position]bool{}
	for _, d := range decisions {
		requeued[d.Activity] = requeued[d.Activity] || d.Outcome == domain.OutcomeRequeued
	}
	page = slices.DeleteFunc(page, func(a domain.Activity) bool { return b.watcher.Mismatch(a) != "" && latest[a.Position] == nil })
	filled, past := records.Fill(s, page, func(domain.Activity) bool { return b.watcher.ReadsPrior() }), world.In(s)
	verdicts := make([]domain.Verdict, len(filled))
	n := past.Settle(len(filled), time.Second, func(i int) { verdicts[i] = b.judge(filled[i], past) })
	for i, a := range filled[:n] {
		b.count(a, verdicts[i], latest.Of(a.Position, b.watcher.Name), requeued[a.Position])
	}
	if n < len(page) {
		return page[n].Position - 1
	}
	return through
}

// judge keeps only the number of the runs, as a page of fan-outs would not fit.
func (b *backtest) judge(a domain.Activity, past *world.World) domain.Verdict {
	if b.watcher.Mismatch(a) != "" || !b.watcher.CanJudge(a) || !b.watcher.Fires(a) {
		return domain.Verdict{Outcome: domain.OutcomeNone}
	}
	lookups := &domain.Lookups{World: past.AsOf(a.Position), Hasher: b.hasher, Types: b.types}
	return b.watcher.Judge(domain.Hearing{Activity: a, Record: a.Data(), Now: a.At, Lookups: lookups}).Summary()
}

func (b *backtest) count(a domain.Activity, v domain.Verdict, actual domain.Outcome, waited bool) {
	switch {
	case a.Silent && !b.IncludeSilent:
		b.Silent++
		return
	case !b.watcher.CanJudge(a):
		b.Erased++
		return
	case b.used[v.Unique] && v.Outcome == domain.OutcomeExecuted:
		v = domain.Verdict{Outcome: domain.OutcomeSkipped, Reason: domain.DuplicateKey}
	case v.Count > 0 && !v.Unique.IsZero():
		b.used[v.Unique] = true
	}
	if b.watcher.Mismatch(a) == "" {
		b.tally(v)
	}
	sample := BacktestSample{a.ID(), data.Reference{}, a.When(), v.Outcome, cmp.Or(v.Message, v.Clause, string(v.Reason)), v.Count, actual, ""}
	fired := actual == domain.OutcomeExecuted || actual == domain.OutcomeHeld
	if fires := v.Outcome == domain.OutcomeExecuted; fires && !fired {
		b.Gained, sample.Change = b.Gained+1, "gained"
	} else if !fires && fired && (v.Outcome != domain.OutcomeRequeued || !waited) {
		b.Lost, sample.Change = b.Lost+1, "lost"
	}
	if kind := cmp.Or(sample.Change, string(v.Outcome)); b.sampled[kind] < samplesOfEach {
		b.sampled[kind]++
		sample.Record = domain.RecordRef(a.Event)
		b.Samples = append(b.Samples, sample)
	}
}

func (b *backtest) tally(v domain.Verdict) {
	b.Activities, b.Runs = b.Activities+1, b.Runs+v.Count
	switch v.Outcome {
	case domain.OutcomeDiscarded:
		b.Discarded++
	case domain.OutcomeRequeued:
		b.Requeued++
	case domain.OutcomeErrored:
		b.Errored++
	case domain.OutcomeSkipped:
		b.Skipped++
	case domain.OutcomeNone:
		b.NotSelected++
	}
}
