// Package runner carries out the steps that need no worker: it delivers
// requests and events, evaluates conditions, writes records, starts bulk runs
// and ends the holds of flow control.
package runner

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/broker"
	"github.com/onset-engine/onset/handlers/egress"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
)

// drainTime is how long deliveries in flight may continue after the runner is told to stop.
const drainTime = 10 * time.Second

// Runner serves the engine's queue and the hosts' queues of every workspace.
type Runner struct {
	store      *eventstore.Store
	vault      *vault.Vault
	catalogs   *configuration.Cache
	baseURL    string
	client     *http.Client
	brokers    *broker.Pool
	cursors    *runops.ScanCursors
	queues     poller.Poller[runops.QueueKey]
	discovered sync.Map // for each workspace, the position up to which discoverQueues has read

	hosts    *hostQueues
	breakers breakers
	working  sync.WaitGroup // the senders and the completers
	stopping chan struct{}
	abort    context.CancelFunc
	outlet   Outlet
}

// New makes a runner that opens all its connections with dialer.
func New(store *eventstore.Store, vault *vault.Vault, catalogs *configuration.Cache, dialer *egress.Dialer) *Runner {
	r := &Runner{
		store: store, vault: vault, catalogs: catalogs, client: NewClient(dialer), brokers: broker.NewPool(dialer, egress.IdleTime, store.Log),
		cursors: runops.NewScanCursors(), stopping: make(chan struct{}),
	}
	r.queues.Name, r.queues.Store, r.queues.Find, r.queues.Step = "runner", store, r.find, r.step
	calls, abort := context.WithCancel(context.Background())
	r.hosts, r.abort, r.outlet = newHostQueues(calls), abort, network{r.client, r.brokers}
	store.OnCommit(func(workspace event.WorkspaceID, events []event.Event, local bool) {
		if local {
			r.hurryProbes(workspace, events)
			r.wake(workspace, events)
			r.hosts.revalidate(workspace, events)
		} else {
			r.queues.WakeIn(runops.QueueKey{Workspace: workspace, Queue: unknownQueues}, 0)
		}
	})
	return r
}

// wake starts work on the runner's queues into which the events put runs.
func (r *Runner) wake(workspace event.WorkspaceID, events []event.Event) {
	for queueName := range runops.FilledQueues(events) {
		if queueName == workflow.EngineQueue || queueName.IsHost() {
			r.queues.WakeIn(runops.QueueKey{Workspace: workspace, Queue: queueName}, 0)
		}
	}
}

// Run works until ctx ends. A delivery that is cut off is repeated when its
// lease runs out.
func (r *Runner) Run(ctx context.Context) {
	r.queues.Run(ctx)
	defer time.AfterFunc(drainTime, r.abort).Stop()
	close(r.stopping)
	r.working.Wait()
	r.client.CloseIdleConnections()
	r.brokers.Close()
}

// Check starts the work that is due, and reports whether any work is due or in progress.
func (r *Runner) Check(ctx context.Context) (bool, error) {
	if flushed, err := r.store.FlushAbandoned(ctx, -time.Second); flushed || err != nil {
		return true, err
	}
	busy, err := r.queues.Check(ctx)
	return busy || r.hosts.busy(), err
}

// Next returns the earliest time at which a run is due.
func (r *Runner) Next(ctx context.Context) (time.Time, error) { return r.queues.Next(ctx) }

func (r *Runner) find(ctx context.Context) (due []poller.Due[runops.QueueKey], _ error) {
	if _, err := r.store.FlushAbandoned(ctx, poller.Poll); err != nil {
		return nil, err
	}
	queues, err := queue.EngineQueues(ctx, r.store.Pool)
	if err != nil || len(queues) == 0 && !r.breakers.inUse.Load() {
		return nil, err
	}
	now, err := r.store.Now(ctx)
	if err != nil {
		return nil, err
	}
	for _, pending := range queues {
		key := runops.QueueKey{Workspace: pending.Workspace, Queue: pending.Queue}
		if pending.Queue.IsDeferred() {
			pending.Due = r.nextProbe(key, pending.Due, now)
		}
		due = append(due, poller.Due[runops.QueueKey]{Key: key, At: pending.Due})
	}
	r.breakers.forget(now)
	return due, nil
}

func (r *Runner) step(ctx context.Context, key runops.QueueKey) (time.Duration, error) {
	switch {
	case key.Queue == unknownQueues:
		return poller.Idle, r.discoverQueues(ctx, key.Workspace)
	case key.Queue.IsDeferred():
		return r.probe(ctx, key)
	case key.Queue.IsHost():
		return r.dispatch(key)
	}
	return r.advance(ctx, key)
}

// untilNext returns how soon the queue has a run due.
func (r *Runner) untilNext(s *eventstore.Session, key runops.QueueKey) time.Duration {
	if wait, filled := r.cursors.Until(s, key); filled {
		return wait
	}
	return poller.Idle
}

func (r *Runner) lookups(workspace event.WorkspaceID, w record.Snapshot, types record.DeclaredTypes) *record.Lookups {
	return &record.Lookups{Snapshot: w, Hasher: r.vault.Hasher(workspace), Types: types}
}

// secrets reads the secrets that the runs' current steps name. It leaves out any secret that no longer exists.
func (r *Runner) secrets(s *eventstore.Session, runs []runops.LoadedRun) map[string]string {
	values, asked := map[string]string{}, map[string]bool{}
	for i := range runs {
		for _, name := range runs[i].Step().Uses.Secrets {
			if asked[name] {
				continue
			}
			asked[name] = true
			if value, found := r.vault.Get(s, vault.NamedSecret, name); found {
				values[name] = value
			}
		}
	}
	return values
}

// PublishAt sets the address at which people reach Onset, for the links of approvals. Call it before Run.
func (r *Runner) PublishAt(baseURL string) { r.baseURL = strings.TrimRight(baseURL, "/") }

// scope returns what a run's step sees.
func (r *Runner) scope(loaded *runops.LoadedRun, now time.Time, lookups *record.Lookups, secrets map[string]string) *rules.Scope {
	scope := loaded.Scope(now, lookups)
	if scope.Secrets = secrets; loaded.Step().Uses.Links != nil {
		scope.ApprovalLink = func(step string) (base, token string) {
			return r.baseURL + run.ApprovalPath, run.ApprovalLink{Run: loaded.Run, Step: step}.Token(r.vault.Hasher(event.SystemWorkspace))
		}
	}
	return scope
}
