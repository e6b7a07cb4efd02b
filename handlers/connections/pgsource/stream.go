package pgsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/connections"
)

const (
	statusEvery = time.Second
	watchEvery  = 2 * time.Second
	// silence is how long the server may say nothing before it counts as gone. It is asked to answer each status.
	silence = time.Minute
)

// While the tables are idle, the cursor still follows the log, so that the source need not keep it. Each move is an event, so it
// waits until the log has grown by idleBytes, or for idleTime.
const (
	idleBytes = 256 << 10
	idleTime  = time.Minute
)

// stream stores the changes from the cursor on. If until is not zero, it ends once all the changes before that place are stored.
func (r *reader) stream(ctx context.Context, until pglogrepl.LSN) error {
	conn, err := connectForReplication(ctx, r.sink.Source)
	if err != nil {
		return err
	}
	defer hangUp(ctx, conn)
	at, publication := r.cursor(), strings.ReplaceAll(quote(publicationOf(r.sink.Source)), "'", "''")
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names '" + publication + "'"}}
	if err := pglogrepl.StartReplication(ctx, conn, r.slotName(), at.After, options); err != nil {
		return fmt.Errorf("starting replication: %w", err)
	}
	if until == 0 {
		if err := r.sink.Connected(); err != nil {
			return err
		}
	}
	r.status.update(func(*connection.Report) {})
	rc := &receiver{conn: conn, buffer: newBuffer(), until: until, heard: time.Now(), moved: time.Now()}
	rc.decoder = decoder{reader: r, at: at, layouts: map[uint32]*layout{}}
	rc.stored.Store(uint64(at.After))
	if err = r.run(ctx, rc); hasCode(err, "42704") || hasCode(err, "55000") {
		// The slot is invalid, or reads a part of the log in which the publication did not exist. The next attempt reports the gap.
		hangUp(ctx, conn)
		return errors.Join(err, removeSlot(ctx, r.conn, r.slotName()))
	}
	return err
}

func (r *reader) run(ctx context.Context, rc *receiver) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(rc.buffer.filled)
		defer context.AfterFunc(ctx, func() { _ = rc.conn.Conn().Close() })()
		return rc.receive(ctx)
	})
	group.Go(func() error {
		if err := r.storePages(ctx, rc); err != nil {
			return err
		}
		stop()
		return nil
	})
	group.Go(func() (err error) {
		for wakeup.Sleep(ctx, watchEvery); ctx.Err() == nil && err == nil; {
			if err = r.compareSchema(ctx); err == nil {
				wakeup.Sleep(ctx, watchEvery)
			}
		}
		return err
	})
	return group.Wait()
}

func (r *reader) storePages(ctx context.Context, rc *receiver) error {
	passedOver := 0
	for range rc.buffer.filled {
		p := rc.buffer.take()
		if p.cursor == (cursor{}) {
			continue
		} else if len(p.transactions) > 0 {
			r.status.nowStoring(p.transactions[0].At)
		}
		stored, err := r.sink.Store(ctx, connections.Batch{Transactions: p.transactions, Cursor: data.Encode(p.cursor)})
		for i := 0; i < len(p.truncated) && err == nil; i++ {
			err = r.deleteAll(ctx, p.truncated[i], p.transactions[len(p.transactions)-1].Name)
		}
		if passedOver += stored.PassedOver; err != nil {
			return err
		}
		rc.stored.Store(uint64(p.cursor.After))
		r.status.nowStoring(time.Time{})
	}
	if passedOver == 0 || !r.interrupted {
		return nil
	}
	return r.store(ctx, connections.Batch{Gap: fmt.Sprintf("A table's first snapshot was interrupted, and %d of its rows changed before they were loaded. Those changes fired nothing.", passedOver)})
}

func (r *reader) deleteAll(ctx context.Context, recordType, transaction string) error {
	err := r.sink.BeginSync(ctx, recordType)
	if err == nil {
		_, err = r.sink.FinishSync(ctx, recordType, connections.Deletions{Force: true, Transaction: transaction})
	}
	return err
}

// receiver speaks the replication protocol.
type receiver struct {
	decoder
	conn   *pgconn.PgConn
	buffer *buffer
	until  pglogrepl.LSN
	stored atomic.Uint64 // the position that may be confirmed

	heard, moved time.Time     // when the server last spoke, and when the cursor was last passed on
	passed       pglogrepl.LSN // where that cursor was
}

func (rc *receiver) receive(ctx context.Context) error {
	rc.passed = rc.at.After
	err := rc.sendStatus(ctx, true)
	for err == nil && (rc.until == 0 || rc.at.After < rc.until) {
		var message pgproto3.BackendMessage
		// The connection's deadline stands in for a context, which would cost more than decoding a row does.
		message, err = rc.conn.ReceiveMessage(context.WithoutCancel(ctx))
		switch m := message.(type) {
		case *pgproto3.CopyData:
			err = rc.handle(ctx, m.Data)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the database is shutting down")
		case nil:
			if pgconn.Timeout(err) && time.Since(rc.heard) < silence {
				err = rc.sendStatus(ctx, true)
			}
		}
	}
	if err != nil {
		return err
	}
	return rc.pass(ctx, page{cursor: rc.at})
}

// sendStatus confirms what is stored, and sets the time for the next status.
func (rc *receiver) sendStatus(ctx context.Context, askForReply bool) error {
	return errors.Join(
		rc.conn.Conn().SetWriteDeadline(time.Now().Add(silence)),
		pglogrepl.SendStandbyStatusUpdate(ctx, rc.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(rc.stored.Load()), ReplyRequested: askForReply}),
		rc.conn.Conn().SetReadDeadline(time.Now().Add(statusEvery)),
	)
}

func (rc *receiver) handle(ctx context.Context, message []byte) error {
	if rc.heard = time.Now(); len(message) > 0 && message[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(message[1:])
		if err != nil {
			return err
		}
		return rc.keepalive(ctx, keepalive)
	} else if len(message) == 0 || message[0] != pglogrepl.XLogDataByteID {
		return nil
	}
	logged, err := pglogrepl.ParseXLogData(message[1:])
	if err != nil {
		return err
	}
	decoded, err := pglogrepl.Parse(logged.WALData)
	if begin, begins := decoded.(*pglogrepl.BeginMessage); begins && rc.until != 0 && begin.FinalLSN >= rc.until {
		rc.at.After = rc.until
		return nil
	} else if err != nil {
		return err
	}
	p, err := rc.decode(ctx, decoded)
	if err != nil || p.transactions == nil {
		return err
	}
	return rc.pass(ctx, p)
}

// keepalive moves the cursor past the part of the log that had nothing for the connection. A server that is shutting down asks for
// a reply until all of that is confirmed.
func (rc *receiver) keepalive(ctx context.Context, k pglogrepl.PrimaryKeepaliveMessage) (err error) {
	if !rc.inTransaction {
		rc.at.After = max(rc.at.After, min(k.ServerWALEnd, cmp.Or(rc.until, k.ServerWALEnd)))
	}
	idle := time.Since(rc.moved)
	if grown := rc.at.After - rc.passed; !rc.inTransaction && grown > 0 && (k.ReplyRequested || idle > idleTime || grown > idleBytes && idle > statusEvery) {
		err = rc.pass(ctx, page{cursor: rc.at})
	}
	if err == nil && k.ReplyRequested {
		return rc.sendStatus(ctx, false)
	}
	return err
}

// pass hands a page on to be stored. While it waits for room it keeps sending the status, or the server would hang up.
func (rc *receiver) pass(ctx context.Context, p page) (err error) {
	for err == nil && !rc.buffer.add(p) {
		select {
		case <-rc.buffer.taken:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(statusEvery):
			err = rc.sendStatus(ctx, false)
		}
		rc.heard = time.Now()
	}
	rc.passed, rc.moved = p.cursor.After, rc.heard
	return err
}
