package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/data"
)

// Bounds of a worker's requests.
const (
	claimWait     = 20 * time.Second
	mostLeases    = 2000
	reportBytes   = 8 << 20
	longestError  = 8 << 10
	shortestLease = 10 * time.Millisecond
)

// Worker says how to work a queue.
type Worker struct {
	Queue string
	// Handle does a step, and gives its output or nil. An error or a panic fails
	// the step. Writes under its context count as caused by the run and carry its
	// trace. The context ends if the lease is lost. A step can come again after a crash.
	Handle      func(context.Context, Step) (JSON, error)
	Concurrency int           // steps at a time; default 1
	Lease       time.Duration // how soon a dead worker's steps go to another; default 30s
	Grace       time.Duration // how long steps may go on after a stop; default 30s
	Log         *slog.Logger  // default slog.Default()
}

// shift is a worker at work. A step holds its slot and its lease until its
// result is stored.
type shift struct {
	Worker
	client  *Client
	slots   chan struct{}
	results chan Result
	running sync.WaitGroup

	mu   sync.Mutex
	held map[Lease]context.CancelFunc
}

// Work claims and handles steps, keeps their leases alive and reports results
// in batches. It outlasts outages. When ctx ends it claims no more, lets the
// steps under way finish, hands back those that outlast the grace, and returns
// nil. It returns an error if the server refuses its claims.
func (c *Client) Work(ctx context.Context, w Worker) error {
	w.Concurrency, w.Log = max(w.Concurrency, 1), cmp.Or(w.Log, slog.Default())
	w.Lease, w.Grace = max(cmp.Or(w.Lease, 30*time.Second), shortestLease), cmp.Or(w.Grace, 30*time.Second)
	s := &shift{Worker: w, client: c, slots: make(chan struct{}, w.Concurrency), results: make(chan Result, w.Concurrency), held: map[Lease]context.CancelFunc{}}
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	reporting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	var reporter, keeper sync.WaitGroup
	reporter.Go(func() { s.report(reporting) })
	keeper.Go(func() { s.keepAlive(working) })

	err := s.claim(ctx, working)

	defer time.AfterFunc(w.Grace, interrupt).Stop()
	s.running.Wait()
	defer time.AfterFunc(min(w.Grace, w.Lease)+time.Second, giveUp).Stop()
	close(s.results)
	reporter.Wait()
	interrupt()
	keeper.Wait()
	s.extend(reporting, shortestLease)
	return err
}

func (s *shift) claim(ctx, working context.Context) error {
	for s.awaitSlot(ctx) {
		free := min(cap(s.slots)-len(s.slots), mostLeases)
		steps, err := s.client.Claim(ctx, Claim{s.Queue, free, claimWait, s.Lease})
		for _, step := range steps {
			s.begin(working, step)
		}
		if err != nil && ctx.Err() == nil && !s.outlasts(ctx, "claim", err) {
			return err
		}
	}
	return nil
}

// awaitSlot leaves the slot free. Only the claiming goroutine fills slots.
func (s *shift) awaitSlot(ctx context.Context) bool {
	select {
	case s.slots <- struct{}{}:
		<-s.slots
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// outlasts pauses after a failure that may pass, and reports whether it is one.
func (s *shift) outlasts(ctx context.Context, what string, err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok && problem.Status < 500 && !problem.Temporary() {
		return false
	}
	s.Log.Warn("could not "+what+", and will try again", "queue", s.Queue, "error", err)
	_ = sleep(ctx, time.Second)
	return true
}

func (s *shift) begin(working context.Context, step Step) {
	ctx, cancel := context.WithCancel(WithTrace(WithRun(working, step.Run), step.Trace))
	s.slots <- struct{}{}
	s.mu.Lock()
	s.held[step.Lease] = cancel
	s.mu.Unlock()
	s.running.Go(func() {
		defer cancel()
		switch output, err := s.handle(ctx, step); {
		case err == nil:
			s.results <- Result{Lease: step.Lease, Status: "succeeded", Output: output}
		case ctx.Err() == nil:
			message := err.Error()
			s.results <- Result{Lease: step.Lease, Status: "failed", Error: strings.ToValidUTF8(message[:min(len(message), longestError)], "\uFFFD")}
		case working.Err() == nil:
			s.release(step.Lease) // lost; one that the stop interrupted stays held, to be handed back
		}
	})
}

// handle checks the output here, as one bad result would spoil its whole batch.
func (s *shift) handle(ctx context.Context, step Step) (output JSON, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the worker panicked: %v", cause)
		}
	}()
	if output, err = s.Handle(ctx, step); err != nil || len(output) == 0 {
		return nil, err
	}
	if output, err = data.Clean(output); err != nil {
		return nil, fmt.Errorf("the worker's output: %w", err)
	}
	return output, nil
}

func (s *shift) release(lease Lease) {
	s.mu.Lock()
	delete(s.held, lease)
	s.mu.Unlock()
	<-s.slots
}

// report sends together the results that came while the last were on their way.
func (s *shift) report(ctx context.Context) {
	for first := range s.results {
		batch := []Result{first}
		for size := len(first.Output); len(s.results) > 0 && len(batch) < mostLeases && size < reportBytes; {
			next := <-s.results
			batch, size = append(batch, next), size+len(next.Output)+len(next.Error)
		}
		s.complete(ctx, batch)
		for _, result := range batch {
			s.release(result.Lease)
		}
	}
}

func (s *shift) complete(ctx context.Context, batch []Result) {
	lost, err := s.client.Complete(ctx, batch)
	for err != nil && ctx.Err() == nil && s.outlasts(ctx, "report results", err) {
		lost, err = s.client.Complete(ctx, batch)
	}
	if err != nil {
		s.Log.Error("results were not stored, so their steps will come again", "count", len(batch), "error", err)
	}
	for _, lease := range lost {
		s.Log.Warn("a result was dropped, as its lease had been lost", "run", lease.Run)
	}
}

func (s *shift) keepAlive(ctx context.Context) {
	for sleep(ctx, s.Lease/3) == nil {
		s.extend(ctx, s.Lease)
	}
}

// extend renews every lease that is held, and interrupts the steps that lost theirs.
func (s *shift) extend(ctx context.Context, length time.Duration) {
	s.mu.Lock()
	held := maps.Clone(s.held)
	s.mu.Unlock()
	for some := range slices.Chunk(slices.Collect(maps.Keys(held)), mostLeases) {
		lost, err := s.client.Extend(ctx, some, length)
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("could not extend leases", "queue", s.Queue, "error", err)
		}
		for _, lease := range lost {
			if interrupt := held[lease]; interrupt != nil {
				interrupt()
			}
		}
	}
}
