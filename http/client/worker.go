package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/data"
)

// These limit a worker's requests.
const (
	claimWait     = 20 * time.Second
	maxLeases     = 2000
	reportBytes   = 8 << 20
	shortestLease = 10 * time.Millisecond
	// silenceLimit ends a claim or a report that gets no answer, as on a connection that died without notice.
	silenceLimit = 90 * time.Second
	// youngClaim is the age before which a stop does not abandon a claim, because the answer may be on its way with
	// leased steps.
	youngClaim = 2 * time.Second
)

// Worker configures Work.
type Worker struct {
	Queue string
	// Handle carries out a step, and returns its output or nil. An error or a panic fails the step, and
	// Final and RetryAfter say what follows an error. Writes that use the context count as caused by the run, and
	// carry the run's trace. The context ends if the lease is lost. After a crash, the same step can be delivered again.
	Handle      func(context.Context, Step) (JSON, error)
	Concurrency int           // steps at a time; default 1
	Lease       time.Duration // how soon the steps of a dead worker go to another worker; default 30s
	Grace       time.Duration // how long steps may go on after a stop; default 30s
	Log         *slog.Logger  // default slog.Default()
}

// activeWorker is the state of one call of Work. A step keeps its slot and its lease until its result is stored.
type activeWorker struct {
	Worker
	client  *Client
	slots   chan struct{}
	results chan Result
	running sync.WaitGroup

	mu   sync.Mutex
	held map[Lease]context.CancelFunc
}

// Work claims and handles steps, keeps their leases alive, and reports results in batches. It keeps trying during
// an outage, and returns an error only if the server refuses its claims.
//
// When ctx ends, Work stops claiming and lets the running steps finish. It hands back the steps that take longer
// than Grace, and then returns nil.
func (c *Client) Work(ctx context.Context, w Worker) error {
	w.Concurrency, w.Log = max(w.Concurrency, 1), cmp.Or(w.Log, slog.Default())
	w.Lease, w.Grace = max(cmp.Or(w.Lease, 30*time.Second), shortestLease), cmp.Or(w.Grace, 30*time.Second)
	a := &activeWorker{Worker: w, client: c, slots: make(chan struct{}, w.Concurrency), results: make(chan Result, w.Concurrency), held: map[Lease]context.CancelFunc{}}
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	reporting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	var reporter, keeper sync.WaitGroup
	reporter.Go(func() { a.report(reporting) })
	keeper.Go(func() { a.keepAlive(working) })

	err := a.claim(ctx, working)

	defer time.AfterFunc(w.Grace, interrupt).Stop()
	a.running.Wait()
	defer time.AfterFunc(min(w.Grace, w.Lease)+time.Second, giveUp).Stop()
	close(a.results)
	reporter.Wait()
	interrupt()
	keeper.Wait()
	a.extend(reporting, shortestLease)
	return err
}

func (a *activeWorker) claim(ctx, working context.Context) error {
	for a.awaitSlot(ctx) {
		steps, err := a.claimOnce(ctx)
		for _, step := range steps {
			if a.begin(working, step); step.Alone {
				a.awaitIdle(ctx)
			}
		}
		if err != nil && ctx.Err() == nil && !a.shouldRetry(ctx, "claim", err) {
			return err
		}
	}
	return nil
}

func (a *activeWorker) claimOnce(ctx context.Context) ([]Step, error) {
	claiming, abandon := context.WithTimeout(context.WithoutCancel(ctx), silenceLimit)
	defer abandon()
	old := time.Now().Add(youngClaim)
	defer context.AfterFunc(ctx, func() {
		_ = sleep(claiming, time.Until(old))
		abandon()
	})()
	taken := len(a.slots)
	return a.client.Claim(claiming, Claim{a.Queue, min(cap(a.slots)-taken, maxLeases), claimWait, a.Lease, taken > 0})
}

// awaitIdle waits until every slot is free, by taking them all and giving them back.
func (a *activeWorker) awaitIdle(ctx context.Context) {
	for range cap(a.slots) {
		select {
		case a.slots <- struct{}{}:
			defer func() { <-a.slots }()
		case <-ctx.Done():
			return
		}
	}
}

// awaitSlot waits until a slot is free, and does not take the slot. Only the claiming goroutine fills slots.
func (a *activeWorker) awaitSlot(ctx context.Context) bool {
	select {
	case a.slots <- struct{}{}:
		<-a.slots
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// shouldRetry reports whether an error may be temporary. If so, it logs the error and pauses first.
func (a *activeWorker) shouldRetry(ctx context.Context, what string, err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok && problem.Status < 500 && !problem.Temporary() {
		return false
	}
	a.Log.Warn("could not "+what+", and will try again", "queue", a.Queue, "error", err)
	_ = sleep(ctx, time.Second)
	return true
}

func (a *activeWorker) begin(working context.Context, step Step) {
	ctx, cancel := context.WithCancel(WithTrace(WithRun(working, step.Run), step.Trace))
	a.slots <- struct{}{}
	a.mu.Lock()
	if step.Attempt > 1 {
		// An earlier attempt that still runs here has lost its lease, and must not go on beside this one.
		for lease, interrupt := range a.held {
			if lease.Run == step.Run {
				interrupt()
			}
		}
	}
	a.held[step.Lease] = cancel
	a.mu.Unlock()
	a.running.Go(func() {
		defer cancel()
		switch output, err := a.handle(ctx, step); {
		case err == nil:
			a.results <- Result{Lease: step.Lease, Status: "succeeded", Output: output}
		case ctx.Err() == nil:
			a.results <- failed(step.Lease, err)
		case working.Err() == nil:
			a.release(step.Lease) // The lease was lost. A step that a stop interrupted keeps its lease, which Work hands back.
		}
	})
}

// handle calls Handle and validates the output, because one invalid result would fail its whole batch.
func (a *activeWorker) handle(ctx context.Context, step Step) (output JSON, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the worker panicked: %v", cause)
		}
	}()
	if output, err = a.Handle(ctx, step); err != nil || len(output) == 0 {
		return nil, err
	}
	if output, err = data.Clean(output); err != nil {
		return nil, fmt.Errorf("the worker's output: %w", err)
	}
	return output, nil
}

func (a *activeWorker) release(lease Lease) {
	a.mu.Lock()
	delete(a.held, lease)
	a.mu.Unlock()
	<-a.slots
}

// report sends results in batches. Each batch holds the results that arrived while the previous batch was being
// sent.
func (a *activeWorker) report(ctx context.Context) {
	for first := range a.results {
		batch := []Result{first}
		for size := len(first.Output); len(a.results) > 0 && len(batch) < maxLeases && size < reportBytes; {
			next := <-a.results
			batch, size = append(batch, next), size+len(next.Output)+len(next.Error)
		}
		a.complete(ctx, batch)
		for _, result := range batch {
			a.release(result.Lease)
		}
	}
}

func (a *activeWorker) complete(ctx context.Context, batch []Result) {
	send := func() ([]Lease, error) {
		sending, cancel := context.WithTimeout(ctx, silenceLimit)
		defer cancel()
		return a.client.Complete(sending, batch)
	}
	lost, err := send()
	for err != nil && ctx.Err() == nil && a.shouldRetry(ctx, "report results", err) {
		lost, err = send()
	}
	if err != nil {
		a.Log.Error("results were not stored, so their steps will come again", "count", len(batch), "error", err)
	}
	for _, lease := range lost {
		a.Log.Warn("a result was dropped, as its lease had been lost", "run", lease.Run)
	}
}

func (a *activeWorker) keepAlive(ctx context.Context) {
	for sleep(ctx, a.Lease/3) == nil {
		a.extend(ctx, a.Lease)
	}
}

// extend renews every lease that is held, and interrupts the steps whose leases were lost.
func (a *activeWorker) extend(ctx context.Context, length time.Duration) {
	a.mu.Lock()
	held := maps.Clone(a.held)
	a.mu.Unlock()
	for some := range slices.Chunk(slices.Collect(maps.Keys(held)), maxLeases) {
		// A heartbeat that hangs must not hold up the next one for long.
		extending, cancel := context.WithTimeout(ctx, min(max(a.Lease/3, 2*time.Second), 10*time.Second))
		lost, err := a.client.Extend(extending, some, length)
		cancel()
		if err != nil && ctx.Err() == nil {
			a.Log.Warn("could not extend leases", "queue", a.Queue, "error", err)
		}
		for _, lease := range lost {
			if interrupt := held[lease]; interrupt != nil {
				interrupt()
			}
		}
	}
}
