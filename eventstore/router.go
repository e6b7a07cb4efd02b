package eventstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wmsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/onset-engine/onset/domain"
)

// How many subscribers share out the workspaces of one handler.
const (
	reactorSlices = 4
	viewSlices    = 2
)

// pageHandler is a view or a reactor, as the router sees it.
type pageHandler struct {
	name    string
	version int
	slices  int32
	urgent  func(domain.Fact) bool // nil for a view
	handle  func(context.Context, Page) (domain.Position, error)
}

// RunHandlers feeds the views and the reactors until ctx ends.
func (s *Store) RunHandlers(ctx context.Context, reactors ...Reactor) error {
	// A subscriber holds a connection while its handler uses others, so they
	// have their own pool. What it commits is only ever a hint.
	pool, err := openPool(ctx, s.URL, 32, map[string]string{"synchronous_commit": "off"})
	if err != nil {
		return err
	}
	defer pool.Close()
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	logger := watermill.NewSlogLoggerWithLevelMapping(s.Log, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug, slog.LevelError: slog.LevelDebug})
	router, err := message.NewRouter(message.RouterConfig{}, logger)
	if err != nil {
		return err
	}
	for _, h := range s.pageHandlers(reactors) {
		for slice := range h.slices {
			f := s.newFeed(ctx, h, slice)
			subscriber, err := wmsql.NewSubscriber(db, wmsql.SubscriberConfig{ConsumerGroup: h.name, SchemaAdapter: f, OffsetsAdapter: f, BackoffManager: f}, logger)
			if err != nil {
				return err
			}
			router.AddConsumerHandler(fmt.Sprintf("%s/%d", h.name, slice), "log", subscriber, f.consume(h)).AddMiddleware(f.alwaysAck, middleware.Recoverer)
		}
	}
	return router.Run(ctx)
}

func (s *Store) pageHandlers(reactors []Reactor) (handlers []pageHandler) {
	for _, r := range reactors {
		handlers = append(handlers, pageHandler{r.Name(), reactorVersion, reactorSlices, r.Urgent, r.React})
	}
	for _, view := range s.Views {
		handlers = append(handlers, pageHandler{view.Name(), view.Version(), viewSlices, nil, func(ctx context.Context, page Page) (domain.Position, error) {
			return s.project(ctx, view, page)
		}})
	}
	return handlers
}

func (s *Store) newFeed(ctx context.Context, h pageHandler, slice int32) *feed {
	f := &feed{
		store: s, name: h.name, version: h.version, slice: slice, slices: h.slices, stop: ctx.Done(),
		bell: NewBell(), agenda: map[domain.WorkspaceID]time.Time{}, turn: everyWorkspace,
	}
	s.Watch(func(workspace domain.WorkspaceID, events []domain.Event, local bool) {
		if workspace%f.slices == f.slice {
			f.wake(workspace, h.delay(events, local))
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feeds = append(s.feeds, f)
	return f
}

// delay gives the node that appended a head start, so that two seldom race for a page.
func (h pageHandler) delay(events []domain.Event, local bool) time.Duration {
	switch {
	case !local:
		return slowPoll
	case h.urgent != nil && (events == nil || slices.ContainsFunc(events, func(e domain.Event) bool { return h.urgent(e.Fact) })):
		return 0
	}
	return linger
}

func (f *feed) consume(h pageHandler) message.NoPublishHandlerFunc {
	return func(msg *message.Message) error {
		n, err := noticeOf(msg)
		if err != nil {
			return err
		}
		page := Page{Head: Head{Workspace: n.Workspace, Position: n.Head, Epoch: n.Epoch}, After: n.After}
		if page.Events, err = f.store.readRange(msg.Context(), f.store.Pool, page.Head, n.After, min(n.Head, n.After+pageEvents)); err != nil {
			return err
		}
		reached, err := h.handle(msg.Context(), page)
		if errors.Is(err, ErrOutdated) {
			reached, err = 0, nil
		}
		if err == nil && reached < n.Head {
			f.wake(n.Workspace, 0)
		}
		if h.urgent != nil {
			msg.Metadata.Set(reachedKey, strconv.FormatInt(reached, 10))
		}
		return err
	}
}

// alwaysAck turns a failure into metadata for the acknowledgement. A nack would
// resend the page inside the same transaction, and hold up the whole slice.
func (f *feed) alwaysAck(next message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) ([]*message.Message, error) {
		if _, err := next(msg); err != nil && msg.Context().Err() == nil {
			f.store.Log.Error("a handler failed, and will try the page again", "handler", f.name, "page", string(msg.Payload), "error", err)
			msg.Metadata.Set(errorKey, err.Error())
		} else if err != nil {
			msg.Metadata.Set(errorKey, "the page took too long")
		}
		return nil, nil
	}
}
