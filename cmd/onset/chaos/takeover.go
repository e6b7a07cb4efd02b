package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/onset/chaos/wire"
)

// others are the nodes but the one that is struck.
func (b *blow) others() []*node {
	return slices.DeleteFunc(slices.Clone(b.cluster.nodes), func(n *node) bool { return n == b.node })
}

// overtakenAt freezes a node at a moment until the others have, in every tenant,
// stored a later write, evaluated it and put it in every view.
func overtakenAt(moment wire.Moment) func(*blow) error {
	return func(b *blow) error {
		if err := b.load.each(b.ctx, (*tenant).catchUp); err != nil { // with what earlier faults left
			return err
		} else if err := b.signalAt(moment, syscall.SIGSTOP); err != nil {
			return err
		}
		defer b.node.freeze()()
		frozen := time.Now()
		var probes errgroup.Group
		for _, t := range b.load.tenants {
			probes.Go(func() error { return client{b.others(), t.key}.probe(b.ctx) })
		}
		err := probes.Wait()
		b.tookOver(b.name, time.Since(frozen))
		return err
	}
}

// probe gives the handlers something new twice, as one whose acknowledgement is
// blocked has still done the first page.
func (c client) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for range 2 {
		if _, err := c.do(ctx, "POST /v1/records/shop/probe", "[]"); err != nil { // whose key is stored
			return err
		} else if err := c.catchUp(ctx); err != nil {
			return err
		}
	}
	return nil
}

// leaseProbe is a workspace of its own, whose receiver never answers a first attempt.
type leaseProbe struct {
	client
	receiver *httptest.Server
	attempts sync.Map // the latest of each run
}

func newLeaseProbe(ctx context.Context, c *cluster) (p *leaseProbe, err error) {
	p = &leaseProbe{}
	p.receiver = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		attempt := gjson.GetBytes(body, "attempt").Int()
		if p.attempts.Store(r.Header.Get("Onset-Run"), attempt); attempt == 1 {
			<-r.Context().Done()
		}
	}))
	if p.client, err = c.newWorkspace(ctx, "probe"); err == nil {
		err = p.publish(ctx, "hang", httpStep(p.receiver.URL, "5m"))
	}
	return p, err
}

func (p *leaseProbe) close() {
	p.receiver.CloseClientConnections()
	p.receiver.Close()
}

func (p *leaseProbe) await(ctx context.Context, run string, attempt int64) error {
	return until(ctx, "the probe's step is delivered", func() (bool, error) {
		latest, _ := p.attempts.LoadOrStore(run, int64(0))
		return latest.(int64) >= attempt, nil
	})
}

// overtakenOnALease signals a node that is delivering a step, and waits until
// another delivers it.
func overtakenOnALease(signal syscall.Signal) func(*blow) error {
	return func(b *blow) error {
		run, err := b.leaseToNode()
		if err != nil {
			return err
		}
		b.node.signal(signal)
		struck := time.Now()
		err = b.probe.await(b.ctx, run, 2)
		if b.tookOver(b.name, time.Since(struck)); err == nil && signal == syscall.SIGKILL {
			return b.kill()
		}
		b.node.signal(syscall.SIGCONT)
		return err
	}
}

// leaseToNode freezes the others for a moment, so that it is known who holds the lease.
func (b *blow) leaseToNode() (run string, _ error) {
	if b.node.roles != bothRoles {
		return "", errMissed
	}
	for _, n := range b.others() {
		defer n.freeze()()
	}
	started, err := client{[]*node{b.node}, b.probe.key}.do(b.ctx, "POST /v1/workflows/hang/run", "{}")
	if run = started.Get("id").Str; err == nil {
		err = b.probe.await(b.ctx, run, 1)
	}
	return run, err
}
