package eventstore

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
)

// Head is the end of a workspace's log.
type Head struct {
	Workspace event.WorkspaceID
	Position  event.Position
	Hash      []byte
	At        time.Time
	// Epoch rises with each erasure and each repair of a decision table. Data that was read in another epoch must be
	// read again.
	Epoch int64
	// Flushed is the position after which a Buffering projection keeps new rows in memory.
	Flushed event.Position
}

// Session is one goroutine's view of a workspace's log and tables, inside a transaction. The session remembers its
// first failure, as table.Conn describes, so code that reads through a session need not check errors.
type Session struct {
	Head
	*table.Conn
	fairness.Pacer
	Now time.Time

	clock      time.Time // the database's time; Now is later if the log holds a later time
	store      *Store
	generation generation // under which it shares blocks with the node's other sessions
	memories   []Memory
	isSnapshot bool // the session only reads, so it may use a spare memory
	events     eventCache
}

// Memory is state that a projection keeps beside its tables from commit to commit.
type Memory interface {
	// Outdate tells the memory that the log may have changed without it. Events that were folded after the trusted
	// position may never have been committed.
	Outdate(trusted event.Position)
}

func (s *Store) newSession(workspace event.WorkspaceID) *Session {
	session := &Session{Head: Head{Workspace: workspace}, Pacer: s.Pacer(workspace), store: s}
	session.Conn = table.NewConn(workspace, "onset", session)
	return session
}

// newWriterSession makes a session that never pauses, because it works under the head lock.
func (s *Store) newWriterSession(workspace event.WorkspaceID) *Session {
	session := s.newSession(workspace)
	session.Pacer = fairness.Pacer{}
	return session
}

// Scratch opens a session on the caller's connection. The session uses temporary tables in place of the real tables
// of the same names.
func (s *Store) Scratch(ctx context.Context, conn *pgx.Conn, workspace event.WorkspaceID) *Session {
	session := s.newSession(workspace)
	session.Conn, session.Epoch, session.Flushed = table.NewConn(workspace, "pg_temp", session), noEpoch, math.MaxInt64
	session.Attach(ctx, conn)
	return session
}

// Recall returns the session's memory of type M. A new memory starts as the zero value.
func Recall[M any, P interface {
	*M
	Memory
}](s *Session) P {
	for _, m := range s.memories {
		if memory, ok := m.(P); ok {
			return memory
		}
	}
	memory, found := P(nil), false
	if s.isSnapshot {
		memory, found = takeSpare[P](s)
	}
	if !found {
		memory = new(M)
	}
	s.memories = append(s.memories, memory)
	return memory
}

// WriteRows writes all pending rows and statements, and trims the session's caches.
func (s *Session) WriteRows() error {
	s.Stage()
	s.RoundTrip()
	s.trim()
	return s.Err()
}

func (s *Session) trim() {
	s.TrimRows()
	s.events = eventCache{}
}

// foldAtOnce is how many events Fold applies between two calls to GiveWay.
const foldAtOnce = 256

// Fold applies events to a projection's tables.
func (s *Session) Fold(p Projection, events []event.Event) {
	for _, e := range events {
		p.Prefetch(s, e)
	}
	for i, e := range events {
		if p.Fold(s, e); i%foldAtOnce == 0 {
			s.GiveWay()
		}
	}
}

const (
	readHead  = `SELECT format, position, at, epoch, hash, settled FROM onset.heads WHERE workspace = $1`
	readClock = `SELECT clock_timestamp(), pg_postmaster_start_time()`
)

// ErrNoWorkspace says that a workspace has no log.
var ErrNoWorkspace = errors.New("there is no such workspace")

// Begin starts a transaction with the statement begin, and reads the head. If lock is set, it also locks the head.
func (s *Session) Begin(begin string, lock bool) {
	query, format := readHead, 0
	if lock {
		query += " FOR UPDATE"
	}
	s.Exec(begin)
	s.QueueRow(func(row pgx.Row) error {
		err := row.Scan(&format, &s.Position, &s.At, &s.Epoch, &s.Hash, &s.Flushed)
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrNoWorkspace
		} else if err == nil && format != Format {
			return postgres.ErrNewerFormat
		}
		return err
	}, query, s.Workspace)
	var started time.Time
	s.QueueRow(func(row pgx.Row) error { return row.Scan(&s.Now, &started) }, readClock)
	s.RoundTrip()
	s.generation = generation{s.Workspace, s.Epoch, started.UnixMicro()}
	s.clock, s.At = s.store.Clock.At(s.Now).UTC().Truncate(time.Microsecond), s.At.UTC()
	if s.Now = s.clock; s.Now.Before(s.At) {
		s.Now = s.At
	}
}

// Snapshot is the statement that begins a transaction which sees the database as of one moment.
const Snapshot = `BEGIN ISOLATION LEVEL REPEATABLE READ`

// Read calls f with a snapshot of a workspace. The reads of one workspace use at most half of the pool's connections.
func (s *Store) Read(ctx context.Context, workspace event.WorkspaceID, f func(*Session) error) error {
	session := s.newSession(workspace)
	return s.readers.With(ctx, workspace, func() error {
		return s.borrow(ctx, session, func() error {
			if session.Begin(Snapshot+" READ ONLY", false); session.Err() != nil {
				return session.Err()
			}
			session.isSnapshot = true
			err := f(session)
			if err == nil && session.Err() == nil {
				s.spares.leave(session)
			}
			return err
		})
	})
}

// Ask is Read for a function that has a result.
func Ask[T any](ctx context.Context, s *Store, workspace event.WorkspaceID, f func(*Session) (T, error)) (result T, err error) {
	err = s.Read(ctx, workspace, func(session *Session) (err error) {
		result, err = f(session)
		return err
	})
	return result, err
}

// borrow lends the session a connection while f runs, and rolls back any transaction that f leaves open.
func (s *Store) borrow(ctx context.Context, session *Session, f func() error) error {
	conn, err := s.Pool.Acquire(ctx)
	if err != nil {
		return postgres.Unavailable(err)
	}
	defer conn.Release()
	session.Attach(ctx, conn.Conn())
	defer func() {
		if conn.Conn().PgConn().TxStatus() != 'I' {
			_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails, the pool drops the connection
		}
	}()
	if err := session.run(f); session.Err() == nil {
		return err
	}
	return postgres.Classify(session.Err())
}

// run calls f, and ignores a panic if the session has failed. A failed session returns zero values, which can make
// correct code panic. The session's failure is then the error to report.
func (s *Session) run(f func() error) error {
	defer func() {
		if s.Err() != nil {
			_ = recover()
		}
	}()
	return f()
}

// Hasher returns the keyed hash of the session's workspace. The vault must have been unlocked.
func (s *Session) Hasher() event.Hasher { return s.store.hasher(s.Workspace) }
