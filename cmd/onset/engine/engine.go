// Package engine wires Onset's parts together: every projection, reactor, loop
// and kind of task is named here, once.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"

	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/domain/registry"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/subscription"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/background"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/calls"
	"github.com/onset-engine/onset/handlers/clock"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/egress"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/handlers/forms"
	"github.com/onset-engine/onset/handlers/hooks"
	"github.com/onset-engine/onset/handlers/incidents"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/prune"
	"github.com/onset-engine/onset/handlers/runner"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/handlers/scheduler"
	"github.com/onset-engine/onset/handlers/search"
	"github.com/onset-engine/onset/handlers/timers"
	"github.com/onset-engine/onset/handlers/workers"
	"github.com/onset-engine/onset/http/api"
	"github.com/onset-engine/onset/http/web"
	"github.com/onset-engine/onset/projections"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/counters"
	"github.com/onset-engine/onset/projections/idempotency"
	"github.com/onset-engine/onset/projections/incidentlog"
	"github.com/onset-engine/onset/projections/lineage"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/reruns"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/schedules"
	"github.com/onset-engine/onset/projections/sources"
	"github.com/onset-engine/onset/projections/stats"
	"github.com/onset-engine/onset/projections/tasks"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

// OpenStore opens only the event store, for commands that need no server.
func OpenStore(ctx context.Context, url string, clock eventstore.Clock, log *slog.Logger) (*eventstore.Store, error) {
	return eventstore.Open(ctx, eventstore.Config{
		URL: url, Decode: registry.Decode, Clock: clock, Log: log,
		Decisions: []eventstore.Projection{
			configuration.Projection, recordstate.Projection, queue.Projection, waits.Projection, tasks.Projection, idempotency.Projection,
			schedules.Projection, sources.Projection, reruns.Projection, incidentlog.Projection, timerstate.Projection, counters.Projection,
			connectionstate.Projection,
		},
		Views:    []eventstore.Projection{timeline.Projection, runview.Projection, lineage.Projection, stats.Projection},
		Reactors: []string{evaluator.Name},
	})
}

// Config is what a node is made from.
type Config struct {
	DatabaseURL    string
	SecretKey      string
	OwnerKey       string // used on the first start; generated if empty
	AllowNetwork   []netip.Prefix
	Proxy          *egress.Proxy // nil for direct connections
	TrustedProxies []netip.Prefix
	PublicURL      string
	Version        string
	Clock          eventstore.Clock
	Log            *slog.Logger
	Roles          Roles
	Outlet         runner.Outlet // if set, it takes what steps send, and the node opens no connection of its own
	SignIn         auth.Options
	Observing
}

// Engine is one node.
type Engine struct {
	Store   *eventstore.Store
	Service *handlers.Services
	Loops   []poller.Loop
	// OwnerKey is set only on the first start.
	OwnerKey string

	roles     Roles
	reactors  []eventstore.Reactor
	runner    *runner.Runner
	publicURL string
	api       *api.Server
	watch     func(context.Context)
}

// Open prepares a node. It first rebuilds the decision tables that are missing or outdated, because no command can be
// correct without them.
func Open(ctx context.Context, c Config) (*Engine, error) {
	store, err := OpenStore(ctx, c.DatabaseURL, c.Clock, c.Log)
	if err != nil {
		return nil, err
	}
	e := &Engine{Store: store, roles: c.Roles}
	if err := e.assemble(ctx, c); err != nil {
		store.Close()
		return nil, err
	}
	return e, nil
}

func (e *Engine) assemble(ctx context.Context, c Config) error {
	vault, err := vault.Unlock(ctx, e.Store, c.SecretKey)
	if err != nil {
		return err
	}
	if err := projections.Upgrade(ctx, e.Store, eventstore.KindDecision); err != nil {
		return err
	}
	catalogs, dialer := configuration.NewCache(), c.dialer()
	hub := apps.New(apps.Config{Store: e.Store, Vault: vault, Dialer: dialer, PublicURL: c.PublicURL, Providers: c.providers(e.Store)})
	node := call.NewNode(e.Store, vault, catalogs, runner.NewClient(dialer), hub)
	e.Service = &handlers.Services{
		Node: node, Auth: auth.New(node, c.SignIn), Forms: forms.New(node), Hooks: hooks.New(node),
		Runs: runs.New(e.Store), Search: search.New(), Workers: workers.New(e.Store), Rebuilder: &admin.Rebuilder{},
		Connections: connections.New(node, dialer, connectionKinds()),
	}
	e.api = api.New(e.Service, c.Log, c.Version, c.PublicURL, c.TrustedProxies)
	e.api.Mount(web.Routes(e.Service, c.Log, c.PublicURL))
	if c.Roles.NoAPI {
		e.api.OnlyProbes()
	}
	if !c.Roles.NoEngine {
		e.assembleEngine(dialer, vault, catalogs, hub, c.PublicURL)
		if c.Outlet != nil {
			e.runner.DeliverTo(c.Outlet)
		} else { // A throwaway engine needs no upkeep, and reads no source.
			e.Loops = append(e.Loops, e.Service.Connections.Loop())
			e.Loops = append(e.Loops, background.Merges(e.Store), prune.New(e.Store, catalogs), clock.Watch(e.Store), incidents.Detect(e.Store, catalogs))
		}
	}
	if e.watch, err = e.observe(c); err != nil {
		return err
	}
	e.OwnerKey, err = admin.Bootstrap(ctx, e.Service.Node, c.OwnerKey)
	return err
}

func (e *Engine) assembleEngine(dialer *egress.Dialer, vault *vault.Vault, catalogs *configuration.Cache, hub *apps.Hub, publicURL string) {
	kinds := []background.Kind{scheduler.Backfill, timers.Arm, timers.Reschedule, clock.Retime, search.Indexing, calls.Replay, incidents.Alerts(e.Service.Node.Outward, publicURL)}
	e.reactors = []eventstore.Reactor{evaluator.New(e.Store, vault)}
	e.runner, e.publicURL = runner.New(e.Store, vault, catalogs, dialer), publicURL
	e.Loops = []poller.Loop{
		e.runner,
		timers.New(e.Store),
		evaluator.Timers(e.Store),
		scheduler.New(e.Store, vault),
		background.Tasks(e.Store, vault, catalogs, append(kinds, background.Kinds...)...),
		background.Chores(e.Store, catalogs),
		hub,
	}
}

// Run serves until ctx ends, lets the work under way finish, and closes the node.
func (e *Engine) Run(ctx context.Context, listener net.Listener) error {
	defer e.Store.Close()
	// The handlers outlive the API, so that the last requests can still read their writes.
	handlersCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer stop()
		return e.api.Serve(ctx, listener)
	})
	subscriptions := subscription.NewNode(e.Store)
	background := []func(context.Context){func(context.Context) { subscriptions.RunPeers(handlersCtx, !e.roles.NoEngine) }, e.watch}
	if !e.roles.NoEngine {
		e.runner.PublishAt(cmp.Or(e.publicURL, localURL(listener)))
		group.Go(func() error { return subscriptions.RunHandlers(handlersCtx, e.reactors...) })
		background = append(background, e.upgradeViews)
	}
	if !e.roles.NoAPI {
		background = append(background, e.Service.Auth.SSO.Warn)
	}
	for _, loop := range e.Loops {
		background = append(background, loop.Run)
	}
	for _, run := range background {
		group.Go(func() error {
			panics.Restart(ctx, e.Store.Log, "a background loop", run)
			return nil
		})
	}
	return group.Wait()
}

// localURL returns the URL by which this machine reaches a listener.
func localURL(listener net.Listener) string {
	if at, err := netip.ParseAddrPort(listener.Addr().String()); err == nil && at.Addr().IsUnspecified() {
		return fmt.Sprint("http://localhost:", at.Port())
	}
	return "http://" + listener.Addr().String()
}

// upgradeViews rebuilds outdated views while the node serves.
func (e *Engine) upgradeViews(ctx context.Context) {
	for {
		err := projections.Upgrade(ctx, e.Store, eventstore.KindView)
		if err == nil || ctx.Err() != nil {
			return
		} else if !postgres.IsOutage(err) {
			e.Store.Log.Error("an outdated view could not be rebuilt, and will be tried again", "error", err)
		}
		wakeup.Sleep(ctx, 10*poller.Poll)
	}
}
