package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

// These environment variables pass a step's run and trace to the command. The trace variables have OpenTelemetry's
// names.
const (
	runVariable         = "ONSET_RUN"
	traceParentVariable = "TRACEPARENT"
	traceStateVariable  = "TRACESTATE"
)

// resultVariable names the file to which the command writes its result, with --result file.
const resultVariable = "ONSET_RESULT_FILE"

// withInheritedRun reads the run and the trace from the environment. When a step's command calls onset, the writes
// then count as caused by that run, and belong to its trace.
func withInheritedRun(ctx context.Context) context.Context {
	trace := client.Trace{Parent: os.Getenv(traceParentVariable), State: os.Getenv(traceStateVariable)}
	return client.WithTrace(client.WithRun(ctx, os.Getenv(runVariable)), trace)
}

// killDelay is how long a command has between SIGTERM and SIGKILL.
const killDelay = 3 * time.Second

type workCommand struct {
	Queue       string        `arg:"" help:"The queue, which by default has its workflow's name."`
	Command     []string      `arg:"" help:"After --, the command to run for each step."`
	Concurrency uint16        `short:"c" default:"1" help:"Steps at a time."`
	Result      string        `enum:"stdout,file" default:"stdout" help:"Where the command puts the step's output: stdout, or file for the file named in ONSET_RESULT_FILE."`
	Timeout     time.Duration `placeholder:"DURATION" help:"Fail a step that takes longer. Default: no limit."`
	Lease       time.Duration `default:"30s" help:"How soon the steps of a worker that died go to another."`
	Grace       time.Duration `default:"30s" help:"How long steps may go on after an interrupt."`
}

func (workCommand) Help() string {
	return "The command gets the step as JSON on standard input, its run's id in " + runVariable + " and its trace in " + traceParentVariable + ". What it prints is the step's output: " +
		"JSON, or else text. An exit status other than 0 fails the step, with the last lines of standard error. " +
		"With --result file, all that the command prints is its log, so a stray print does no harm.\n\n" +
		examples("onset work invoice -- ./send-invoice.sh", "onset work invoice --concurrency 8 --timeout 2m --result file -- python3 invoice.py")
}

func (c *workCommand) Run(ctx context.Context, o *options) error {
	if _, err := exec.LookPath(c.Command[0]); err != nil {
		return exit.Usagef("%w", err)
	}
	api, err := o.connect()
	if err != nil {
		return err
	}
	terminal.Note("Working the queue %s.", c.Queue)
	return api.Work(ctx, client.Worker{
		Queue: c.Queue, Concurrency: int(c.Concurrency), Lease: c.Lease, Grace: c.Grace, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Handle: func(ctx context.Context, step client.Step) (data.JSON, error) {
			output, err := c.perform(ctx, step)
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

func (c *workCommand) perform(ctx context.Context, step client.Step) (data.JSON, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	if c.Result == "stdout" {
		var stdout cappedOutput
		if err := c.execute(ctx, step, &stdout, ""); err != nil {
			return nil, err
		}
		return stdout.value()
	}
	dir, err := os.MkdirTemp("", "onset-work-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "result")
	if err := c.execute(ctx, step, nil, file); err != nil {
		return nil, err
	}
	return readResultFile(file)
}

// execute runs the command for a step. If stdout is nil, the command's standard output is part of its log.
func (c *workCommand) execute(ctx context.Context, step client.Step, stdout io.Writer, resultFile string) error {
	var tail logTail
	log := &terminal.LineWriter{Emit: func(line string) {
		terminal.Note("%s", line)
		tail.add(line)
	}}
	command := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	command.Env = append(os.Environ(), runVariable+"="+step.Run, resultVariable+"="+resultFile, traceParentVariable+"="+step.Parent, traceStateVariable+"="+step.State)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(slices.Concat(step.JSON(), []byte("\n"))), cmp.Or[io.Writer](stdout, log), log
	err := runAsGroup(ctx, command)
	if log.Flush(); err == nil {
		return nil
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return tail.failure(fmt.Sprint("took longer than the timeout of ", c.Timeout))
	}
	return tail.failure(err.Error())
}

// runAsGroup runs the command in a process group of its own. So Ctrl-C at the terminal does not reach the command,
// and stopping the command also stops its children.
func runAsGroup(ctx context.Context, command *exec.Cmd) error {
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, killDelay
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	err := command.Run()
	if ctx.Err() != nil && command.Process != nil {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
	}
	if errors.Is(err, exec.ErrWaitDelay) { // The command succeeded, and left a process running in the background.
		return nil
	}
	return err
}
