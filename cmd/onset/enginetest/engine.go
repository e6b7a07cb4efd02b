// Package enginetest runs a whole node inside a test, and talks to the node over
// HTTP as a user would. Each test has its own database and its own clock. When a
// test ends, the package checks that every projection matches the log, and that
// the node logged no error.
package enginetest

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/projections"
)

// OwnerKey is the key of every engine's first owner.
const OwnerKey = "the-owners-key"

// Patience is how long a test waits for something that should happen at once.
const Patience = 60 * time.Second

// Clock is the database's clock plus an offset that the test sets. It never stands still.
type Clock struct{ offset atomic.Int64 }

// At implements eventstore.Clock.
func (c *Clock) At(database time.Time) time.Time { return database.Add(time.Duration(c.offset.Load())) }

// Now reads the clock.
func (c *Clock) Now() time.Time { return c.At(time.Now()).UTC() }

// Advance moves the clock forward by d.
func (c *Clock) Advance(d time.Duration) { c.offset.Add(int64(d)) }

// Set moves the clock to a time. The times of events never go back, so a test
// that needs an early time must set it before the first event.
func (c *Clock) Set(t time.Time) { c.offset.Store(int64(time.Until(t))) }

// Engine is a running node, and a client that holds the owner's key.
type Engine struct {
	Client
	Clock  *Clock
	Config engine.Config
	Node   *engine.Engine
	Errors *ErrorLog

	stop    func()
	failing *atomic.Pointer[event.Actor] // whose commits fail
	detects *atomic.Bool                 // whether the node detects incidents
	// bootstrapped is where the first start left the system log. Verify passes over that log if the test has not added to it.
	bootstrapped event.Position
}

// migrated has Onset's tables and no events. Copying it costs less than running the migrations for each test.
var migrated = pgtest.Template{Prepare: func(databaseURL string) error {
	store, err := engine.OpenStore(context.Background(), databaseURL, &Clock{}, slog.Default())
	if err == nil {
		store.Close()
	}
	return err
}}

// New starts a node on a new database. The node may call loopback
// addresses, unless an option says otherwise.
func New(t *testing.T, options ...func(*Engine)) *Engine {
	t.Helper()
	e := start(t, migrated.Database(t), options)
	e.bootstrapped = e.systemHead()
	return e
}

func (e *Engine) systemHead() event.Position {
	progress, err := e.Node.Store.Progress(context.Background(), e.Node.Store.Pool, event.SystemWorkspace)
	require.NoError(e.T, err)
	return progress.Head
}

// NewUnmigrated is New on a database without Onset's schema, so that an option can restore a dump.
func NewUnmigrated(t *testing.T, options ...func(*Engine)) *Engine {
	t.Helper()
	return start(t, pgtest.Database(t), options)
}

func start(t *testing.T, databaseURL string, options []func(*Engine)) *Engine {
	t.Helper()
	e := On(t, databaseURL)
	for _, option := range options {
		option(e)
	}
	e.Start()
	t.Cleanup(func() {
		e.Stop()
		require.Empty(t, e.Errors.Take(), "errors were logged")
	})
	// This cleanup runs first. It is separate, so that the node is stopped even if Verify fails.
	t.Cleanup(func() {
		if e.Node != nil && !t.Failed() {
			e.Verify()
		}
	})
	return e
}

// Invoicing marks the test as parallel, and starts a node on which the trigger
// "sales" starts the workflow "invoice". members are passed to OnSales.
func Invoicing(t *testing.T, members ...string) *Engine {
	t.Helper()
	t.Parallel()
	e := New(t)
	e.Publish("invoice")
	e.OnSales("sales", "invoice", members...)
	return e
}

// On configures a node on a database. The caller starts, verifies and stops the node.
func On(t require.TestingT, databaseURL string) *Engine {
	e := &Engine{Client: Client{T: t, Key: OwnerKey}, Clock: &Clock{}, Errors: &ErrorLog{}}
	e.Config = engine.Config{
		DatabaseURL: databaseURL, SecretKey: "a secret key for tests", OwnerKey: OwnerKey, Version: "test",
		AllowNetwork: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}, Clock: e.Clock, Log: slog.New(e.Errors),
	}
	return e
}

// At is an option that starts the clock at an RFC 3339 time.
func At(first string) func(*Engine) {
	return func(e *Engine) { e.Clock.Set(Time(e.T, first)) }
}

// Time parses an RFC 3339 time.
func Time(t require.TestingT, text string) time.Time {
	parsed, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return parsed
}

// Peer starts another node on the same database and clock.
func (e *Engine) Peer(t *testing.T) *Engine {
	t.Helper()
	peer := &Engine{Client: Client{T: t, Key: e.Key}, Clock: e.Clock, Config: e.Config, Errors: e.Errors}
	peer.Start()
	t.Cleanup(peer.Stop)
	return peer
}

// Start starts the node, for the first time or after Stop.
func (e *Engine) Start() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(e.T, err)
	ctx, cancel := context.WithCancel(context.Background())
	node, err := engine.Open(ctx, e.Config)
	stopped := make(chan error, 1)
	e.stop = func() {
		transport.CloseIdleConnections()
		cancel()
		require.NoError(e.T, <-stopped)
	}
	require.NoError(e.T, err)
	last := &node.Store.Decisions[len(node.Store.Decisions)-1]
	e.failing = new(atomic.Pointer[event.Actor])
	*last = failingProjection{*last, e.failing}
	e.gateDetector(node)
	e.Node, e.URL = node, "http://"+listener.Addr().String()
	go func() { stopped <- node.Run(ctx, listener) }()
}

// Stop shuts the node down gracefully, if it is running.
func (e *Engine) Stop() {
	if e.Node != nil {
		e.Node = nil
		e.stop()
	}
}

// Restart stops the node and starts a new node, which has nothing in memory.
func (e *Engine) Restart() {
	e.Stop()
	e.Start()
}

// WaitIdle waits until no workspace has work that is due at the clock's time.
func (e *Engine) WaitIdle() {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := e.Node.WaitIdle(ctx, e.Node.Store.Views...); err != nil {
		require.Fail(e.T, "the engine does not become idle", "%v; it logged %.4000s", err, strings.Join(e.Errors.Take(), "\n"))
	}
}

// After advances the clock, and waits until the engine is idle.
func (e *Engine) After(d time.Duration) {
	e.Clock.Advance(d)
	e.WaitIdle()
}

// Verify requires that every projection of every workspace equals a rebuild from the log.
func (e *Engine) Verify() {
	ctx, store := context.Background(), e.Node.Store
	_, err := e.Node.CatchUp(ctx, store.Views...)
	require.NoError(e.T, err)
	_, err = store.FlushAbandoned(ctx, -time.Hour)
	require.NoError(e.T, err)
	workspaces, err := store.Workspaces(ctx)
	require.NoError(e.T, err)
	for _, workspace := range workspaces {
		if workspace == event.SystemWorkspace && e.systemHead() == e.bootstrapped {
			continue
		}
		findings, err := projections.Rebuild(ctx, store, projections.Job{Workspace: workspace})
		require.NoError(e.T, err)
		for _, finding := range findings {
			require.Empty(e.T, finding.Difference, finding.Projection)
		}
	}
}

// ErrorLog is a log handler that keeps the errors.
type ErrorLog = engine.ErrorLog
