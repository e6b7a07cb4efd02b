package analysis

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
)

// Trial asks for a test of a trigger's draft, or of the trigger itself if it has no draft.
type Trial struct {
	Activity event.ID          `json:"activity,omitzero" doc:"A past activity to test on"`
	Sample   *trigger.Sample   `json:"sample,omitzero" doc:"Or a made-up one"`
	Item     string            `json:"item,omitzero" doc:"Or the id of one of the latest real events; by default the newest"`
	Account  string            `json:"account,omitzero" doc:"To load those with; default: your own"`
	Input    data.JSON         `json:"input,omitzero" doc:"For an API trigger a sample body, and for a form sample answers"`
	Headers  map[string]string `json:"headers,omitempty" doc:"Those of the sample call"`
	Query    map[string]string `json:"query,omitempty" doc:"The parameters in the sample call's URL"`
	Mode     string            `json:"mode,omitzero" enum:"trigger,run" doc:"With run, the workflow's draft is run too; default: trigger"`
	Trigger  data.JSON         `json:"trigger,omitzero" doc:"An edit to test without saving it, as for a backtest"`
}

// TrialReport is what a test found.
type TrialReport struct {
	Test   bool            `json:"test"`
	Fired  bool            `json:"fired"`
	Reason string          `json:"reason"`
	Checks []trigger.Check `json:"checks"`
	Inputs []data.JSON     `json:"inputs" doc:"One for each run that it would start"`
	Slot   time.Time       `json:"slot,omitzero" doc:"The slot or the due time that the test stands for"`
	Runs   []event.ID      `json:"runs" doc:"The test runs, in mode run"`
	// Skip is why a live firing would start no run now, although the rules pass. It does not cover flow control.
	Skip reason.Code `json:"-"`
}

type trial struct {
	TrialReport
	trigger  *trigger.Trigger
	activity record.Activity
	copies   []event.Key
	epoch    int64
}

// RunTrial tests a trigger without changing any live state. The test uses up no unique key and adds no timeline entry,
// and the records that its runs write are not stored.
func RunTrial(c *call.Call, name string, request Trial) (TrialReport, error) {
	if request.Mode != "" && request.Mode != "trigger" && request.Mode != "run" {
		return TrialReport{}, refusal.Field("mode", `is "trigger" or "run"`)
	}
	request, err := withLatest(c, name, request)
	if err != nil {
		return TrialReport{}, err
	}
	return call.RetryOnConflict(func() (TrialReport, error) {
		t, err := call.Query(c, func(s *eventstore.Session) (*trial, error) {
			t, err := try(c, s, name, request)
			if err == nil && t.Fired && t.Skip == "" {
				c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) { t.Skip = t.liveSkip(s, cat) })
			}
			return t, err
		})
		if err != nil {
			return TrialReport{}, err
		}
		if request.Mode == "run" && t.Fired {
			t.Runs, err = call.Command[[]event.ID]{Decide: t.run}.Run(c)
		}
		return t.TrialReport, err
	})
}

func try(c *call.Call, s *eventstore.Session, name string, request Trial) (_ *trial, err error) {
	t := &trial{TrialReport: TrialReport{Test: true}, epoch: s.Epoch}
	if t.trigger, err = config.Edited(configuration.Around(s, name), name, request.Trigger, s.Now); err != nil {
		return nil, err
	}
	if schedule, err := t.trigger.Schedule(); err == nil {
		t.tick(schedule, s.Now)
		return t, nil
	}
	if hook, err := t.trigger.Hook(); err == nil {
		return t, t.tryCall(s, hook, request, currentLookups(s, c.Hasher()))
	}
	if form, err := t.trigger.Form(); err == nil {
		return t, t.tryForm(form, request.Input)
	}
	w, err := t.trigger.Watcher()
	if err == nil {
		t.activity, err = request.subject(s, w, c.Hasher())
	}
	if err == nil {
		t.evaluate(s, w, c.Hasher())
	}
	return t, err
}

// liveSkip asks the engine's own checks why a live firing would be skipped. A new trigger may have no workflow yet.
func (t *trial) liveSkip(s *eventstore.Session, cat *catalog.Catalog) reason.Code {
	switch {
	case !t.trigger.Enabled:
		return reason.TriggerIsDisabled
	case t.trigger.Workflow == config.NoWorkflow && cat.Workflows[config.NoWorkflow] == nil:
		return ""
	case t.trigger.PerMember && len(cat.EnabledMembers(t.trigger.Workflow)) == 0:
		return reason.NoSetup
	}
	f := runops.Firing{Runs: make([]run.Planned, len(t.Inputs))}
	f.Plan, f.Skip = cat.Start(t.trigger.Plan(run.Cause{}))
	return new(runops.Rehearsal).Refusal(s, cat, f)
}

func currentLookups(s *eventstore.Session, h event.Hasher) *record.Lookups {
	return &record.Lookups{Snapshot: lookup.In(s).AsOf(lookup.Now), Hasher: h, Types: configuration.Types(s, s.Position)}
}

func (t *trial) tryForm(form trigger.Form, given data.JSON) error {
	answers, err := call.CleanInput(given)
	if err != nil {
		return err
	}
	input, mismatch := form.Answer(answers)
	t.Checks = []trigger.Check{trigger.Passes("answers", mismatch == nil, reason.InvalidInput, "%v", cmp.Or(mismatch, errors.New("they are as the form asks")))}
	if t.Fired, t.Reason = mismatch == nil, string(reason.InvalidInput); t.Fired {
		t.Reason, t.Inputs = string(run.OutcomeExecuted), []data.JSON{input}
	}
	return nil
}

// tick simulates the schedule's next slot.
func (t *trial) tick(s trigger.Schedule, now time.Time) {
	t.Slot = s.Next(now)
	t.Checks = []trigger.Check{trigger.Passes("schedule", !t.Slot.IsZero(), reason.ScheduleEnded, "%s", s.Words())}
	if t.Fired, t.Reason = !t.Slot.IsZero(), string(reason.ScheduleEnded); t.Fired {
		t.Reason, t.Inputs = string(run.OutcomeExecuted), []data.JSON{s.Input()}
	}
}

func (r Trial) subject(s *eventstore.Session, w trigger.Watcher, h event.Hasher) (a record.Activity, err error) {
	if (r.Sample == nil) == r.Activity.IsZero() {
		return a, refusal.Field("activity", `name either a past activity or a sample such as {"record": {...}}`)
	}
	if r.Sample != nil {
		a, err = r.Sample.Activity(w.RecordType, h, s.Now)
		return a, refusal.Within("sample", refusal.OnLine(0, err))
	}
	if a, err = recordstate.Activity(s, r.Activity); err == nil && a.PayloadErased {
		err = record.ErrErased.Because("the activity's data was erased, or has expired")
	}
	return a, err
}

// evaluate evaluates the test's activity. It ignores apply_from, so that a past activity can be tested.
func (t *trial) evaluate(s *eventstore.Session, w trigger.Watcher, h event.Hasher) {
	w.ApplyFrom = t.activity.When()
	t.Checks = w.Selection(t.activity)
	if last := t.Checks[len(t.Checks)-1]; !last.Passed {
		t.Reason = string(last.Reason)
		return
	}
	if w.IsTimed() && !t.setsTimer(w, s.Now) {
		return
	}
	decision := w.Evaluate(trigger.Evaluation{
		Activity: t.activity, Record: t.activity.After(), Now: s.Now, Trace: func(check trigger.Check) { t.Checks = append(t.Checks, check) },
		Lookups: currentLookups(s, h),
	})
	if !decision.Counter.IsZero() && decision.Outcome == run.OutcomeExecuted {
		ref := record.RefOf(t.activity.Event)
		decision = decision.WithCounted(ref, []data.Reference{ref}, nil)
		t.Checks = append(t.Checks, trigger.Passes("count", true, "", "a live trigger fires on %d such activities within %s; the test supposes that this is the last", w.Count.AtLeast, w.Count.Within))
	}
	if queue.IsTaken(s, decision.Unique) {
		t.Skip = reason.DuplicateKey
		t.Checks = append(t.Checks, trigger.Passes("unique_key_unused", true, "", "a live run has used this key, so a live firing would be skipped"))
	}
	for _, r := range decision.Runs {
		if r.Input == nil {
			r.Input = run.AutoInput(record.RefOf(t.activity.Event))
		}
		t.Inputs = append(t.Inputs, r.Input)
	}
	t.Fired, t.Reason, t.copies = len(decision.Runs) > 0, string(decision.Outcome), event.Distinct(append(decision.Read, t.activity.Record))
}

// setsTimer adds the check that says when the activity's timer would be due. The test then goes on as if that time had come.
func (t *trial) setsTimer(w trigger.Watcher, now time.Time) bool {
	step := timer.Step{Due: now.Add(w.Timers.For)}
	if w.Timers.Date != nil {
		step = w.Timers.Arm(timer.Version{At: now, Created: now, Data: t.activity.After()}, now)
	}
	check := trigger.Passes("timer", true, "", "it would be due at %s; the test supposes that the time has come", shownTime(step.Due))
	switch {
	case step.Error != "":
		check = trigger.Passes("date", false, reason.Code(run.OutcomeErrored), "%s", step.Error)
	case step.Reason == reason.DateCleared:
		check = trigger.Passes("date", false, step.Reason, "the record has no date in %s", w.Timers.Date.Field)
	case step.Reason != "":
		t.Skip, check.Detail = step.Reason, "it was due at "+shownTime(step.Due)+", so a live trigger would not fire; the test goes on"
	}
	t.Checks, t.Reason, t.Slot = append(t.Checks, check), string(check.Reason), step.Due
	return check.Passed
}

// cause returns the cause of the test runs. It stores a sample in the log, so that the runs can read it as their
// record.
func (t *trial) cause(tx *eventstore.Tx) run.Cause {
	if t.activity.Changed == nil {
		return run.Cause{Kind: "test", Slot: t.Slot}
	}
	cause := run.CauseOf(t.activity, "")
	if cause.Kind, cause.Slot = "test", t.Slot; t.activity.Position == 0 {
		for _, pending := range trigger.StoreSample(t.activity, t.trigger, tx.Position) {
			cause.Activity, cause.Record = tx.Emit(pending).ID(), event.Key{}
		}
	}
	return cause
}

// run opens test runs of the workflow's draft. Flow control does not apply to them.
func (t *trial) run(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.ID, error) {
	if tx.Epoch != t.epoch {
		return nil, eventstore.ErrOutdated
	}
	w, err := cat.Workflow(t.trigger.Workflow)
	if err == nil {
		err = cat.Runnable(w.Draft)
	}
	if err != nil {
		return nil, err
	} else if !cat.Settings.Enabled {
		return nil, reason.WorkspaceDisabled.Refusal()
	}
	f := runops.Firing{Plan: t.trigger.Plan(t.cause(tx)), Copies: t.copies}
	f.Plan.Test, f.Plan.Definition = true, w.Draft.Position
	for _, input := range t.Inputs {
		f.Runs = append(f.Runs, run.Planned{Input: input})
	}
	return runops.FireAll(tx, f), nil
}

// tryCall tests an API trigger on a sample body.
func (t *trial) tryCall(s *eventstore.Session, hook trigger.Hook, request Trial, lookups *record.Lookups) error {
	body, err := call.CleanInput(request.Input)
	if err != nil {
		return err
	}
	headers := map[string]string{}
	for name, value := range request.Headers {
		headers[strings.ToLower(name)] = value
	}
	sample := sender.Call{Body: body, Headers: data.Encode(headers), Query: data.Encode(request.Query), Raw: string(body)}
	if reply, isChallenge, err := hook.Handshake.Answer(sample, s.Now); isChallenge {
		t.Reason, t.Checks = "handshake", append(t.Checks, trigger.Passes("handshake", false, "", "the call is a challenge, which is answered with %.200q and starts no run", reply))
		return err
	}
	decision := hook.Evaluate(sample, s.Now, lookups, func(check trigger.Check) { t.Checks = append(t.Checks, check) })
	if decision.Reason != reason.Discarded { // the check of discard_if has said so
		t.Checks = append(t.Checks, trigger.Passes("call", decision.Reason == "", decision.Reason, "%s", decision.Message))
	}
	if t.Fired, t.Reason, t.copies = decision.Reason == "", cmp.Or(string(decision.Reason), string(run.OutcomeExecuted)), decision.Read; t.Fired {
		for _, planned := range decision.Runs {
			t.Inputs = append(t.Inputs, planned.Input)
		}
	}
	return nil
}
