package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// overlap is how many faults may be under way at once.
const overlap = 3

// injector injects faults in step with the load, so that both end together.
type injector struct {
	plan    faultsCommand
	cluster *cluster
	load    *load
	probe   *leaseProbe

	exclusive  sync.RWMutex // a fault whose scope is everything holds the write lock
	rebuilding sync.Mutex
	jumping    sync.Mutex

	mu        sync.Mutex
	struck    map[string]int
	takeovers map[string][]time.Duration
	checker.Findings
}

func (s *injector) withLock(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *injector) tookOver(fault string, took time.Duration) {
	s.withLock(func() {
		if s.takeovers[fault] = append(s.takeovers[fault], took); took > s.plan.Takeover {
			s.Add(checker.WellBehaved, "after %s, the others took %s", fault, took.Round(time.Millisecond))
		}
	})
}

// draw returns each kind of fault once, plus further kinds chosen by weight, in an order that the seed decides.
func draw(kinds []fault, count int, random *rand.Rand) []fault {
	var weighted []fault
	for _, kind := range kinds {
		weighted = append(weighted, slices.Repeat([]fault{kind}, kind.weight)...)
	}
	drawn := slices.Clone(kinds)
	for len(drawn) < count {
		drawn = append(drawn, pick(random, weighted))
	}
	random.Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
	return drawn[:count]
}

func (s *injector) injectAll(ctx context.Context) error {
	group, injecting := errgroup.WithContext(ctx)
	group.SetLimit(overlap)
	began, before := time.Now(), s.load.changes()
	share := func(faults int) int64 { return before + (s.plan.Changes-before)*int64(faults)/int64(s.plan.Faults) }
	for i, f := range draw(s.plan.kinds(), s.plan.Faults, s.load.random()) {
		s.load.allowed.Store(min(share(i+2*overlap), s.plan.Changes))
		if err := s.awaitChanges(injecting, share(i)); err != nil {
			return errors.Join(group.Wait(), err)
		}
		b := &injection{injector: s, fault: f, ctx: injecting, random: s.load.random()}
		group.Go(b.run)
		if (i+1)%50 == 0 {
			fmt.Printf("%8s %6d faults %9d changes\n", time.Since(began).Round(time.Second), i+1, s.load.changes())
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.awaitChanges(ctx, s.plan.Changes)
}

func (s *injector) awaitChanges(ctx context.Context, count int64) error {
	return until(ctx, "the load goes on", func() (bool, error) { return s.load.changes() >= count, nil })
}

// run tries random nodes and tenants until the fault has been injected.
func (b *injection) run() error {
	err := until(context.WithoutCancel(b.ctx), b.name+" has struck", func() (bool, error) {
		if b.node = pick(b.random, b.cluster.nodes); b.load != nil {
			b.tenant = pick(b.random, b.load.tenants)
		}
		err := b.injectExclusively()
		if errors.Is(err, errMissed) {
			return false, b.ctx.Err()
		}
		return true, err
	})
	b.withLock(func() { b.struck[b.name]++ })
	wakeup.Sleep(b.ctx, 100*time.Millisecond) // Quick faults should not all come at once.
	return err
}

func (b *injection) injectExclusively() error {
	if b.scope == everything {
		b.exclusive.Lock()
		defer b.exclusive.Unlock()
		return b.inject(b)
	}
	b.exclusive.RLock()
	defer b.exclusive.RUnlock()
	if b.scope == oneTenant {
		return b.inject(b)
	}
	b.node.Lock()
	defer b.node.Unlock()
	if b.node.hasExited() {
		return fmt.Errorf("%s ended by itself, with %s", filepath.Base(b.node.dir), b.node.process.ProcessState)
	}
	return b.inject(b)
}
