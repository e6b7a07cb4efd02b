package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/onset-engine/onset/cmd/bench/machine"
)

// A bench runs scenarios, giving every round a fresh database and server.
type bench struct {
	cluster    *cluster
	contenders []contender
	rounds     int
	scale      float64
	verbose    bool
	records    string // a file, or empty for generated sales
	// clientWorkers holds the command that starts each client's worker, by the client's name.
	clientWorkers map[string]string
}

// run runs all rounds of a scenario. It reverses the order of the contenders after each round, so that neither
// always inherits the other's dirty pages.
func (b bench) run(ctx context.Context, s scenario) (report, error) {
	if s.name == clientsScenario && len(b.clientWorkers) == 0 {
		return nil, nil
	}
	order := s.contenders(b.contenders)
	work, rounds, err := b.prepare(s)
	if err != nil {
		return nil, err
	}
	var rows report
	for n := 1; n <= rounds; n++ {
		for _, c := range order {
			title := fmt.Sprintf("%s, round %d, %s", s.name, n, c.name)
			figures, err := b.runRound(ctx, title, c, work)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", title, err)
			}
			rows.add(s.name, c.name, figures)
		}
		slices.Reverse(order)
	}
	return rows, nil
}

func (b bench) prepare(s scenario) (work trial, rounds int, _ error) {
	n := max(1, int(float64(s.changes)*b.scale))
	if s.store == nil {
		return s.prepare(n), b.rounds, nil
	}
	records, err := loadRecords(b.records, n)
	return s.store(records), 1, err
}

func (b bench) runRound(ctx context.Context, title string, c contender, work trial) (_ []figure, err error) {
	db, err := b.cluster.createDatabase(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.drop()) }()
	sys, err := c.start(ctx, db)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, sys.stop()) }()

	r := &round{system: sys, db: db, name: c.name, clientWorkers: b.clientWorkers}
	figures, err := work(ctx, r)
	if err != nil {
		return nil, sys.server().explain(err)
	}
	if b.verbose {
		fmt.Printf("%s: %v in %.2f s; CPU: server %.2f s, bench %.2f s\n",
			title, figures, r.elapsed.Seconds(), r.serverCPU.Seconds(), r.benchCPU.Seconds())
	}
	return figures, nil
}

// A round is one contender's run of a scenario. Its times cover only what ran inside timed.
type round struct {
	system
	name                         string // the contender's name
	db                           *database
	clientWorkers                map[string]string
	elapsed, serverCPU, benchCPU time.Duration
}

// memory returns the server's peak resident memory so far, if the system reports it.
func (r *round) memory(name string) []figure {
	if peak, ok := machine.PeakRSS(r.server().pid()); ok {
		return []figure{{name: name, unit: "MB", value: float64(peak) / 1e6}}
	}
	return nil
}

// allOrATenth returns the size of the work in a scenario whose baseline has a tenth of it.
func (r *round) allOrATenth(n int) int {
	if r.name == onsetName {
		return n
	}
	return max(n/10, 1)
}

func (r *round) peakMemory() []figure { return r.memory("peak RSS") }

// timed times work. It runs a checkpoint first, so that work does not pay for earlier writes.
func (r *round) timed(ctx context.Context, work func() error) (time.Duration, error) {
	if err := r.db.checkpoint(ctx); err != nil {
		return 0, err
	}
	pid := r.server().pid()
	serverBefore, benchBefore, start := machine.CPUTime(pid), machine.CPUTime(os.Getpid()), time.Now()
	err := work()
	took := time.Since(start)
	r.elapsed += took
	r.serverCPU += machine.CPUTime(pid) - serverBefore
	r.benchCPU += machine.CPUTime(os.Getpid()) - benchBefore
	return took, err
}
