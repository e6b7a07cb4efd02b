// Package eventstore keeps each workspace's log in PostgreSQL. It appends with group commit, reads events, and
// maintains the hash chain. It knows no kind of trigger, because the caller supplies the projections and the event
// decoder.
package eventstore

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/block"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// Projection folds events into tables that can be dropped and rebuilt. A fold may read only event data, payload sizes
// and the projection's own tables, and payloads if ReadsPayloads is true.
type Projection interface {
	Name() string
	// Version must change whenever the fold changes. A new version makes Onset rebuild the tables.
	Version() int
	Tables() []*table.Shape
	// ReadsPayloads reports whether Fold needs the payloads of its events. Only a decision table may.
	ReadsPayloads() bool
	// Prefetch asks for the rows that Fold will read, so that they load together.
	Prefetch(*Session, event.Event)
	Fold(*Session, event.Event)
}

// ProjectionInfo implements the parts of a Projection that only describe it.
type ProjectionInfo struct {
	name    string
	version int
	tables  []*table.Shape
}

// Describe returns the ProjectionInfo for a projection to embed.
func Describe(name string, version int, tables ...*table.Shape) ProjectionInfo {
	return ProjectionInfo{name, version, tables}
}

func (f ProjectionInfo) Name() string                 { return f.name }
func (f ProjectionInfo) Version() int                 { return f.version }
func (f ProjectionInfo) Tables() []*table.Shape       { return f.tables }
func (ProjectionInfo) Prefetch(*Session, event.Event) {}
func (ProjectionInfo) ReadsPayloads() bool            { return false }

// Clock converts the database's time into Onset's time. All nodes use the database's clock.
type Clock interface {
	At(database time.Time) time.Time
}

// DatabaseClock takes the database's time as it is.
type DatabaseClock struct{}

func (DatabaseClock) At(database time.Time) time.Time { return database }

// StillClock is a clock that moves only when it is set. The store reads it without asking the database.
type StillClock struct{ now atomic.Pointer[time.Time] }

func (c *StillClock) At(time.Time) time.Time { return c.Now() }
func (c *StillClock) Now() time.Time         { return *c.now.Load() }
func (c *StillClock) Set(now time.Time)      { c.now.Store(new(now.UTC())) }

// Config is what a Store is made from.
type Config struct {
	URL       string
	Decisions []Projection // projections that are folded inside each append
	Views     []Projection // projections that are folded asynchronously
	Reactors  []string     // the names of the handlers that append
	Decode    block.Decoder
	Clock     Clock
	Log       *slog.Logger
}

// Store holds the logs of all workspaces in one database.
type Store struct {
	Config
	*postgres.Database
	// Computing limits a workspace to half of the cores when it evaluates many expressions at once.
	Computing fairness.Shares[event.WorkspaceID]
	// Backpressure learns of late work from Tx.NoteDue.
	Backpressure fairness.Backpressure
	// Polls lets the periodic polls for due work share a connection.
	Polls wakeup.Turns

	hasher     func(event.WorkspaceID) event.Hasher
	meter      Meter
	governor   *fairness.Governor
	readers    fairness.Shares[event.WorkspaceID]
	writing    atomic.Int32 // the writers that are in a transaction
	tail       tail
	spares     spares
	blocks     blockCache
	progressed wakeup.Signals[event.WorkspaceID] // raised when a handler has finished a page

	mu        sync.Mutex
	writers   map[event.WorkspaceID]*writer
	cued      map[event.WorkspaceID][]*submission // the commands that wait for their cues
	listeners []CommitListener
	hurrier   Hurrier
	closed    chan struct{}
	running   sync.WaitGroup
}

// Open connects, and brings the schema up to date.
func Open(ctx context.Context, c Config) (*Store, error) {
	// The watchdog starts first, as a frozen node can hold the migrations' lock too.
	database, err := postgres.Open(ctx, c.URL, c.Log)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, c.URL, c.Log); err != nil {
		database.Close()
		return nil, err
	}
	c.Decisions = append(slices.Clone(c.Decisions), marksProjection, jumpsProjection)
	cores := runtime.GOMAXPROCS(0)
	return &Store{
		Config: c, Database: database, Computing: fairness.Shares[event.WorkspaceID]{Each: max(1, cores/2)},
		governor: fairness.NewGovernor(cores), readers: fairness.Shares[event.WorkspaceID]{Each: int(database.PoolSize) / 2},
		writers: map[event.WorkspaceID]*writer{}, cued: map[event.WorkspaceID][]*submission{}, closed: make(chan struct{}),
	}, nil
}

// Close waits for the appends under way, and disconnects.
func (s *Store) Close() {
	s.mu.Lock()
	close(s.closed)
	s.mu.Unlock()
	s.running.Wait()
	s.Database.Close()
}

// HashWith sets the function that supplies each workspace's keyed hash. Call it before the first append.
func (s *Store) HashWith(hasher func(event.WorkspaceID) event.Hasher) { s.hasher = hasher }

// Pacer makes a Pacer for work that holds no head lock.
func (s *Store) Pacer(workspace event.WorkspaceID) fairness.Pacer { return s.governor.Pacer(workspace) }

// IsWriting reports whether this node is appending to any log at this moment.
func (s *Store) IsWriting() bool { return s.writing.Load() > 0 }

const createHead = `
INSERT INTO onset.heads (workspace, format, position, at, epoch, settled, hash)
VALUES ($1, $2, 0, 'epoch', 0, 0, $3)
ON CONFLICT DO NOTHING`

const createCheckpoint = `
INSERT INTO onset.checkpoints (workspace, name, version)
SELECT $1, $2, $3 WHERE $4 OR (SELECT position FROM onset.heads WHERE workspace = $1) = 0
ON CONFLICT DO NOTHING`

// Create makes an empty log, unless the workspace has one, and a checkpoint
// for each reactor that lacks one.
func (s *Store) Create(ctx context.Context, workspace event.WorkspaceID) error {
	var batch pgx.Batch
	batch.Queue(createHead, workspace, Format, make([]byte, len(block.Hash{})))
	for _, p := range s.Projections() {
		batch.Queue(createCheckpoint, workspace, p.Name(), p.Version(), false)
	}
	for _, name := range s.Reactors {
		batch.Queue(createCheckpoint, workspace, name, ReactorVersion, true)
	}
	if err := s.Pool.SendBatch(ctx, &batch).Close(); err != nil {
		return fmt.Errorf("create the log of workspace %d: %w", workspace, err)
	}
	return nil
}

// Projections lists the decision projections, followed by the views.
func (s *Store) Projections() []Projection { return slices.Concat(s.Decisions, s.Views) }

const listWorkspaces = `SELECT workspace FROM onset.heads ORDER BY workspace`

// Workspaces lists the workspaces that have a log.
func (s *Store) Workspaces(ctx context.Context) ([]event.WorkspaceID, error) {
	rows, _ := s.Pool.Query(ctx, listWorkspaces)
	return pgx.CollectRows(rows, pgx.RowTo[event.WorkspaceID])
}

// Now reads the clock.
func (s *Store) Now(ctx context.Context) (now time.Time, err error) {
	if still, ok := s.Clock.(*StillClock); ok {
		return still.Now(), nil
	}
	err = s.Pool.QueryRow(ctx, readClock).Scan(&now, nil)
	return s.Clock.At(now).UTC(), err
}

// CommitListener is called for each commit, and must not block. The events are nil if they are not in memory, for
// example after another node's commit.
type CommitListener func(workspace event.WorkspaceID, events []event.Event, local bool)

// OnCommit adds a listener.
func (s *Store) OnCommit(w CommitListener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, w)
}

func (s *Store) Announce(workspace event.WorkspaceID, events []event.Event, local bool) {
	s.mu.Lock()
	listeners := s.listeners
	s.mu.Unlock()
	for _, w := range listeners {
		w(workspace, events, local)
	}
}

// Timer is the time at which a workspace next has work due.
type Timer struct {
	Workspace event.WorkspaceID
	Due       time.Time
}
