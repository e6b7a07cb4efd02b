// Package stepcommand runs a user's command for one step of `onset work`, and reads its result.
package stepcommand

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

// These environment variables pass a step's run and trace to the command. The trace variables have OpenTelemetry's
// names.
const (
	RunVariable         = "ONSET_RUN"
	TraceParentVariable = "TRACEPARENT"
	traceStateVariable  = "TRACESTATE"
)

// ResultVariable names the file to which the command writes its result, with --result file.
const ResultVariable = "ONSET_RESULT_FILE"

// RetryAfterVariable names the file to which a command that fails can write the delay before the next attempt.
const RetryAfterVariable = "ONSET_RETRY_AFTER_FILE"

// WithInheritedRun reads the run and the trace from the environment. When a step's command calls onset, the writes
// then count as caused by that run, and belong to its trace.
func WithInheritedRun(ctx context.Context) context.Context {
	trace := client.Trace{Parent: os.Getenv(TraceParentVariable), State: os.Getenv(traceStateVariable)}
	return client.WithTrace(client.WithRun(ctx, os.Getenv(RunVariable)), trace)
}

// killDelay is how long a command has between SIGTERM and SIGKILL.
const killDelay = 3 * time.Second

// Command is a program that carries out steps.
type Command struct {
	Args           []string
	Timeout        time.Duration // zero for no limit
	UsesResultFile bool          // the output is in the file that ResultVariable names, and not on standard output
	FinalStatuses  []int         // the exit statuses after which the step is not tried again
}

// Perform runs the command for a step, and returns the step's output.
func (c Command) Perform(ctx context.Context, step client.Step) (data.JSON, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	if !c.UsesResultFile {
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
func (c Command) execute(ctx context.Context, step client.Step, stdout io.Writer, resultFile string) error {
	var tail logTail
	log := &terminal.LineWriter{Emit: func(line string) {
		terminal.Note("%s", line)
		tail.add(line)
	}}
	// Only the command creates this file, so a worker needs no folder that it can write to.
	delayFile := filepath.Join(os.TempDir(), "onset-retry-after-"+rand.Text())
	defer os.Remove(delayFile)
	command := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	command.Env = append(os.Environ(), RunVariable+"="+step.Run, ResultVariable+"="+resultFile, RetryAfterVariable+"="+delayFile,
		TraceParentVariable+"="+step.Parent, traceStateVariable+"="+step.State)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(slices.Concat(step.JSON(), []byte("\n"))), cmp.Or[io.Writer](stdout, log), log
	err := runAsGroup(ctx, command)
	if log.Flush(); err == nil {
		return nil
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return tail.failure(fmt.Sprint("took longer than the timeout of ", c.Timeout))
	} else if slices.Contains(c.FinalStatuses, command.ProcessState.ExitCode()) {
		return client.Final(tail.failure(err.Error()))
	}
	delay, invalid := readDelayFile(delayFile)
	if invalid != nil {
		return tail.failure(fmt.Sprintf("%s (its delay was ignored: %s)", err, invalid))
	}
	return client.RetryAfter(tail.failure(err.Error()), delay)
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
