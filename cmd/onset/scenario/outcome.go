package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
)

const (
	notSelected = "not_selected"
	errored     = "errored"
)

var outcomes = []string{"executed", "discarded", "requeued", "expired", "held", "scheduled", "counted", "cancelled", "skipped", errored, notSelected}

// reasonsWithoutText are the reasons of runs that have no fixed sentence.
var reasonsWithoutText = []reason.Code{
	reason.StepHasFailed, reason.RetriesExhausted, reason.ExpressionFailed, reason.CancelledByUser, reason.Irrelevant, reason.Discarded,
}

func checkReason(code string) error {
	if code != "" && reason.Code(code).Text() == "" && !slices.Contains(reasonsWithoutText, reason.Code(code)) {
		return refusal.Field("reason", "no run has the reason %.60q", code)
	}
	return nil
}

// decision is what a trigger last decided about a record or a call.
type decision struct {
	subject         string // in words; empty if the trigger has had nothing to decide about
	id              string // the activity, or a run of the call
	outcome         string
	reason, message string
}

// decisionOf finds a trigger's latest decision about a record. Without a record, it takes the trigger's last call, or the last
// record of the trigger's type that the scenario wrote.
func (s *session) decisionOf(ctx context.Context, trigger string, record recordName) (decision, error) {
	if record != "" {
		return s.decisionAbout(ctx, trigger, record.ref())
	} else if run := s.lastCalls[trigger]; run != "" {
		return s.decisionAboutCall(ctx, run)
	}
	watched := watchedBy(trigger, s.files.Triggers[trigger])
	for _, ref := range slices.Backward(s.written) {
		if ref.RecordType == watched {
			return s.decisionAbout(ctx, trigger, ref)
		}
	}
	return decision{}, nil
}

func (s *session) decisionAbout(ctx context.Context, trigger string, ref data.Reference) (decision, error) {
	for entry, err := range s.API.Timeline(ctx, ref) {
		switch {
		case err != nil:
			return decision{}, err
		case entry.Kind == "activity":
			return decision{subject: ref.String(), id: entry.Activity, outcome: notSelected}, nil
		case entry.Trigger == trigger:
			return decision{ref.String(), entry.Activity, entry.Status, entry.Reason, entry.Message}, nil
		}
	}
	return decision{}, nil
}

// decisionAboutCall reads a call's outcome from its run, as a backtest does.
func (s *session) decisionAboutCall(ctx context.Context, runID string) (decision, error) {
	e, err := s.API.Explain(ctx, runID, "")
	if err != nil {
		return decision{}, err
	}
	r, err := s.API.Run(ctx, runID)
	d := decision{"the last call", runID, e.Reason, r.Reason, r.Message}
	if code := reason.Code(e.Reason); code == reason.TriggerFailed || code == reason.InvalidInput {
		d.outcome = errored
	} else if !slices.Contains(outcomes, e.Reason) {
		d.outcome = "skipped"
	} else if r.Status == "queued" && r.Reason != "" {
		d.outcome = "held"
	}
	return d, err
}

func (d decision) String() string {
	why := terminal.Shorten(terminal.Join(": ", d.reason, d.message), 300)
	return d.outcome + terminal.If(why != "", " ("+why+")")
}

func (e expectation) verifyOutcome(ctx context.Context, s *session) error {
	expectsNoRun := e.Trigger != "" && e.Status+e.Reason == "" && e.Runs != nil && *e.Runs == 0
	if e.Outcome == "" && !expectsNoRun {
		return nil
	}
	d, err := s.decisionOf(ctx, e.Trigger, e.Record)
	switch {
	case err != nil:
		return err
	case e.Outcome == "" && d.outcome == errored && !s.expectedErrors[d.id]:
		return fmt.Errorf("the trigger %s started no run for %s, but only because it %s; if that is meant, expect outcome: errored", e.Trigger, d.subject, d)
	case e.Outcome == "":
		return nil
	case d.subject == "":
		return fmt.Errorf("expected the outcome %s, and the trigger %s has had no record or call to decide about", e.Outcome, e.Trigger)
	case d.outcome != e.Outcome || !strings.Contains(d.reason+"\n"+d.message, e.Reason):
		return fmt.Errorf("expected the outcome %s of the trigger %s for %s, and found %s", decision{outcome: e.Outcome, reason: e.Reason}, e.Trigger, d.subject, d)
	}
	s.expectedErrors[d.id] = d.outcome == errored
	return nil
}
