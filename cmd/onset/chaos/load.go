package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/eventstore/wakeup"
)

const (
	largestBatch = 1000
	singlePause  = 250 * time.Millisecond
)

// load is the simulated clients of several tenants.
type load struct {
	cluster *cluster
	tenants []*tenant
	seed    uint64
	streams atomic.Uint64
	// allowed is the total of changes at which the batch writers pause. The other writers never pause.
	allowed atomic.Int64
	// workTime is how long a worker takes over each claim.
	workTime time.Duration
}

func newLoad(ctx context.Context, c *cluster, tenants int, seed uint64) (*load, error) {
	l, err := newBasicLoad(ctx, c, tenants, seed)
	if err != nil {
		return nil, err
	}
	return l, l.each(ctx, (*tenant).addLaterFeatures)
}

// newBasicLoad uses only the features that Onset had in storage format 1.
func newBasicLoad(ctx context.Context, c *cluster, tenants int, seed uint64) (*load, error) {
	l := &load{cluster: c, seed: seed}
	for i := range tenants {
		t, err := newTenant(ctx, c, fmt.Sprint("tenant-", i+1))
		if err != nil {
			return nil, err
		}
		l.tenants = append(l.tenants, t)
	}
	return l, nil
}

func (l *load) close() {
	for _, t := range l.tenants {
		t.mockApp.CloseClientConnections()
		t.mockApp.Close()
	}
}

// random returns a new random stream, derived from the seed.
func (l *load) random() *rand.Rand { return rand.New(rand.NewPCG(l.seed, l.streams.Add(1))) }

func (l *load) changes() (count int64) {
	for _, t := range l.tenants {
		count += t.changes.Load()
	}
	return count
}

// during keeps the load running until meanwhile returns, and then waits until all the load's work is finished.
func (l *load) during(ctx context.Context, meanwhile func(context.Context) error) error {
	return l.run(ctx, meanwhile, (*tenant).coverFeatures, (*tenant).expectSlots, (*tenant).awaitErasures, (*tenant).drain,
		func(t *tenant, ctx context.Context) error { return t.awaitMerges(ctx, l.cluster) })
}

// run keeps the load running until meanwhile returns. The workers go on until every tenant has taken the last steps.
func (l *load) run(ctx context.Context, meanwhile func(context.Context) error, lastSteps ...func(*tenant, context.Context) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	writers, workers := &clientGroup{ctx: ctx, fail: fail}, &clientGroup{ctx: ctx, fail: fail}
	for _, t := range l.tenants {
		writers.repeat(l.batches(writer{t, l.random()}), 0)
		for range 2 {
			writers.repeat(writer{t, l.random()}.single, singlePause)
			workers.repeat(worker{t, l.random(), l.workTime}.work, 0)
		}
	}
	writers.check(meanwhile(ctx))
	writers.stop()
	for _, step := range lastSteps {
		workers.check(l.each(ctx, step))
	}
	workers.stop()
	return context.Cause(ctx)
}

// coverFeatures makes sure that even a short test on a slow machine has given each feature its turn.
func (t *tenant) coverFeatures(ctx context.Context) (err error) {
	for w := (writer{t, rand.New(rand.NewPCG(0, 0))}); err == nil && t.featureWrites.Load() < 3*featureTurns; {
		err = w.feature(ctx, 3)
	}
	return err
}

func (l *load) batches(w writer) func(context.Context) error {
	return func(ctx context.Context) error {
		if room := l.allowed.Load() - l.changes(); room > 0 {
			return w.batch(ctx, largestBatch)
		}
		wakeup.Sleep(ctx, 20*time.Millisecond)
		return nil
	}
}

func (l *load) each(ctx context.Context, do func(*tenant, context.Context) error) error {
	var group errgroup.Group
	for _, t := range l.tenants {
		group.Go(func() error { return do(t, ctx) })
	}
	return group.Wait()
}

// clientGroup is a set of clients that each repeat one action. A client is stopped only between two requests, so
// that it knows the outcome of every request.
type clientGroup struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	stopped atomic.Bool
	working sync.WaitGroup
}

func (c *clientGroup) repeat(do func(context.Context) error, pause time.Duration) {
	c.working.Go(func() {
		for ; !c.stopped.Load() && c.ctx.Err() == nil; wakeup.Sleep(c.ctx, pause) {
			c.check(do(c.ctx))
		}
	})
}

func (c *clientGroup) check(err error) {
	if err != nil {
		c.fail(err)
	}
}

func (c *clientGroup) stop() {
	defer time.AfterFunc(waitTimeout, func() { c.fail(errors.New("a client's request is never answered")) }).Stop()
	c.stopped.Store(true)
	c.working.Wait()
}
