package pgsource

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/connections"
)

// load reads the tables that need it from one snapshot. A new slot gives the snapshot, and says where in the stream it lies. If the
// connection already has a slot, the new one is temporary, and the stream is first stored up to that place. So no change is
// missed or applied twice, and every table is as of the same moment.
func (r *reader) load(ctx context.Context, hasSlot bool) error {
	conn, err := connectForReplication(ctx, r.sink.Source)
	if err != nil {
		return err
	}
	defer hangUp(ctx, conn)
	at, err := r.beginSnapshot(ctx, conn, hasSlot)
	if err == nil && hasSlot && r.cursor().After < at {
		err = r.stream(ctx, at)
	} else if err == nil && !hasSlot {
		err = r.store(ctx, connections.Batch{Cursor: data.Encode(cursor{After: at})})
	}
	progress := connection.Snapshot{}
	if err == nil {
		progress.EstimatedRows, err = r.estimate(ctx)
	}
	var gaps []string
	for i := 0; i < len(r.schema.Tables) && err == nil; i++ {
		var gap string
		if r.notes.Tables[i].Load != loaded {
			gap, err = r.loadTable(ctx, conn, i, &progress)
		}
		if gap != "" {
			gaps = append(gaps, gap)
		}
	}
	if err != nil {
		return err
	}
	for i := range r.notes.Tables {
		r.notes.Tables[i].Load = loaded
	}
	return r.store(ctx, connections.Batch{Transactions: []connection.Transaction{{}}, Gap: strings.Join(gaps, " ")})
}

func (r *reader) beginSnapshot(ctx context.Context, conn *pgconn.PgConn, temporary bool) (pglogrepl.LSN, error) {
	name := r.slotName()
	if temporary {
		name += "_" + strings.ToLower(rand.Text()[:8])
	}
	r.status.update(func(report *connection.Report) {
		report.Waiting = "PostgreSQL makes the replication slot once the transactions that were open in the database have ended."
	})
	defer r.status.update(func(report *connection.Report) { report.Waiting = "" })
	if err := conn.Exec(ctx, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ").Close(); err != nil {
		return 0, err
	}
	made, err := pglogrepl.CreateReplicationSlot(ctx, conn, name, "pgoutput", pglogrepl.CreateReplicationSlotOptions{Temporary: temporary, SnapshotAction: "USE_SNAPSHOT"})
	if err != nil {
		return 0, fmt.Errorf("making a replication slot: %w", err)
	}
	return pglogrepl.ParseLSN(made.ConsistentPoint)
}

const estimateRows = `SELECT coalesce(sum(greatest(reltuples, 0)), 0)::int8 FROM pg_class WHERE relkind = 'r' AND (oid = ANY($1::oid[]) OR relfilenode = ANY($2::oid[]))`

func (r *reader) estimate(ctx context.Context) (rows int64, err error) {
	var tables, files []uint32
	for i, t := range r.schema.Tables {
		if r.notes.Tables[i].Load != loaded {
			tables, files = append(tables, t.OID), append(files, t.Files...)
		}
	}
	err = r.conn.QueryRow(ctx, estimateRows, tables, files).Scan(&rows)
	return rows, err
}

// loadTable stores a table's rows, and deletes the records that it no longer has. It returns the text of a gap if those are too
// many. What differs in a table that was loaded before is one transaction with the other tables, so that rules see it all.
func (r *reader) loadTable(ctx context.Context, conn *pgconn.PgConn, index int, progress *connection.Snapshot) (gap string, _ error) {
	t, known := &r.schema.Tables[index], r.notes.Tables[index]
	hasRecords, err := r.sink.HasRecords(ctx, known.Type)
	if err == nil && hasRecords {
		err = r.sink.BeginSync(ctx, known.Type)
	}
	if err != nil {
		return "", err
	}
	page := connection.Transaction{Name: "snapshot", Silent: known.Load == silently, Continues: known.Load != silently}
	pages := make(chan []connection.Change, 1)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pages)
		return scan(groupCtx, conn, t, layoutOf(t, known, r.types, known.stored(t)), pages)
	})
	group.Go(func() error {
		for page.Changes = range pages {
			if _, err := r.sink.Store(groupCtx, connections.Batch{Transactions: []connection.Transaction{page}}); err != nil {
				return err
			}
			progress.Part, progress.Rows = known.Table, progress.Rows+int64(len(page.Changes))
			r.status.update(func(report *connection.Report) { report.Snapshot = new(*progress) })
		}
		return nil
	})
	if err := group.Wait(); err != nil || !hasRecords {
		return "", err
	}
	return r.sink.FinishSync(ctx, known.Type, connections.Deletions{Force: known.Load == withForce, Silent: page.Silent, Transaction: page.Name})
}

// selectList returns the SQL for the layout's columns.
func (l *layout) selectList() string {
	names := make([]string, len(l.fields))
	for i, f := range l.fields {
		names[i] = quote(f.name)
	}
	return strings.Join(names, ", ")
}

// lockTable locks a table, and returns errChanged if it was emptied, rewritten or replaced after the snapshot was taken. The snapshot
// would then see no rows in it. The catalog's rows are read as of the snapshot, while the functions give the present.
func lockTable(ctx context.Context, conn *pgconn.PgConn, t *table, l *layout) error {
	oid, files := strconv.FormatUint(uint64(t.OID), 10), strings.Trim(strings.ReplaceAll(fmt.Sprint(t.Files), " ", ","), "[]")
	results, err := conn.Exec(ctx, "SAVEPOINT reading; SELECT "+l.selectList()+" FROM "+t.rows()+" LIMIT 0; "+
		"SELECT count(*) FILTER (WHERE relfilenode = coalesce(pg_relation_filenode(oid), 0) AND oid::regclass::text <> oid::text) FROM pg_class "+
		"WHERE oid = "+oid+" OR relfilenode = ANY('{"+files+"}'::oid[])").ReadAll()
	if hasCode(err, "42P01") || hasCode(err, "42703") || err == nil && string(results[len(results)-1].Rows[0][0]) != strconv.Itoa(1+len(t.Files)) {
		return errChanged
	}
	return err
}

// scan sends a table's rows in pages. It then lets go of the table's lock, which would hold up the application's migrations.
func scan(ctx context.Context, conn *pgconn.PgConn, t *table, l *layout, pages chan<- []connection.Change) error {
	if err := lockTable(ctx, conn, t, l); err != nil {
		return err
	}
	var page []connection.Change
	row, size := make([]value, len(l.fields)), 0
	send := func() {
		select {
		case pages <- page:
		case <-ctx.Done():
		}
		page, size = make([]connection.Change, 0, len(page)), 0
	}
	results := conn.Exec(ctx, "SELECT "+l.selectList()+" FROM "+t.rows()+"; ROLLBACK TO reading")
	for results.NextResult() && ctx.Err() == nil {
		for rows := results.ResultReader(); ctx.Err() == nil && rows.NextRow(); {
			page = append(page, l.write(valuesOf(row, rows.Values())))
			if size += len(page[len(page)-1].Data); len(page) == connections.PageChanges || size >= connections.PageBytes {
				send()
			}
		}
	}
	if ctx.Err() != nil {
		_ = conn.Conn().Close() // closing the results would read all the rows that are left
	}
	if err := results.Close(); err != nil {
		return err
	}
	send()
	return ctx.Err()
}

func valuesOf(into []value, texts [][]byte) []value {
	for i, text := range texts {
		into[i] = value{text: text, null: text == nil}
	}
	return into
}
