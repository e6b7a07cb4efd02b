// Package api is Onset's REST API, built on Fiber. It turns requests into calls to the handlers, and refusals into
// problems. It contains no business rules and no SQL.
package api

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humafiber"
	"github.com/go-json-experiment/json"
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/handlers/admin"
)

// drainTime is how long requests in flight may continue after the server is told to stop.
const drainTime = 15 * time.Second

// Server is the API of one node.
type Server struct {
	app       *fiber.App
	api       huma.API
	service   *handlers.Services
	log       *slog.Logger
	publicURL string
	answered  func(status int)
	// stopping ends when the server is told to stop, which ends the long polls.
	stopping context.Context
	stop     context.CancelFunc
	inFlight atomic.Int64
	// Calls to triggers have their own budget, because a signed call is read before its sender is known.
	requests, calls, replies budget
	replySlots               fairness.Shares[event.WorkspaceID]
	onlyProbes               bool
}

// New makes the API.
func New(service *handlers.Services, log *slog.Logger, version, publicURL string, trustedProxies []netip.Prefix) *Server {
	s := &Server{service: service, log: log, publicURL: strings.TrimRight(publicURL, "/"), answered: func(int) {}}
	s.requests.limit, s.calls.limit, s.replies.limit, s.requests.peersGrace = uploadBytes, uploadBytes, replyBytes, keyedGrace
	s.replySlots.Each = replySlotsPerWorkspace
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.app = fiber.New(fiber.Config{
		DisableStartupMessage: true, Immutable: true, CaseSensitive: true, StrictRouting: true,
		// Bodies are streamed, so that no body is read before its sender is known. Streaming turns off Fiber's own
		// size limit, so ReadAtMost enforces ours.
		StreamRequestBody: true, DisablePreParseMultipartForm: true, BodyLimit: 8 << 10,
		ReadBufferSize: 32 << 10, ReadTimeout: 10 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorHandler: func(c *fiber.Ctx, err error) error { return s.problem(c, err).send(c) },
	})
	s.app.Use(s.begin, s.observe, finishBody, budgetReply, containPanic, s.refuseUnlessProbe, proxies(trustedProxies).findSender)
	s.containServerPanics()
	s.api = humafiber.New(s.app, documentConfig(version))
	for _, routes := range []func(){
		s.health, s.docs, s.records, s.connections, s.workflows, s.runs, s.timeRules, s.incidents, s.triggers, s.schedules, s.hooks, s.forms, s.setups, s.people,
		s.configuration, s.modules, s.workspace, s.auditAndProjections, s.overview, s.accounts,
	} {
		routes()
	}
	admitAllNulls(s.api.OpenAPI().Components.Schemas)
	return s
}

// Mount adds routes that are not part of the API, such as pages. Call it before serving.
func (s *Server) Mount(routes func(fiber.Router)) { routes(s.app) }

var jsonFormat = huma.Format{
	Marshal:   data.Write,
	Unmarshal: func(raw []byte, v any) error { return json.Unmarshal(raw, v) },
}

// Serve answers requests until ctx ends, and then lets the requests in flight finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	stopped := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		defer close(stopped)
		s.stop()
		draining, drained := context.WithTimeout(context.Background(), drainTime)
		go s.whenIdle(draining, drained)
		_ = s.app.ShutdownWithContext(draining) // this waits for connections, so it may return only when the context ends
		drained()
		_ = listener.Close() // in case serving had not begun
	})()
	if err := s.app.Listener(watchedListener{listener}); ctx.Err() == nil {
		return err
	}
	<-stopped
	return nil
}

// whenIdle calls the function then after a moment with no request in flight. Otherwise a connection that was opened
// and never used would delay the shutdown.
func (s *Server) whenIdle(ctx context.Context, then func()) {
	for idle := 0; idle < 5 && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if idle++; s.inFlight.Load() > 0 {
			idle = 0
		}
	}
	then()
}

type healthy struct {
	Status string `json:"status"`
}

func (s *Server) health() {
	open := func(path, id, summary string, check func(context.Context) error) {
		op := huma.Operation{Method: fiber.MethodGet, Path: path, OperationID: id, Summary: summary, Tags: []string{"Operations"}}
		huma.Register(s.api, op, func(ctx context.Context, _ *none) (*reply[healthy], error) {
			if err := check(ctx); err != nil {
				return nil, problemOf(err)
			}
			return &reply[healthy]{fiber.StatusOK, healthy{"ok"}}, nil
		})
	}
	open("/healthz", "health", "Whether the process is up", func(context.Context) error { return nil })
	open("/readyz", "ready", "Whether its database answers, and takes writes", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		return admin.Ready(ctx, s.service.Node)
	})
}
