package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/onset-engine/onset/cmd/bench/machine"
)

// This file has the features of the scenario growth that are commands of the onset program.

// command makes a command of the onset program that calls the round's server.
func (g *growthRound) command(args ...string) *exec.Cmd {
	s := g.server()
	command := exec.CommandContext(g.ctx, s.cmd.Path, args...)
	command.Env = append(slices.Clone(s.cmd.Env), "ONSET_URL=http://"+s.host.Addr)
	return command
}

// runCommand runs a command to its end, and notes its peak memory.
func (g *growthRound) runCommand(args ...string) (err error) {
	g.commandPeak, err = runToEnd(g.command(args...))
	return err
}

// runToEnd runs a command, and returns its peak memory in bytes.
func runToEnd(command *exec.Cmd) (peak int64, _ error) {
	var out bytes.Buffer
	command.Stdout, command.Stderr = &out, &out
	if err := command.Start(); err != nil {
		return 0, err
	}
	stop := machine.WatchPeak(command.Process.Pid)
	err := command.Wait()
	if peak = stop(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, tail(out.Bytes()))
	}
	return peak, nil
}

func csvImport(g *growthRound, name string, rows int) (job, error) {
	text := []byte("id,status,email,total,city\n")
	for _, sale := range newSales(rows) {
		text = fmt.Appendf(text, "%s,%s,%s,%v,%s\n", sale.ID, sale.Status, sale.Email, sale.Total, sale.ShipTo.City)
	}
	file := filepath.Join(g.server().dir, name+".csv")
	return job{rows, func() error { return cmp.Or(g.runCommand("import", "shop/"+name, file), g.send(rows, 1)) }},
		cmp.Or(os.WriteFile(file, text, 0o600), g.watch(name, ""))
}

// configuring returns the feature that gives a command a YAML file of triggers.
func configuring(args ...string) func(*growthRound, string, int) (job, error) {
	return func(g *growthRound, name string, triggers int) (job, error) {
		text := fmt.Appendf(nil, "workflows:\n  %s:\n    steps: [{id: work, kind: worker}]\ntriggers:\n", name)
		for i := range triggers {
			text = fmt.Appendf(text, "  %s-%d:\n    workflow: %[1]s\n    kind: activity\n    connection: shop\n    type: %[1]s\n    discard_if: record.total < %[2]d\n", name, i)
		}
		file := filepath.Join(g.server().dir, name+".yaml")
		return job{triggers, func() error { return g.runCommand(slices.Concat(args, []string{"-f", file})...) }}, os.WriteFile(file, text, 0o600)
	}
}

// commandWorker has `onset work` start the program true for each step.
func commandWorker(g *growthRound, name string, steps int) (job, error) {
	return job{steps, func() error {
		worker := g.command("work", name, "--concurrency", "8", "--", "true")
		if err := worker.Start(); err != nil {
			return err
		}
		stop := machine.WatchPeak(worker.Process.Pid)
		err := cmp.Or(g.awaitRuns(name, "succeeded", steps), worker.Process.Signal(syscall.SIGTERM), worker.Wait())
		g.commandPeak = stop()
		return err
	}}, cmp.Or(g.send(0, 1, runsOf(name, `{"id":"work","kind":"worker"}`)...), g.send(0, batchSenders, numbered(typePath(name), steps)...))
}
