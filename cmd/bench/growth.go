package main

import (
	"context"
	"fmt"
	"time"
)

// A feature prepares work of a given size, under a unique name.
type feature struct {
	name, unit string
	share      int // the feature's large size is the scenario's size divided by share
	prepare    func(g *growthRound, name string, size int) (job, error)
}

// A job is the work to time, and its size in the feature's units.
type job struct {
	units int
	do    func() error
}

var features = []feature{
	{"wide records", "fields/s", 5, wideRecords},
	{"large records", "KB/s", 200, largeRecords},
	{"one hot record", "changes/s", 5, hotRecord},
	{"fan-out of a growing record", "KB/s", 10, fanOut},
	{"fan-out of a fixed record", "runs/s", 10, fixedFanOut},
	{"CSV import", "rows/s", 1, csvImport},
	{"bulk replay", "activities/s", 2, bulkReplay},
	{"sweep", "activities/s", 2, sweep},
	{"explain", "answers/s", 5, explain},
	{"erasure", "activities/s", 10, erasure},
	{"API trigger", "calls/s", 10, apiCalls},
	{"one transaction", "changes/s", 5, transaction},
	{"webhook connection", "calls/s", 10, webhookCalls},
	{"counts", "activities/s", 2, counts},
	{"cancel_if", "runs/s", 5, cancelIf},
	{"wait steps", "runs/s", 5, waitSteps},
	{"approvals", "runs/s", 10, approvals},
	{"bulk cancel", "runs/s", 5, bulkCancel},
	{"bulk rerun", "runs/s", 5, bulkRerun},
	{"upcoming of one trigger", "answers/s", 2, upcoming},
	{"onset work", "steps/s", 20, commandWorker},
	{"onset validate", "triggers/s", 20, configuring("validate")},
	{"onset apply", "triggers/s", 20, configuring("apply")},
}

// A growthRound is a round that counts the runs which its workers must complete.
type growthRound struct {
	*round
	ctx   context.Context
	runs  int
	began time.Time
	// commandPeak is the peak memory, in bytes, of the command that the last job ran.
	commandPeak int64
}

// growth times each feature on a small input, and on an input that is ten times as large. If the rate stays the
// same, the time grows no faster than the job.
func growth(n int) trial {
	return func(ctx context.Context, r *round) (figures []figure, _ error) {
		g := &growthRound{round: r, ctx: ctx}
		for i, f := range features {
			var rates, peaks [2]float64
			for j, size := range []int{max(n/f.share/10, 1), max(n/f.share, 10)} {
				var err error
				if rates[j], err = g.rate(f, fmt.Sprintf("case-%d-%d", i, j), size); err != nil {
					return nil, fmt.Errorf("%s of %d: %w", f.name, size, err)
				}
				peaks[j], g.commandPeak = float64(g.commandPeak)/1e6, 0
			}
			figures = append(figures, figure{name: f.name, unit: f.unit, value: rates[1], peerName: "a tenth", peer: rates[0]})
			if peaks[0] > 0 {
				figures = append(figures, figure{name: f.name + " peak RSS", unit: "MB", value: peaks[1], peerName: "a tenth", peer: peaks[0]})
			}
		}
		return append(figures, r.peakMemory()...), nil
	}
}

func (g *growthRound) rate(f feature, name string, size int) (float64, error) {
	j, err := f.prepare(g, name, size)
	if err != nil {
		return 0, err
	}
	took, err := g.timed(g.ctx, j.do)
	return float64(j.units) / took.Seconds(), err
}

// send sends the requests, and waits until the given number of new runs is completed.
func (g *growthRound) send(runs, senders int, requests ...request) error {
	if err := g.server().sendAll(g.ctx, requests, senders); err != nil {
		return err
	}
	g.runs += runs
	return g.awaitDone(g.ctx, g.runs)
}

// watch saves a trigger that watches the record type of the same name.
func (g *growthRound) watch(name, members string) error {
	return g.send(0, 1, put("/v1/triggers/"+name, fmt.Appendf(nil, `{"workflow":"invoice","kind":"activity","connection":"shop","type":%q%s}`, name, members)))
}

// task sends a request that starts a task. It waits until the task is done and the given number of new runs is
// completed.
func (g *growthRound) task(r request, runs int) error {
	if err := g.server().awaitTask(g.ctx, r); err != nil {
		return err
	}
	return g.send(runs, 1)
}

// begin marks the start of the period that since returns.
func (g *growthRound) begin() error {
	return g.db.conn.QueryRow(g.ctx, `SELECT clock_timestamp()`).Scan(&g.began)
}

func (g *growthRound) since() string {
	return fmt.Sprintf(`{"from":%q,"to":%q}`, g.began.Format(time.RFC3339Nano), time.Now().Add(time.Hour).Format(time.RFC3339))
}
