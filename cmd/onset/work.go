package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/stepcommand"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type workCommand struct {
	Queue       string        `arg:"" help:"The queue, which by default has its workflow's name."`
	Command     []string      `arg:"" help:"After --, the command to run for each step."`
	Concurrency uint16        `short:"c" default:"1" help:"Steps at a time."`
	Result      string        `enum:"stdout,file" default:"stdout" help:"Where the command puts the step's output: stdout, or file for the file named in ONSET_RESULT_FILE."`
	Timeout     time.Duration `placeholder:"DURATION" help:"Fail a step that takes longer. Default: no limit."`
	FinalExit   []int         `placeholder:"STATUS" help:"Exit statuses that fail the run at once, with no further attempt."`
	Lease       time.Duration `default:"30s" help:"How soon the steps of a worker that died go to another."`
	Grace       time.Duration `default:"30s" help:"How long steps may go on after an interrupt."`
}

func (workCommand) Help() string {
	return "The command gets the step as JSON on standard input, its run's id in " + stepcommand.RunVariable + " and its trace in " + stepcommand.TraceParentVariable + ". What it prints is the step's output: " +
		"JSON, or else text. An exit status other than 0 fails the step, with the last lines of standard error. " +
		"With --result file, all that the command prints is its log, so a stray print does no harm. " +
		"Before it fails, the command can write a delay such as 90s to the file named in " + stepcommand.RetryAfterVariable + ", and the next attempt comes no sooner.\n\n" +
		examples("onset work invoice -- ./send-invoice.sh", "onset work invoice --concurrency 8 --timeout 2m --result file -- python3 invoice.py")
}

func (c *workCommand) Run(ctx context.Context, o *options) error {
	if _, err := exec.LookPath(c.Command[0]); err != nil {
		return exit.Usagef("%w", err)
	}
	if slices.ContainsFunc(c.FinalExit, func(status int) bool { return status < 1 || status > 255 }) {
		return exit.Usagef("--final-exit takes exit statuses from 1 to 255")
	}
	api, err := o.connect()
	if err != nil {
		return err
	}
	terminal.Note("Working the queue %s.", c.Queue)
	return api.Work(ctx, client.Worker{
		Queue: c.Queue, Concurrency: int(c.Concurrency), Lease: c.Lease, Grace: c.Grace, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Handle: func(ctx context.Context, step client.Step) (data.JSON, error) {
			output, err := stepcommand.Command{Args: c.Command, Timeout: c.Timeout, UsesResultFile: c.Result == "file", FinalStatuses: c.FinalExit}.Perform(ctx, step)
			printOutcome(ctx, o, step, err)
			return output, err
		},
	})
}

func printOutcome(ctx context.Context, o *options, step client.Step, err error) {
	status, message := "succeeded", ""
	if err != nil {
		status, message = cmp.Or(terminal.If(ctx.Err() != nil, "interrupted"), "failed"), err.Error()
	}
	if !o.JSON {
		terminal.Say("%s  %s  %s/%s  %s", terminal.FormatTime(time.Now()), step.Run, step.Workflow, step.Name, terminal.Join(": ", status, firstLine(message)))
		return
	}
	_ = terminal.PrintJSON(struct {
		Run    string `json:"run"`
		Step   string `json:"step"`
		Status string `json:"status"`
		Error  string `json:"error,omitzero"`
	}{step.Run, step.Name, status, message})
}
