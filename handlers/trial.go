package handlers

import (
	"cmp"
	"errors"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/world"
)

// Trial asks for a test of a trigger's draft, or of the trigger if it has none.
type Trial struct {
	Activity domain.ID         `json:"activity,omitzero" doc:"A past activity to test on"`
	Sample   *domain.Sample    `json:"sample,omitzero" doc:"Or a made-up one"`
	Item     string            `json:"item,omitzero" doc:"Or the id of one of the latest real events; by default the newest"`
	Account  string            `json:"account,omitzero" doc:"To load those with; default: your own"`
	Input    data.JSON         `json:"input,omitzero" doc:"For an API trigger a sample body, and for a form sample answers"`
	Headers  map[string]string `json:"headers,omitempty" doc:"Those of the sample call"`
	Mode     string            `json:"mode,omitzero" enum:"trigger,run" doc:"With run, the workflow's draft is run too; default: trigger"`
	Trigger  data.JSON         `json:"trigger,omitzero" doc:"An edit to test without saving it, as for a backtest"`
}

// TrialReport is what a test found.
type TrialReport struct {
	Test   bool           `json:"test"`
	Fired  bool           `json:"fired"`
	Reason string         `json:"reason"`
	Checks []domain.Check `json:"checks"`
	Inputs []data.JSON    `json:"inputs" doc:"One for each run that it would start"`
	Slot   time.Time      `json:"slot,omitzero" doc:"The slot that a schedule's test stands for"`
	Runs   []domain.ID    `json:"runs" doc:"The test runs, in mode run"`
}

type trial struct {
	TrialReport
	trigger  *domain.Trigger
	activity domain.Activity
	copies   []domain.Key
	epoch    int64
}

// Test tries a trigger without changing any live state: it uses up no key, enters
// no timeline, and the records that its runs write are not stored.
func (c *Call) Test(name string, request Trial) (TrialReport, error) {
	if request.Mode != "" && request.Mode != "trigger" && request.Mode != "run" {
		return TrialReport{}, refusal.Field("mode", `is "trigger" or "run"`)
	}
	request, err := c.withLatest(name, request)
	if err != nil {
		return TrialReport{}, err
	}
	return fresh(func() (TrialReport, error) {
		t, err := ask(c, func(s *eventstore.Session) (*trial, error) { return c.try(s, name, request) })
		if err != nil {
			return TrialReport{}, err
		}
		if request.Mode == "run" && t.Fired {
			t.Runs, err = command[[]domain.ID]{decide: t.run}.run(c)
		}
		return t.TrialReport, err
	})
}

// edited gives a trigger's draft, or the trigger if it has none, with an edit that is not saved.
func edited(catalog *domain.Catalog, name string, edit data.JSON, now time.Time) (*domain.Trigger, error) {
	definition, found := catalog.Edited(name)
	if _, err := catalog.Trigger(name); !found && edit == nil {
		return nil, err
	}
	return candidate(catalog, name, definition, edit, now)
}

func (c *Call) try(s *eventstore.Session, name string, request Trial) (_ *trial, err error) {
	t := &trial{TrialReport: TrialReport{Test: true}, epoch: s.Epoch}
	if t.trigger, err = edited(configuration.Around(s, name), name, request.Trigger, s.Now); err != nil {
		return nil, err
	}
	if schedule, err := t.trigger.Schedule(); err == nil {
		t.tick(schedule, s.Now)
		return t, nil
	}
	if hook, err := t.trigger.Hook(); err == nil {
		return t, t.tryCall(s, hook, request, currentLookups(s, c.hasher()))
	}
	if form, err := t.trigger.Form(); err == nil {
		return t, t.tryForm(form, request.Input)
	}
	w, err := t.trigger.Watcher()
	if err == nil {
		t.activity, err = request.subject(s, w, c.hasher())
	}
	if err == nil {
		t.judge(s, w, c.hasher())
	}
	return t, err
}

func currentLookups(s *eventstore.Session, h domain.Hasher) *domain.Lookups {
	return &domain.Lookups{World: world.In(s).AsOf(world.Now), Hasher: h, Types: configuration.Types(s, s.Position)}
}

func (t *trial) tryForm(form domain.Form, given data.JSON) error {
	answers, err := cleanInput(given)
	if err != nil {
		return err
	}
	input, mismatch := form.Answer(answers)
	t.Checks = []domain.Check{domain.Passes("answers", mismatch == nil, domain.InvalidInput, "%v", cmp.Or(mismatch, errors.New("they are as the form asks")))}
	if t.Fired, t.Reason = mismatch == nil, string(domain.InvalidInput); t.Fired {
		t.Reason, t.Inputs = string(domain.OutcomeExecuted), []data.JSON{input}
	}
	return nil
}

// tick simulates the schedule's next slot.
func (t *trial) tick(s domain.Schedule, now time.Time) {
	t.Slot = s.Next(now)
	t.Checks = []domain.Check{domain.Passes("schedule", !t.Slot.IsZero(), domain.ScheduleEnded, "%s", s.Words())}
	if t.Fired, t.Reason = !t.Slot.IsZero(), string(domain.ScheduleEnded); t.Fired {
		t.Reason, t.Inputs = string(domain.OutcomeExecuted), []data.JSON{s.Input()}
	}
}

func (r Trial) subject(s *eventstore.Session, w domain.Watcher, h domain.Hasher) (a domain.Activity, err error) {
	if (r.Sample == nil) == r.Activity.IsZero() {
		return a, refusal.Field("activity", `name either a past activity or a sample such as {"record": {...}}`)
	}
	if r.Sample != nil {
		a, err = r.Sample.Activity(w.RecordType, h, s.Now)
		return a, refusal.Within("sample", refusal.OnLine(0, err))
	}
	if a, err = records.Activity(s, r.Activity); err == nil && a.Blanked {
		err = domain.ErrErased.Because("the activity's data was erased, or has expired")
	}
	return a, err
}

// judge leaves apply_from aside, as the point is to try the past.
func (t *trial) judge(s *eventstore.Session, w domain.Watcher, h domain.Hasher) {
	w.ApplyFrom = t.activity.When()
	t.Checks = w.Selection(t.activity)
	if last := t.Checks[len(t.Checks)-1]; !last.Passed {
		t.Reason = string(last.Reason)
		return
	}
	v := w.Judge(domain.Hearing{
		Activity: t.activity, Record: t.activity.Data(), Now: s.Now, Trace: func(check domain.Check) { t.Checks = append(t.Checks, check) },
		Lookups: currentLookups(s, h),
	})
	if queue.IsTaken(s, v.Unique) {
		t.Checks = append(t.Checks, domain.Passes("unique_key_unused", true, "", "a live run has used this key, so a live firing would be skipped"))
	}
	for _, run := range v.Runs {
		if run.Input == nil {
			run.Input = domain.AutoInput(domain.RecordRef(t.activity.Event))
		}
		t.Inputs = append(t.Inputs, run.Input)
	}
	t.Fired, t.Reason, t.copies = len(v.Runs) > 0, string(v.Outcome), domain.Distinct(append(v.Read, t.activity.Record))
}

// cause stores a sample, for the test runs to read as their record.
func (t *trial) cause(tx *eventstore.Tx) domain.Cause {
	if t.activity.RecordChanged == nil {
		return domain.Cause{Kind: "test", Slot: t.Slot}
	}
	cause := t.activity.Cause("")
	if cause.Kind = "test"; t.activity.Position == 0 {
		for _, d := range t.activity.Tested(t.trigger, tx.Position) {
			cause.Activity, cause.Record = tx.Emit(d).ID(), domain.Key{}
		}
	}
	return cause
}

// run opens test runs of the workflow's draft, which no flow control binds.
func (t *trial) run(tx *eventstore.Tx, catalog *domain.Catalog) ([]domain.ID, error) {
	if tx.Epoch != t.epoch {
		return nil, eventstore.ErrOutdated
	}
	w, err := catalog.Workflow(t.trigger.Workflow)
	if err == nil {
		err = catalog.Runnable(w.Draft)
	}
	if err != nil {
		return nil, err
	} else if !catalog.Settings.Enabled {
		return nil, domain.WorkspaceDisabled.Refusal()
	}
	f := ledger.Firing{Plan: t.trigger.Plan(t.cause(tx)), Copies: t.copies}
	f.Plan.Test, f.Plan.Definition = true, w.Draft.Position
	for _, input := range t.Inputs {
		f.Runs = append(f.Runs, domain.PlannedRun{Input: input})
	}
	return ledger.FireAll(tx, f), nil
}
