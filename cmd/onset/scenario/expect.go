package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/sandbox"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/lint"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/http/client"
)

// expectation checks what has happened since the scenario began. Its first fields select, and the others assert.
type expectation struct {
	Trigger  string     `json:"trigger,omitzero"`
	Workflow string     `json:"workflow,omitzero"`
	Record   recordName `json:"record,omitzero"`
	Status   string     `json:"status,omitzero"`
	Reason   string     `json:"reason,omitzero"` // of the outcome if there is one, and otherwise of the runs
	Step     string     `json:"step,omitzero"`

	Outcome  string           `json:"outcome,omitzero"`
	Runs     *int             `json:"runs,omitzero"`
	Input    data.JSON        `json:"input,omitzero"`
	Inputs   data.JSON        `json:"inputs,omitzero"`
	Output   data.JSON        `json:"output,omitzero"`
	Requests *int             `json:"requests,omitzero"`
	Request  *sandbox.Request `json:"request,omitzero"`
	Data     data.JSON        `json:"data,omitzero"`
}

var runStatuses = []string{"queued", "running", "succeeded", "failed", "skipped", "cancelled"}

func checkChoice(field, value string, choices []string) error {
	if value != "" && !slices.Contains(choices, value) {
		return refusal.Field(field, "%.60q is not one of %s%s", value, strings.Join(choices, ", "), lint.Suggestion(value, choices))
	}
	return nil
}

func unless(skip bool, err error) error {
	if skip {
		return nil
	}
	return err
}

func (e expectation) check(of subject) error {
	_, stepErr := checkOutbound(of, cmp.Or(e.Workflow, of.Configuration.Triggers[e.Trigger].Workflow), e.Step)
	if err := cmp.Or(
		unless(e.Trigger == "", of.checkTrigger(e.Trigger)), unless(e.Workflow == "", of.checkWorkflow(e.Workflow)), unless(e.Record == "", e.Record.check()),
		unless(e.Step == "", stepErr), checkChoice("status", e.Status, runStatuses), checkChoice("outcome", e.Outcome, outcomes),
	); err != nil {
		return err
	}
	switch own := of.Configuration.Triggers[e.Trigger].Workflow; {
	case own != "" && e.Workflow != "" && own != e.Workflow:
		return refusal.Field("workflow", "the trigger %s starts %s, so no run can have both", e.Trigger, own)
	case e.Outcome != "" && e.Trigger == "":
		return refusal.Field("trigger", "is required with outcome")
	case e.Outcome != "" && of.traits(e.Trigger).Scheduled:
		return refusal.Field("outcome", "a schedule has no outcomes; expect its runs")
	case e.Data != nil && e.Record == "":
		return refusal.Field("record", "is required with data")
	case e.Step != "" && !e.isAboutRequests():
		return refusal.Field("step", "selects requests, so it needs requests or request")
	case e.Outcome == "" && e.Data == nil && !e.isAboutRuns() && !e.isAboutRequests():
		return refusal.ErrInvalid.Because("expects nothing; add runs, outcome, status, input, output, requests, request or data")
	case *cmp.Or(e.Runs, new(0)) < 0 || *cmp.Or(e.Requests, new(0)) < 0:
		return refusal.ErrInvalid.Because("a count cannot be below zero")
	}
	return checkReason(e.runReason())
}

func (e expectation) runReason() string { return terminal.If(e.Outcome == "", e.Reason) }

func (e expectation) isAboutRuns() bool {
	return e.Runs != nil || e.Status+e.runReason() != "" || e.Input != nil || e.Inputs != nil || e.Output != nil
}

func (e expectation) isAboutRequests() bool { return e.Requests != nil || e.Request != nil }

func (e expectation) perform(ctx context.Context, s *session) error {
	if err := e.verify(ctx, s); err != nil {
		return &unmet{err, e.diagnose(ctx, s)}
	}
	return nil
}

// unmet is an expectation that failed, with the lines that help to see why.
type unmet struct {
	error
	details string
}

func (e expectation) verify(ctx context.Context, s *session) error {
	if err := cmp.Or(e.verifyRecord(ctx, s), e.verifyOutcome(ctx, s)); err != nil || !e.isAboutRuns() && !e.isAboutRequests() {
		return err
	}
	runs, err := e.candidates(ctx, s)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(runs), func(r client.Run) bool { return !e.selects(r) })
	if e.Status+e.runReason() != "" {
		runs = chosen
	}
	return cmp.Or(unless(!e.isAboutRuns(), e.verifyRuns(chosen)), unless(!e.isAboutRequests(), e.verifyRequests(e.requestsOf(runs, s))))
}

// verifyRecord checks the record's data. It also fails for a record that nothing has written, whose name is probably misspelt.
func (e expectation) verifyRecord(ctx context.Context, s *session) error {
	if e.Data != nil {
		stored, err := s.API.Record(ctx, e.Record.ref())
		return cmp.Or(unless(client.HasCode(err, "unknown_record"), err), compare("the data of "+string(e.Record), e.Data, stored.Data))
	} else if e.Record == "" || slices.Contains(s.written, e.Record.ref()) {
		return nil
	}
	entries, err := client.Collect(s.API.Timeline(ctx, e.Record.ref()), 1)
	if err == nil && len(entries) == 0 {
		return fmt.Errorf("nothing has written the record %s", e.Record)
	}
	return err
}

// candidates lists the runs of the trigger, the workflow and the record, oldest first.
func (e expectation) candidates(ctx context.Context, s *session) ([]client.Run, error) {
	runs, err := client.Collect(s.API.Runs(ctx, client.RunFilter{Trigger: e.Trigger, Workflow: e.Workflow, Record: string(e.Record), IncludeIrrelevant: true}), 0)
	slices.Reverse(runs)
	return runs, err
}

// selects leaves out a skipped run unless a status or a reason asks for it, because a discarded call is stored as one.
func (e expectation) selects(r client.Run) bool {
	if e.Status+e.runReason() == "" {
		return r.Status != "skipped"
	}
	return cmp.Or(e.Status, r.Status) == r.Status && cmp.Or(e.runReason(), r.Reason) == r.Reason
}

// selection says in words which runs are meant.
func (e expectation) selection() string {
	part := func(words, value string) string { return terminal.If(value != "", " "+words+" "+value) }
	return part("of the trigger", e.Trigger) + part("of the workflow", e.Workflow) + part("for", string(e.Record)) +
		part("with the status", e.Status) + part("with the reason", e.runReason())
}

func (e expectation) verifyRuns(runs []client.Run) error {
	inputs := make([]data.JSON, len(runs))
	for i, r := range runs {
		inputs[i] = r.Input
	}
	switch {
	case e.Runs != nil && *e.Runs != len(runs):
		return fmt.Errorf("expected %s%s, and found %d", terminal.Counted(*e.Runs, "run", "runs"), e.selection(), len(runs))
	case len(runs) > 0:
		last := runs[len(runs)-1]
		return cmp.Or(compare("input", e.Input, last.Input), compare("inputs", e.Inputs, data.Encode(inputs)), compare("output", e.Output, last.Output))
	case e.Runs == nil && e.Inputs == nil || e.Input != nil || e.Output != nil:
		return fmt.Errorf("expected a run%s, and found none", e.selection())
	}
	return compare("inputs", e.Inputs, data.JSON("[]"))
}

// requestsOf returns what some runs have sent. Without a step, it leaves out the questions to the language model.
func (e expectation) requestsOf(runs []client.Run, s *session) []sandbox.Delivery {
	isChosen := map[string]bool{}
	for _, r := range runs {
		isChosen[r.ID] = true
	}
	return slices.DeleteFunc(s.world.received(), func(d sandbox.Delivery) bool {
		return !isChosen[d.Run] || d.Step != e.Step && (e.Step != "" || d.Step == workflow.ScreenStep.ID)
	})
}

func (e expectation) verifyRequests(sent []sandbox.Delivery) (err error) {
	from := terminal.If(e.Step != "", " from the step "+e.Step) + e.selection()
	if e.Requests != nil && *e.Requests != len(sent) {
		return fmt.Errorf("expected %s%s, and found %d", terminal.Counted(*e.Requests, "request", "requests"), from, len(sent))
	} else if e.Request == nil {
		return nil
	}
	wanted := *e.Request
	wanted.Method, wanted.Headers = strings.ToUpper(wanted.Method), map[string]string{}
	for name, value := range e.Request.Headers {
		wanted.Headers[strings.ToLower(name)] = value
	}
	err = fmt.Errorf("expected a request%s, and found none", from)
	for i := 0; err != nil && i < len(sent); i++ {
		err = compare("request", data.Encode(wanted), data.Encode(sent[i].Request))
	}
	return err
}
