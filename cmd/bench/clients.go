package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/onset-engine/onset/cmd/bench/machine"
)

// clientsScenario runs only if --worker names some workers.
const clientsScenario = "clients"

// clientConcurrency is how many steps a client's worker holds at a time, and so the largest batch that it can claim.
const clientConcurrency = 500

// clients times the worker of each client in turn, from its launch until it has worked off a backlog of empty steps. The
// baseline has a tenth of the steps.
func clients(steps int) trial {
	return func(ctx context.Context, r *round) (figures []figure, _ error) {
		onset, n := r.system.(*onsetSystem), r.allOrATenth(steps)
		if err := onset.workers.stop(); err != nil {
			return nil, err
		}
		sales := newSales(n * len(r.clientWorkers))
		for i, name := range slices.Sorted(maps.Keys(r.clientWorkers)) {
			if err := errors.Join(r.server().sendAll(ctx, inBatches(sales[i*n:][:n]), batchSenders), onset.awaitIdle()); err != nil {
				return nil, err
			}
			rate, peak, err := workOff(ctx, r, strings.Fields(r.clientWorkers[name]), n, (i+1)*n)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			figures = append(figures, figure{name: name, unit: "steps/s", value: rate}, figure{name: name + " peak RSS", unit: "MB", value: float64(peak) / 1e6})
		}
		return figures, nil
	}
}

// workOff runs a program of http/client/conformance until the total of succeeded runs is reached, and returns its
// rate for the last n of them, and its peak memory in bytes.
func workOff(ctx context.Context, r *round, command []string, n, total int) (rate float64, peak int64, _ error) {
	var output bytes.Buffer
	worker := exec.Command(command[0], append(command[1:], "invoice", strconv.Itoa(clientConcurrency), "30000", "30000")...)
	worker.Env = append(slices.Clone(r.server().cmd.Env), "ONSET_URL=http://"+r.server().host.Addr)
	worker.Stdout, worker.Stderr = &output, &output
	alive, ended := context.WithCancel(ctx)
	defer ended()
	exit := make(chan error, 1)
	took, err := r.timed(ctx, func() error {
		if err := worker.Start(); err != nil {
			return err
		}
		go func() {
			exit <- worker.Wait()
			ended()
		}()
		return r.server().await(alive, get("/v1/runs/summary"), "succeeded", strconv.Itoa(total))
	})
	if worker.Process != nil {
		peak, _ = machine.PeakRSS(worker.Process.Pid)
		_ = worker.Process.Signal(syscall.SIGTERM) // It may have ended already.
		err = errors.Join(err, <-exit)
	}
	if err != nil || output.Len() > 0 {
		return 0, 0, errors.Join(err, fmt.Errorf("the worker printed: %s", tail(output.Bytes())))
	}
	return float64(n) / took.Seconds(), peak, nil
}
