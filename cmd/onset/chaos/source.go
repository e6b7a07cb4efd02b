package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

type sourceCommand struct {
	Faults int    `default:"200" help:"How many to strike."`
	Rate   int    `default:"100" help:"pgbench's transactions a second."`
	Seed   uint64 `default:"1" help:"Decides the faults and their order."`
}

func (c sourceCommand) Validate() error {
	if c.Faults < 1 || c.Rate < 1 {
		return errors.New("--faults and --rate are at least 1")
	}
	return nil
}

func (c sourceCommand) Run(ctx context.Context, o *options) (err error) {
	began := time.Now()
	cluster, err := startCluster(ctx, o.Onset, 2, true)
	if err != nil {
		return err
	}
	defer func() { cluster.close(err != nil && ctx.Err() == nil) }()
	f, err := follow(ctx, cluster)
	if err != nil {
		return err
	}
	defer f.bank.stop()
	if err := f.underFaults(ctx, c, f.faults()); err != nil {
		return err
	}
	v, err := f.check(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(f.struck)) {
		fmt.Printf("%-24s %d\n", name, f.struck[name])
	}
	fmt.Printf("\nSeed %d, %s: %d faults, %d changes, %d runs\n\n", c.Seed, time.Since(began).Round(time.Second), c.Faults, v.totals[checker.ChangesStored], v.totals[checker.RunsOpened])
	if fmt.Print(v.Without(checker.LeasesExclusive, checker.NeverEarly, checker.LimitsKept, checker.ErasedGone, checker.BlocksMerged)); v.Count() > 0 {
		return errors.New("a promise was broken")
	}
	return nil
}

// follower is a cluster whose connection shop follows a bank.
type follower struct {
	*injector
	client
	bank *bank
	// striking is held by a fault of the source.
	striking sync.Mutex
	// runs has the input of each run that has been claimed.
	runs map[string]string
}

// changeInput is what the journal says of a change. A teller's rule also checks that it sees the end of its own transaction, and
// nothing later.
const changeInput = `activity.ref.type + ' ' + activity.change + ' ' + activity.ref.id + ' ' + string(record.version) +
(activity.ref.type == 'teller' && lookup('shop/branch', record.branch).version != record.version ? ', seen with another branch' : '')`

// follow starts a bank, and returns once its snapshot is stored.
func follow(ctx context.Context, c *cluster) (_ *follower, err error) {
	f := &follower{injector: &injector{cluster: c, struck: map[string]int{}}, client: client{c.nodes, ownerKey}, runs: map[string]string{}}
	if f.bank, err = startBank(ctx, c.dir); err != nil {
		return nil, err
	} else if err := f.declare(ctx); err != nil {
		f.bank.stop()
		return nil, err
	}
	return f, nil
}

func (f *follower) declare(ctx context.Context) error {
	err, tables := f.publish(ctx, "work", workerStep), []string{}
	for _, table := range bankTables {
		tables = append(tables, `{"table":"`+table+`"}`)
		err = errors.Join(err, f.watch(ctx, table, "work", `"on":["created","updated","deleted"]`, fmt.Sprintf(`"input":{"mode":"once","expression":%q}`, changeInput)))
	}
	_, secretErr := f.do(ctx, "PUT /v1/secrets/bank", `{"value":"`+f.bank.proxy.URL+`"}`)
	_, connectionErr := f.do(ctx, "PUT /v1/connections/shop", `{"kind":"postgres","url":"{{ secret('bank') }}","tables":`+list(tables)+`}`)
	if err := errors.Join(err, secretErr, connectionErr); err != nil {
		return err
	}
	return until(ctx, "the connection streams", func() (bool, error) {
		shown, err := f.do(ctx, "GET /v1/connections/shop", "")
		return shown.Get("status").Str == "streaming", err
	})
}

// faults returns the suite's faults that need none of its own load, and those of the source.
func (f *follower) faults() []fault {
	kinds := slices.DeleteFunc(slices.Clone(faults), func(kind fault) bool {
		return kind.name == skewFault || kind.name == "rebuild" || kind.timesATakeover() || strings.HasPrefix(kind.name, "receiver-")
	})
	ofSource := func(name string, weight int, inject func(*injection) error) {
		kinds = append(kinds, fault{name, weight, oneTenant, func(b *injection) error {
			f.striking.Lock()
			defer f.striking.Unlock()
			return inject(b)
		}})
	}
	ofSource("source-restarted", 80, f.sourceGets(syscall.SIGINT))
	ofSource("source-crashed", 100, f.sourceGets(syscall.SIGQUIT))
	ofSource("source-killed", 100, f.sourceGets(syscall.SIGKILL))
	ofSource("source-cut", 120, func(b *injection) error { f.bank.proxy.Cut(1 + b.random.IntN(2)); return nil })
	ofSource("source-refusing", 80, func(b *injection) error { defer f.bank.proxy.Refuse()(); b.linger(); return nil })
	ofSource("source-silent", 80, func(b *injection) error { defer f.bank.proxy.Hold()(); b.linger(); return nil })
	ofSource("source-ends-sessions", 80, func(b *injection) error {
		return f.bank.exec(b.ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'onset'`)
	})
	ofSource("paused", 60, f.pause)
	return kinds
}

func (f *follower) sourceGets(signal syscall.Signal) func(*injection) error {
	return func(b *injection) error {
		return databaseGets(signal)(&injection{injector: &injector{cluster: &f.bank.cluster}, ctx: b.ctx, random: b.random})
	}
}

func (f *follower) pause(b *injection) error {
	_, err := f.do(b.ctx, "POST /v1/connections/shop/pause", "")
	if b.linger(); err == nil {
		_, err = f.do(b.ctx, "POST /v1/connections/shop/resume", "")
	}
	return err
}

// underFaults strikes while pgbench and a worker run, and returns once every change has been worked off.
func (f *follower) underFaults(ctx context.Context, plan sourceCommand, kinds []fault) error {
	group, running := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(running)
	group.Go(func() error { return f.bank.work(running, plan.Rate) })
	group.Go(func() (err error) {
		for err == nil && running.Err() == nil {
			_, err = f.work(ctx)
		}
		return err
	})
	group.Go(func() error {
		defer stop()
		return f.strike(running, plan, kinds)
	})
	if err := group.Wait(); err != nil {
		return err
	} else if err := errors.Join(f.bank.awaitQuiet(ctx), f.bank.awaitReader(ctx)); err != nil {
		return err
	}
	return f.finishRuns(ctx)
}

// strike injects a few faults at a time. The reader must catch up in between, so that each few meet it at work.
func (f *follower) strike(ctx context.Context, plan sourceCommand, kinds []fault) error {
	random, began, struck := rand.New(rand.NewPCG(plan.Seed, 0)), time.Now(), 0
	for few := range slices.Chunk(draw(kinds, plan.Faults, random), overlap) {
		if err := f.bank.awaitReader(ctx); err != nil {
			return err
		}
		var group errgroup.Group
		for _, kind := range few {
			group.Go((&injection{injector: f.injector, fault: kind, ctx: ctx, random: rand.New(rand.NewPCG(random.Uint64(), 0))}).run)
		}
		if err := group.Wait(); err != nil {
			return err
		} else if struck += len(few); struck%(10*overlap) == 0 {
			fmt.Printf("%8s %6d faults\n", time.Since(began).Round(time.Second), struck)
		}
	}
	return nil
}
