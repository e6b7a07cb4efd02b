package eventstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain"
)

// Page is a stretch of one workspace's log. Its events may lack their payloads,
// and their list is valid only until its handler returns.
type Page struct {
	Head   Head
	After  domain.Position
	Events []domain.Event
}

// Reactor is a handler that answers events by appending more.
type Reactor interface {
	Name() string
	// Urgent reports whether a fact is worth waking for at once.
	Urgent(domain.Fact) bool
	// React handles the page, or a first part of it, and says how far it got.
	// A command that it appends calls Advance, so that each event is answered once.
	React(context.Context, Page) (domain.Position, error)
}

const reactorVersion = 1

var marks = NewTable[string]("marks", "reactor", Col("through", func(p *int64) *int64 { return p }))

type markFolding struct{ Folding }

var marksProjection = markFolding{Folds("marks", 1, &marks.Shape)}

func (markFolding) Fold(s *Session, e domain.Event) {
	if f, ok := e.Fact.(*domain.ReactorAdvanced); ok {
		marks.In(s).Put(f.Reactor, f.Through)
	}
}

// Advance runs react as a reactor's answer to the events after one position and
// through another. It fails with ErrOutdated if another node has answered any of
// them. If nothing is emitted, nothing is stored: that page is silent whenever
// it is read again.
func (tx *Tx) Advance(reactor string, after, through domain.Position, react func()) error {
	if mark, _ := marks.In(tx.Session).Get(reactor); mark > after {
		return ErrOutdated
	}
	before := tx.Position
	if react(); tx.Position > before {
		tx.Emit(domain.Draft{Fact: &domain.ReactorAdvanced{Reactor: reactor, Through: through}})
	}
	return nil
}

const moveCheckpoint = `
UPDATE onset.checkpoints SET position = $5
WHERE workspace = $1 AND name = $2 AND version = $3 AND position = $4
RETURNING true`

// project folds a page into a view. The compare-and-set on the checkpoint
// commits with the rows, so of two nodes only one folds it. The commit need not
// be durable, as a lost one is simply folded again.
func (s *Store) project(ctx context.Context, view Projection, page Page) (domain.Position, error) {
	session, through := s.newSession(page.Head.Workspace), page.After+int64(len(page.Events))
	return through, s.borrow(ctx, session, func() error {
		session.Exec("BEGIN")
		session.Exec("SET LOCAL synchronous_commit = off")
		if !One(session, pgx.RowTo[bool], moveCheckpoint, view.Name(), view.Version(), page.After, through) {
			return ErrOutdated
		}
		session.Fold(view, page.Events)
		session.stage()
		session.Exec("COMMIT")
		session.roundTrip()
		return nil
	})
}

// Checkpoint is where a projection or a reactor stands in one workspace.
type Checkpoint struct {
	Name     string          `json:"name"`
	Kind     string          `json:"kind" enum:"decision,view,reactor"`
	Version  int             `json:"version" doc:"Of what is stored; zero if nothing is"`
	Position domain.Position `json:"position"`
	Lag      int64           `json:"lag"`
	Error    *string         `json:"error"`
	Current  bool            `json:"-"` // its version is this binary's
}

// The kinds of checkpoint.
const (
	KindDecision = "decision"
	KindView     = "view"
	KindReactor  = "reactor"
)

const readCheckpoints = `
SELECT h.position, coalesce(c.name, ''), coalesce(c.version, 0), coalesce(c.position, 0), nullif(c.error, '')
FROM onset.heads h LEFT JOIN onset.checkpoints c USING (workspace)
WHERE h.workspace = $1`

// Standing is where everything that reads one log stands.
type Standing struct {
	Head        domain.Position
	Checkpoints []Checkpoint
}

const readCheckpoint = `SELECT position FROM onset.checkpoints WHERE workspace = $1 AND name = $2`

// Reached says how far a handler had read in the session's snapshot.
func (s *Session) Reached(name string) domain.Position {
	return One(s, pgx.RowTo[int64], readCheckpoint, name)
}

// Querier is a pool or a connection.
type Querier interface {
	Query(context.Context, string, ...any) (pgx.Rows, error)
}

// Standing reads a workspace's checkpoints, in one snapshot with its head.
func (s *Store) Standing(ctx context.Context, db Querier, workspace domain.WorkspaceID) (standing Standing, _ error) {
	var c Checkpoint
	stored := map[string]Checkpoint{}
	rows, _ := db.Query(ctx, readCheckpoints, workspace)
	if _, err := pgx.ForEachRow(rows, []any{&standing.Head, &c.Name, &c.Version, &c.Position, &c.Error}, func() error {
		stored[c.Name] = c
		return nil
	}); err != nil {
		return standing, classify(err)
	}
	add := func(name, kind string, version int) {
		c := stored[name]
		c.Name, c.Kind, c.Current = name, kind, c.Version == version && c.Position <= standing.Head
		if !c.Current {
			c.Position, c.Error = 0, new("it is waiting to be rebuilt")
		} else if kind == KindDecision {
			c.Position = standing.Head
		}
		c.Lag = standing.Head - c.Position
		standing.Checkpoints = append(standing.Checkpoints, c)
	}
	for _, name := range s.Reactors {
		add(name, KindReactor, reactorVersion)
	}
	for _, p := range s.Views {
		add(p.Name(), KindView, p.Version())
	}
	for _, p := range s.Decisions {
		add(p.Name(), KindDecision, p.Version())
	}
	return standing, nil
}

// ErrBehind says that a wait ended before the handlers had caught up.
var ErrBehind = errors.New("a handler is behind the log")

// A waiter looks for another node's progress after pauses that grow between these.
const (
	firstRemotePoll = 10 * time.Millisecond
	lastRemotePoll  = 50 * time.Millisecond
)

// Await hurries the handlers that behind picks until it picks none. It gives
// the last standing that it saw, and ErrBehind if the wait ends first.
func (s *Store) Await(ctx context.Context, workspace domain.WorkspaceID, wait time.Duration, behind func(Standing, Checkpoint) bool) (Standing, error) {
	deadline := time.NewTimer(wait)
	defer deadline.Stop()
	for remotePoll := firstRemotePoll; ; remotePoll = min(remotePoll*3/2, lastRemotePoll) {
		progressed, done := s.progress.Next(workspace)
		standing, err := s.Standing(ctx, s.Pool, workspace)
		waiting := err == nil && s.hurry(workspace, standing, behind)
		if waiting {
			select {
			case <-progressed:
			case <-time.After(remotePoll):
			case <-deadline.C:
				err = ErrBehind
			case <-ctx.Done():
				err = ErrBehind
			}
		}
		if done(); err != nil || !waiting {
			return standing, err
		}
	}
}

func (s *Store) hurry(workspace domain.WorkspaceID, standing Standing, behind func(Standing, Checkpoint) bool) (waiting bool) {
	rosters := s.currentRosters()
	for _, c := range standing.Checkpoints {
		if !behind(standing, c) {
			continue
		}
		waiting = true
		for _, r := range rosters {
			if r.name == c.Name && c.Error == nil {
				r.wake(workspace, 0)
			}
		}
	}
	if p := s.peers.Load(); waiting && p != nil && !p.handling {
		p.tell(workspace, allAtOnce)
	}
	return waiting
}

// CatchUp waits until the named handlers have read all that the log holds now,
// and gives that position.
func (s *Store) CatchUp(ctx context.Context, workspace domain.WorkspaceID, wait time.Duration, names ...string) (domain.Position, error) {
	target := domain.Position(-1)
	_, err := s.Await(ctx, workspace, wait, func(standing Standing, c Checkpoint) bool {
		if target < 0 {
			target = standing.Head
		}
		return c.Position < target && slices.Contains(names, c.Name)
	})
	return target, err
}
