// Package sandbox runs a real engine that is thrown away afterwards. The engine has a private PostgreSQL, a clock that moves only
// when it is told to, and no network.
package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

// settings give up the durability that a throwaway database has no use for.
var settings = []string{"fsync=off", "synchronous_commit=off", "full_page_writes=off", "autovacuum=off", "shared_buffers=32MB"}

// Sandbox is the engine. It has one workspace at a time, because the workspaces of an engine share its clock.
type Sandbox struct {
	node    *engine.Engine
	url     string
	clock   eventstore.StillClock
	errors  engine.ErrorLog
	current atomic.Pointer[Workspace]
	lastID  event.WorkspaceID
	tables  []string
	undo    []func() error
}

// Start starts a sandbox, which the caller must close.
func Start(ctx context.Context, version string) (*Sandbox, error) {
	s := &Sandbox{lastID: event.DefaultWorkspace}
	if err := s.start(ctx, version); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, version string) error {
	dir, err := privatepg.TempDir("onset-sandbox-")
	if err != nil {
		return err
	}
	s.undo = append(s.undo, func() error { return os.RemoveAll(dir) })
	postgres, err := privatepg.Start(ctx, dir, privatepg.Options{Settings: settings})
	if err != nil {
		return err
	}
	s.undo = append(s.undo, postgres.Stop)
	if err := s.startEngine(ctx, postgres.URL(), version); err != nil {
		return err
	}
	rows, _ := s.node.Store.Pool.Query(ctx, tablesOfWorkspaces)
	if s.tables, err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
		return err
	}
	// Without the logs of the first start, the loops have only the scenario's workspace to look at.
	return errors.Join(s.node.WaitIdle(ctx), s.remove(ctx, event.SystemWorkspace), s.remove(ctx, event.DefaultWorkspace))
}

func (s *Sandbox) startEngine(ctx context.Context, databaseURL, version string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.url = "http://" + listener.Addr().String()
	s.clock.Set(time.Now().Truncate(time.Second))
	s.node, err = engine.Open(ctx, engine.Config{
		DatabaseURL: databaseURL, SecretKey: rand.Text() + rand.Text(), Version: version, PublicURL: s.url,
		Clock: &s.clock, Log: slog.New(&s.errors), Outlet: outlet{s},
	})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	s.node.Store.OnCommit(func(id event.WorkspaceID, events []event.Event, _ bool) {
		if w := s.workspace(id); w != nil {
			w.worker.noteQueues(events)
		}
	})
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- s.node.Run(running, listener) }()
	s.undo = append(s.undo, func() error {
		stop()
		return <-stopped
	})
	return nil
}

// Close stops the engine and its database, and removes their files.
func (s *Sandbox) Close() (err error) {
	for _, undo := range slices.Backward(s.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// workspace returns the open workspace if it has the id, and otherwise nil.
func (s *Sandbox) workspace(id event.WorkspaceID) *Workspace {
	if w := s.current.Load(); w != nil && w.id == id {
		return w
	}
	return nil
}

// tablesOfWorkspaces lists the heads first, so that a removal takes the head lock before any other.
const tablesOfWorkspaces = `
SELECT format('%I.%I', table_schema, table_name) FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
WHERE table_schema = 'onset' AND column_name = 'workspace' AND table_type = 'BASE TABLE' ORDER BY table_name <> 'heads'`

// remove deletes all of a workspace's rows. That is far quicker than a new database and a new engine for each scenario. The id is
// never used again, so nothing that the engine remembers of the workspace can matter.
func (s *Sandbox) remove(ctx context.Context, id event.WorkspaceID) error {
	var batch pgx.Batch
	for _, table := range s.tables {
		batch.Queue(`DELETE FROM `+table+` WHERE workspace = $1`, id)
	}
	return s.node.Store.Pool.SendBatch(ctx, &batch).Close()
}
