package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

type upgradeCommand struct {
	formFlags
	From   string `default:"24e819c" help:"The older Onset, as the path of a binary or as a commit to build."`
	Before int64  `default:"100000" help:"How many records to write before the upgrade, at least."`
}

func (c upgradeCommand) Validate() error { return c.plan().Validate() }

func (c upgradeCommand) Run(ctx context.Context, o *options) (err error) {
	began := time.Now()
	older, err := olderBinary(ctx, c.From, filepath.Dir(o.Onset))
	if err != nil {
		return err
	}
	cluster, err := startCluster(ctx, older, 3, true)
	if err != nil {
		return err
	}
	defer func() { cluster.close(err != nil && ctx.Err() == nil) }()
	l, err := newBasicLoad(ctx, cluster, 3, c.Seed)
	if err != nil {
		return err
	}
	defer l.close()
	pending, err := l.leaveWorkPending(ctx, c.Before)
	if err != nil {
		return err
	} else if err := cluster.upgrade(ctx, o.Onset); err != nil {
		return err
	}
	for _, p := range pending {
		if err := p.resume(ctx); err != nil {
			return err
		}
	}
	plan := c.plan()
	plan.Changes += l.changes()
	s, err := plan.strike(ctx, cluster, l)
	if err != nil {
		return err
	}
	return s.report(ctx, began)
}

// olderBinary returns from if that is a file. Otherwise it builds that commit into dir, unless it has done so before.
func olderBinary(ctx context.Context, from, dir string) (string, error) {
	binary := filepath.Join(dir, "onset-"+filepath.Base(from))
	for _, path := range []string{from, binary} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return filepath.Abs(path)
		}
	}
	source, err := os.MkdirTemp("", "onset-source-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)
	fmt.Println("Building", binary)
	archive := filepath.Join(source, "source.tar")
	for _, command := range [][]string{
		{"git", "archive", "--output", archive, "--end-of-options", from},
		{"tar", "-xf", archive, "-C", source},
		{"go", "-C", source, "build", "-buildvcs=false", "-o", binary, "./cmd/onset"},
	} {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("build the commit %s: %w: %s; pass the path of its binary with --from", from, err, output)
		}
	}
	return binary, nil
}

// upgrade ends the nodes, one of them by a kill, and then starts them all at once with another binary.
func (c *cluster) upgrade(ctx context.Context, binary string) error {
	c.binary = binary
	c.nodes[0].kill()
	var stopping, starting errgroup.Group
	for _, n := range c.nodes[1:] {
		stopping.Go(func() error { return n.stop(ctx) })
	}
	if err := stopping.Wait(); err != nil {
		return err
	}
	began := time.Now()
	for _, n := range c.nodes {
		n.binary = binary
		starting.Go(func() error { return n.start(ctx) })
	}
	err := starting.Wait()
	fmt.Printf("The upgrade took %.1f s.\n", time.Since(began).Seconds())
	return err
}

// pendingWork is what a tenant's clients have begun before the upgrade, and must finish after it.
type pendingWork struct {
	writer
	claimed []gjson.Result // the items whose leases outlast the upgrade
	clients []change       // the records for which activities wait
}

// leaveWorkPending runs the load up to some changes, and stops it without waiting for its work.
func (l *load) leaveWorkPending(ctx context.Context, changes int64) (pending []*pendingWork, _ error) {
	l.allowed.Store(changes)
	if err := l.run(ctx, func(ctx context.Context) error {
		for l.changes() < changes && ctx.Err() == nil {
			wakeup.Sleep(ctx, 20*time.Millisecond)
		}
		return ctx.Err()
	}); err != nil {
		return nil, err
	}
	for _, t := range l.tenants {
		p := &pendingWork{writer: writer{t, l.random()}}
		if err := p.begin(ctx); err != nil {
			return nil, err
		}
		pending = append(pending, p)
	}
	return pending, l.each(ctx, func(t *tenant, ctx context.Context) error { return writer{t, l.random()}.leaveBacklog(ctx) })
}

// begin leaves runs queued, leased to a worker and leased to a node, and activities waiting for their clients.
func (p *pendingWork) begin(ctx context.Context) error {
	p.mockApp.hanging.Add(1)
	payments, clients := p.withClients(200)
	p.clients = clients
	if err := errors.Join(p.store(ctx, "payment", payments...), p.store(ctx, "alert", p.some(50, p.alert)...), p.store(ctx, checker.Serialized, p.bursts(50)...),
		p.store(ctx, "order", p.some(200, p.order)...), p.store(ctx, "order", p.order(), p.order()), p.catchUp(ctx)); err != nil {
		return err
	}
	w := worker{tenant: p.tenant}
	_, err := w.claim(ctx, `{"queue":"work","max":1,"lease":"5s"}`) // This worker never comes back.
	if err == nil {
		p.claimed, err = w.claim(ctx, `{"queue":"work","max":100,"lease":"1h"}`)
	}
	if err == nil && len(p.claimed) == 0 {
		err = errors.New("no run is left to hold a lease on")
	}
	fmt.Printf("%s is left with %d long leases and %d waiting activities.\n", p.name, len(p.claimed), len(payments))
	return err
}

// leaveBacklog makes the last writes, whose windows and tasks have no time to end.
func (w writer) leaveBacklog(ctx context.Context) error {
	return errors.Join(w.store(ctx, checker.Throttled, w.bursts(100)...), w.store(ctx, checker.Debounced, w.bursts(100)...), w.erase(ctx),
		w.store(ctx, "sale", w.some(largestBatch, w.sale)...))
}

// resume finishes the pending work, and adds the features that the older Onset lacked.
func (p *pendingWork) resume(ctx context.Context) error {
	p.mockApp.hanging.Add(-1)
	if err := (worker{tenant: p.tenant}).complete(ctx, p.claimed); err != nil {
		return err
	}
	p.observed.WithLock(func() {
		for _, item := range p.claimed {
			if lease := checker.PositionOf(item.Get("lease").Str); !p.observed.Accepted[lease] {
				p.observed.Add(checker.LeasesExclusive, "lease %d did not outlast the upgrade", lease)
			}
		}
	})
	return errors.Join(p.store(ctx, "client", p.clients...), p.addLaterFeatures(ctx))
}
