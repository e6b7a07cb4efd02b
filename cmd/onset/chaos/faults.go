package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/onset-engine/onset/cmd/onset/chaos/wire"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// fault is one kind of failure to inject. When inject returns, it has repaired what it broke.
type fault struct {
	name   string
	weight int
	scope  scope
	inject func(*injection) error
}

func (f fault) timesATakeover() bool {
	return f.scope == everything && (strings.HasPrefix(f.name, "frozen-") || strings.HasPrefix(f.name, "killed-"))
}

// scope says what a fault needs exclusive use of. Faults that need different things can overlap.
type scope int

const (
	oneTenant scope = iota
	oneNode
	everything
)

const skewFault = "clock-skewed"

var faults = []fault{
	{"killed", 70, oneNode, (*injection).kill},
	{"killed-in-transaction", 70, oneNode, (*injection).killAtAMoment},
	{"frozen", 100, oneNode, (*injection).freeze},
	{"frozen-in-transaction", 100, oneNode, (*injection).freezeAtAMoment},
	{"frozen-on-head", 6, everything, overtakenAt(wire.HeadLocked)},
	{"frozen-in-copy", 6, everything, overtakenAt(wire.Copying)},
	{"frozen-on-checkpoint", 4, everything, overtakenAt(wire.CheckpointLocked)},
	{"frozen-in-acknowledgement", 4, everything, overtakenAt(wire.Acknowledging)},
	{"frozen-on-lease", 5, everything, overtakenOnALease(syscall.SIGSTOP)},
	{"killed-on-lease", 3, everything, overtakenOnALease(syscall.SIGKILL)},
	{"database-restarted", 12, everything, databaseGets(syscall.SIGINT)},
	{"database-crashed", 12, everything, databaseGets(syscall.SIGQUIT)},
	{"database-killed", 8, everything, databaseGets(syscall.SIGKILL)},
	{"database-failed-over", 5, everything, (*injection).failOver},
	{"connections-cut", 120, oneNode, (*injection).cut},
	{"cut-in-transaction", 100, oneNode, cutAt(moments...)},
	{"cut-after-commit", 170, oneNode, cutAt(wire.Committed)},
	{"connections-refused", 40, oneNode, (*injection).refuse},
	{"connections-silent", 30, oneNode, (*injection).silence},
	{skewFault, 25, oneNode, (*injection).skew},
	{"receiver-failing", 50, oneTenant, func(b *injection) error { return b.breakReceiver(&b.tenant.mockApp.failing) }},
	{"receiver-hanging", 45, oneTenant, func(b *injection) error { return b.breakReceiver(&b.tenant.mockApp.hanging) }},
	{"rebuild", 8, oneNode, (*injection).rebuild},
	{"rolling-restart", 12, oneTenant, (*injection).rollingRestart},
}

var moments = []wire.Moment{wire.HeadLocked, wire.Copying, wire.Committed, wire.CheckpointLocked, wire.Acknowledging}

// errMissed means that the moment for a fault did not come, so the attempt does not count.
var errMissed = errors.New("the moment did not come")

// injection is one use of a fault, against one node and one tenant.
type injection struct {
	*injector
	fault
	ctx    context.Context
	random *rand.Rand
	node   *node
	tenant *tenant
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

// linger lets the fault last. That is usually under a second, and one time in twenty long enough for the nodes to
// react.
func (b *injection) linger() {
	most := time.Second
	if b.random.IntN(20) == 0 {
		most = 7 * time.Second
	}
	wakeup.Sleep(b.ctx, time.Duration(b.random.Int64N(int64(most))))
}

// at calls act when one of the node's transactions reaches the moment.
func (b *injection) at(moment wire.Moment, act func() wire.Decision) error {
	sprung, disarm := b.node.proxy.At(moment, act)
	select {
	case <-sprung:
	case <-time.After(3 * time.Second):
	}
	disarm()
	select {
	case <-sprung:
		return nil
	default:
		return errMissed
	}
}

func (b *injection) signalAt(moment wire.Moment, signal syscall.Signal) error {
	return b.at(moment, func() wire.Decision {
		b.node.signal(signal)
		return wire.PassOn
	})
}

func (b *injection) kill() error {
	b.node.kill()
	b.linger()
	return b.node.start(b.ctx)
}

func (b *injection) killAtAMoment() error {
	if err := b.signalAt(pick(b.random, moments), syscall.SIGKILL); err != nil {
		return err
	}
	return b.kill()
}

func (b *injection) freeze() error {
	defer b.node.freeze()()
	b.linger()
	return nil
}

func (b *injection) freezeAtAMoment() error {
	if err := b.signalAt(pick(b.random, moments), syscall.SIGSTOP); err != nil {
		return err
	}
	return b.freeze()
}

// databaseGets returns a fault that signals PostgreSQL. SIGINT shuts it down cleanly, and the other signals make
// it recover from its log.
func databaseGets(signal syscall.Signal) func(*injection) error {
	return func(b *injection) error {
		if err := b.cluster.postgres.Signal(signal); err != nil {
			return err
		}
		b.linger()
		return b.cluster.postgres.Revive(b.ctx)
	}
}

func (b *injection) cut() error {
	b.node.proxy.Cut(1 + b.random.IntN(3))
	return nil
}

func cutAt(among ...wire.Moment) func(*injection) error {
	return func(b *injection) error {
		return b.at(pick(b.random, among), func() wire.Decision { return wire.CutIt })
	}
}

func (b *injection) refuse() error {
	defer b.node.proxy.Refuse()()
	b.linger()
	return nil
}

func (b *injection) silence() error {
	defer b.node.proxy.Hold()()
	b.linger()
	return nil
}

var skews = []time.Duration{-26 * time.Hour, 97 * time.Minute}

func (c *cluster) skewedBinary(skew time.Duration) string {
	return filepath.Join(c.dir, fmt.Sprint("onset", skew))
}

// skew restarts the node with a wrong clock, which lasts until the node's next start.
func (b *injection) skew() error {
	skew := pick(b.random, skews)
	b.node.kill()
	b.node.skewed = b.cluster.skewedBinary(skew)
	if err := b.node.start(b.ctx); err != nil {
		return err
	}
	health, err := client{nodes: []*node{b.node}}.do(b.ctx, "GET /healthz", "")
	if err != nil {
		return err
	}
	if date, _ := http.ParseTime(health.header.Get("Date")); (time.Until(date) - skew).Abs() > waitTimeout {
		return fmt.Errorf("a node whose clock should be off by %s says that it is %s", skew, date)
	}
	return nil
}

func (b *injection) breakReceiver(state *atomic.Int32) error {
	state.Add(1)
	defer state.Add(-1)
	b.linger()
	return nil
}

// rollingRestart restarts each node in turn, and gives the last node random roles. The other nodes keep both
// roles, so that one of them can always take over.
func (b *injection) rollingRestart() error {
	for i, n := range b.cluster.nodes {
		n.Lock()
		if i == len(b.cluster.nodes)-1 {
			n.roles = pick(b.random, []string{bothRoles, "api", "engine"})
		}
		err := n.stop(b.ctx)
		if err == nil {
			err = n.start(b.ctx)
		}
		if n.Unlock(); err != nil {
			return err
		}
	}
	return nil
}
