package riverpeer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"
)

// relayBatch is the most jobs in one insert. It is the size of Onset's pages.
const relayBatch = 4000

// A relay is the bridge that a user of River would write: it turns each row of pgoutput into a job. It decodes while it inserts,
// and whatever arrives during one insert goes into the next. It does less than Onset, which favours River: it takes no snapshot,
// splits transactions, and would repeat jobs after a crash.
type relay struct {
	conn    *pgconn.PgConn
	jobs    *river.Client[pgx.Tx]
	columns []relayColumn
	changes chan relayed
	stored  atomic.Uint64
}

type relayColumn struct {
	prefix string // the name as JSON, with a colon
	isJSON bool
}

type relayed struct {
	args changeArgs
	// after is where the last whole transaction before the change ended.
	after pglogrepl.LSN
}

// startRelay returns once the relay follows the table sale.
func startRelay(ctx context.Context, url string, jobs *river.Client[pgx.Tx]) (_ *relay, err error) {
	r := &relay{jobs: jobs, changes: make(chan relayed, relayBatch)}
	if r.conn, err = pgconn.Connect(ctx, url+"&replication=database&TimeZone=UTC"); err != nil {
		return nil, err
	} else if err := r.conn.Exec(ctx, `CREATE PUBLICATION relay FOR TABLE sale`).Close(); err != nil {
		return nil, err
	} else if _, err := pglogrepl.CreateReplicationSlot(ctx, r.conn, "relay", "pgoutput", pglogrepl.CreateReplicationSlotOptions{}); err != nil {
		return nil, err
	}
	return r, pglogrepl.StartReplication(ctx, r.conn, "relay", 0, pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names 'relay'"}})
}

func (r *relay) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(r.changes)
		return r.receive(ctx)
	})
	group.Go(func() error { return r.insert(ctx) })
	return group.Wait()
}

func (r *relay) receive(ctx context.Context) (err error) {
	var after pglogrepl.LSN
	for confirmed := time.Now(); err == nil; {
		var message pglogrepl.Message
		message, err = r.next(context.WithoutCancel(ctx)) // Watching a context would cost more than decoding does.
		switch m := message.(type) {
		case *pglogrepl.RelationMessage:
			r.describe(m)
		case *pglogrepl.InsertMessage:
			err = r.pass(ctx, relayed{r.job(m.Tuple), after})
		case *pglogrepl.UpdateMessage:
			err = r.pass(ctx, relayed{r.job(m.NewTuple), after})
		case *pglogrepl.CommitMessage:
			after = m.TransactionEndLSN
		}
		if err == nil && time.Since(confirmed) > time.Second {
			confirmed = time.Now()
			err = pglogrepl.SendStandbyStatusUpdate(ctx, r.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(r.stored.Load())})
		}
	}
	return err
}

func (r *relay) pass(ctx context.Context, change relayed) error {
	select {
	case r.changes <- change:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// next returns nil for a message that is not pgoutput's.
func (r *relay) next(ctx context.Context) (pglogrepl.Message, error) {
	message, err := r.conn.ReceiveMessage(ctx)
	if failure, failed := message.(*pgproto3.ErrorResponse); failed {
		return nil, errors.New(failure.Message)
	}
	copied, _ := message.(*pgproto3.CopyData)
	if copied == nil || copied.Data[0] != pglogrepl.XLogDataByteID {
		return nil, err
	}
	logged, err := pglogrepl.ParseXLogData(copied.Data[1:])
	if err != nil {
		return nil, err
	}
	return pglogrepl.Parse(logged.WALData)
}

func (r *relay) describe(m *pglogrepl.RelationMessage) {
	r.columns = nil
	for _, c := range m.Columns {
		r.columns = append(r.columns, relayColumn{fmt.Sprintf("%q:", c.Name), c.DataType == pgtype.JSONBOID || c.DataType == pgtype.NumericOID})
	}
}

// job makes the job for a sale, whose first column is its id, and which has no nulls.
func (r *relay) job(row *pglogrepl.TupleData) changeArgs {
	record, separator := make([]byte, 0, 1024), byte('{')
	for i, c := range row.Columns {
		value := c.Data
		if !r.columns[i].isJSON {
			value, _ = json.Marshal(string(value)) // Any string can be encoded.
		}
		record, separator = append(append(append(record, separator), r.columns[i].prefix...), value...), ','
	}
	return changeArgs{Connection: "shop", Type: "sale", ID: string(row.Columns[0].Data), Record: string(append(record, '}'))}
}

func (r *relay) insert(ctx context.Context) error {
	for change := range r.changes {
		jobs := []river.InsertManyParams{{Args: change.args}}
		for len(r.changes) > 0 && len(jobs) < relayBatch {
			change = <-r.changes
			jobs = append(jobs, river.InsertManyParams{Args: change.args})
		}
		if _, err := r.jobs.InsertManyFast(ctx, jobs); err != nil {
			return err
		}
		r.stored.Store(uint64(change.after))
	}
	return nil
}
