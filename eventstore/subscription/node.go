// Package subscription feeds pages of the log to views and reactors, through a Watermill router and
// watermill-sql subscribers, and wakes the handlers of other nodes.
package subscription

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wmsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// subscribers is how many subscribers a handler has, and how many of them may serve slow workspaces at once.
type subscribers struct{ all, slow int }

var (
	// The smallest pool, postgres.pooledPoolSize, must have more connections than a reactor has subscribers.
	reactorSubscribers = subscribers{all: 6, slow: 4}
	viewSubscribers    = subscribers{all: 3, slow: 2}
)

// pageHandler is a view or a reactor, as the router sees it.
type pageHandler struct {
	name        string
	version     int
	subscribers subscribers
	urgent      func(event.Data) bool // nil for a view
	handle      func(context.Context, eventstore.Page) (event.Position, error)
}

// Node runs the subscriptions of one process, and exchanges notices with the other processes.
type Node struct {
	*eventstore.Store
	peers atomic.Pointer[peers]

	schedulersMu sync.Mutex
	schedulers   []*workspaceScheduler
}

// NewNode makes a node, which from now on hurries its handlers when a reader waits for them.
func NewNode(store *eventstore.Store) *Node {
	n := &Node{Store: store}
	store.HurryWith(n)
	return n
}

// Hurry implements eventstore.Hurrier. A node without handlers asks another node.
func (n *Node) Hurry(workspace event.WorkspaceID, behind []eventstore.Checkpoint) {
	for _, r := range n.currentSchedulers() {
		if slices.ContainsFunc(behind, func(c eventstore.Checkpoint) bool { return c.Name == r.name && c.Error == nil }) {
			r.wake(workspace, 0)
		}
	}
	if p := n.peers.Load(); p != nil && !p.handling {
		p.tell(workspace, allAtOnce)
	}
}

// RunHandlers feeds the views and the reactors until ctx ends.
func (n *Node) RunHandlers(ctx context.Context, reactors ...eventstore.Reactor) error {
	// The subscribers have their own pool, because a subscriber holds a connection while its handler uses others. A
	// subscriber's commits are only hints, so they need not be durable.
	pool, err := n.OpenAsyncPool(ctx)
	if err != nil {
		return err
	}
	defer pool.Close()
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	logger := watermill.NewSlogLoggerWithLevelMapping(n.Log, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug, slog.LevelError: slog.LevelDebug})
	router, err := message.NewRouter(message.RouterConfig{}, logger)
	if err != nil {
		return err
	}
	var polls sync.WaitGroup
	defer polls.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, h := range n.pageHandlers(reactors) {
		r := n.addScheduler(h)
		polls.Go(func() {
			panics.Restart(ctx, n.Log, "polling for "+h.name, func(ctx context.Context) { r.poll(ctx, pool, &n.Polls) })
		})
		for i := range h.subscribers.all {
			a := &adapter{workspaceScheduler: r, node: n, stop: ctx.Done(), workspace: noWorkspace}
			subscriber, err := wmsql.NewSubscriber(lazyDB{db, a, logger}, wmsql.SubscriberConfig{ConsumerGroup: h.name, SchemaAdapter: a, OffsetsAdapter: a, BackoffManager: a}, logger)
			if err != nil {
				return err
			}
			router.AddConsumerHandler(fmt.Sprintf("%s/%d", h.name, i), "log", subscriber, a.consume).AddMiddleware(a.alwaysAck)
		}
	}
	return router.Run(ctx)
}

func (n *Node) pageHandlers(reactors []eventstore.Reactor) (handlers []pageHandler) {
	for _, r := range reactors {
		handlers = append(handlers, pageHandler{r.Name(), eventstore.ReactorVersion, reactorSubscribers, r.Urgent, r.React})
	}
	for _, view := range n.Views {
		handlers = append(handlers, pageHandler{view.Name(), view.Version(), viewSubscribers, nil, func(ctx context.Context, page eventstore.Page) (event.Position, error) {
			return n.FoldPage(ctx, view, page)
		}})
	}
	return handlers
}

func (n *Node) addScheduler(h pageHandler) *workspaceScheduler {
	r := newWorkspaceScheduler(h)
	n.OnCommit(func(workspace event.WorkspaceID, events []event.Event, local bool) {
		r.wake(workspace, h.delay(events, local))
	})
	n.schedulersMu.Lock()
	defer n.schedulersMu.Unlock()
	n.schedulers = append(n.schedulers, r)
	return r
}

func (n *Node) currentSchedulers() []*workspaceScheduler {
	n.schedulersMu.Lock()
	defer n.schedulersMu.Unlock()
	return n.schedulers
}

// poll finds the pages that nobody announced, and the failed pages that are due for a retry.
func (r *workspaceScheduler) poll(ctx context.Context, db postgres.Querier, turns *wakeup.Turns) {
	for ; ctx.Err() == nil; wakeup.Sleep(ctx, slowPoll) {
		var behind []event.WorkspaceID
		turns.Take(func() {
			rows, _ := db.Query(ctx, selectBehind, r.name, r.version, eventstore.Format)
			behind, _ = pgx.CollectRows(rows, pgx.RowTo[event.WorkspaceID]) // the watchdog reports an outage
		})
		for _, workspace := range behind {
			r.wakeIfIdle(workspace)
		}
	}
}

// delay returns how long the handler waits after a commit. The node that appended gets a head start, so that two
// nodes seldom race for a page.
func (h pageHandler) delay(events []event.Event, local bool) time.Duration {
	switch {
	case !local:
		return slowPoll
	case h.urgent != nil && (events == nil || slices.ContainsFunc(events, func(e event.Event) bool { return h.urgent(e.Data) })):
		return 0
	}
	return linger
}

func (a *adapter) consume(msg *message.Message) error {
	m, err := decodePageMessage(msg)
	if err != nil {
		return err
	}
	var reached event.Position
	page := eventstore.Page{Head: eventstore.Head{Workspace: m.Workspace, Position: m.Head, Epoch: m.Epoch}, After: m.After, Part: m.Part}
	err = a.node.ReadPage(msg.Context(), page, func(page eventstore.Page) (err error) {
		reached, err = a.handle(msg.Context(), page)
		return err
	})
	if errors.Is(err, eventstore.ErrOutdated) {
		reached, err = 0, nil
	}
	if err == nil && reached < m.Head {
		a.wake(m.Workspace, 0)
	}
	if a.urgent != nil {
		msg.Metadata.Set(reachedKey, strconv.FormatInt(reached, 10))
	}
	return err
}

// alwaysAck turns a failure into metadata for the acknowledgement. A nack would resend the page inside the same
// transaction, and keep the subscriber from serving other workspaces.
func (a *adapter) alwaysAck(next message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) ([]*message.Message, error) {
		err := panics.Catch(func() error {
			_, err := next(msg)
			return err
		})
		if err != nil && msg.Context().Err() == nil {
			a.node.Log.Log(msg.Context(), levelOf(err), "a handler failed, and will try the page again", "handler", a.name, "page", string(msg.Payload), "error", err)
			msg.Metadata.Set(errorKey, err.Error())
		} else if err != nil {
			msg.Metadata.Set(errorKey, "the page took too long")
		}
		return nil, nil
	}
}

// levelOf returns the log level of a failure: a warning for an outage, and an error for a defect.
func levelOf(err error) slog.Level {
	if postgres.IsOutage(err) {
		return slog.LevelWarn
	}
	return slog.LevelError
}
