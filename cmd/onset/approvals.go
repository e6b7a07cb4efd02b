package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

type approvalsCommand struct {
	Limit uint16 `short:"n" default:"100" help:"Show this many of those that time out soonest; 0 shows all."`
}

func (approvalsCommand) Help() string {
	return "Decide on one with onset approve or onset reject.\n\n" + examples("onset approvals", "onset approvals --json")
}

func (c *approvalsCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	table := &listing[client.Approval]{[]string{"RUN", "ASKED", "TIMES OUT", "WORKFLOW", "STEP", "MESSAGE"}, approvalCells, client.Approval.JSON}
	return table.printFirst(o, client.ApprovalsOf(api).List(ctx), int(c.Limit), "No run waits for an approval.")
}

func approvalCells(a client.Approval) []string {
	until := terminal.If(!a.Until.IsZero(), terminal.FormatTime(a.Until))
	return []string{a.Run, terminal.FormatTime(a.AskedAt), cmp.Or(until, "-"), a.Workflow + terminal.If(a.Test, " (test)"), a.Step, terminal.Shorten(oneLine(a.Message), 200)}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

type decisionFlags struct {
	ID      string `arg:"" name:"run" help:"The run's id."`
	Comment string `placeholder:"TEXT" help:"The run keeps it with the decision."`
	Step    string `placeholder:"ID" help:"Decide only if the run waits at this step."`
}

type approveCommand struct{ decisionFlags }

func (approveCommand) Help() string {
	return examples("onset approve 01a2b3c4-0000-7000-8000-10000000002a", "onset approve 01a2b3c4-0000-7000-8000-10000000002a --step ask")
}

func (c *approveCommand) Run(ctx context.Context, o *options) error {
	return c.decide(ctx, o, "Approved", client.Approvals.Approve)
}

type rejectCommand struct{ decisionFlags }

func (rejectCommand) Help() string {
	return examples("onset reject 01a2b3c4-0000-7000-8000-10000000002a", "onset reject 01a2b3c4-0000-7000-8000-10000000002a --comment 'No receipt'")
}

func (c *rejectCommand) Run(ctx context.Context, o *options) error {
	return c.decide(ctx, o, "Rejected", client.Approvals.Reject)
}

func (f decisionFlags) decide(ctx context.Context, o *options, verb string, send func(client.Approvals, context.Context, string, client.Decision) (client.Decided, error)) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	decided, err := send(client.ApprovalsOf(api), ctx, f.ID, client.Decision{Comment: f.Comment, Step: f.Step})
	if err != nil {
		return err
	} else if o.JSON {
		return terminal.PrintJSON(decided.JSON())
	}
	terminal.Say("%s the step %s of run %s. Its status is now %s.", verb, decided.Step, decided.Run, decided.Status)
	return nil
}
