package pgsource

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/connections"
)

// cursor is how far the stream is stored.
type cursor struct {
	// After is where the last whole transaction ended. The slot is never told of more than this.
	After pglogrepl.LSN `json:"after"`
	// Commit and Done are set while a transaction is stored in part. They name it, and count its messages that are stored. The rows'
	// own positions would not do, because several rows can share one.
	Commit pglogrepl.LSN `json:"commit,omitzero"`
	Done   int64         `json:"done,omitzero"`
}

// errChanged makes the reader look at the catalog again, and go on from its cursor.
var errChanged = errors.New("the database's schema has changed")

// reader follows one database, for as long as its schema stays the same.
type reader struct {
	sink   *connections.Sink
	schema schema
	notes  notes
	types  types
	status status
	// interrupted says that an earlier reader left a load unfinished.
	interrupted bool

	mu   sync.Mutex // for conn, once the stream has begun
	conn *pgx.Conn
}

// Read makes what replication needs, loads the tables that are not loaded, and follows the stream.
func (Kind) Read(ctx context.Context, sink *connections.Sink) error {
	conn, err := connect(ctx, sink.Source)
	if err != nil {
		return err
	}
	defer hangUp(ctx, conn.PgConn())
	for err = errChanged; errors.Is(err, errChanged) && ctx.Err() == nil; {
		r := &reader{sink: sink, conn: conn, status: status{sink: sink, report: connection.Report{Server: serverOf(conn)}}}
		err = r.read(ctx)
	}
	return err
}

func (r *reader) read(ctx context.Context) error {
	hasSlot, err := r.prepare(ctx)
	if err != nil {
		return err
	} else if r.notes.needsLoad() {
		if err := r.load(ctx, hasSlot); err != nil {
			return err
		}
		return errChanged // the publication may have been changed since the catalog was read
	}
	return r.stream(ctx, 0)
}

func (r *reader) slotName() string { return r.sink.Claim }

func (r *reader) cursor() cursor { return data.Stored[cursor](r.sink.Cursor) }

// prepare checks the source, stores what must be loaded, and brings the publication in line. It reports whether there is a slot to go
// on from.
func (r *reader) prepare(ctx context.Context) (hasSlot bool, err error) {
	if err := r.check(ctx); err != nil {
		return false, err
	}
	if hasSlot, err = r.plan(ctx); err == nil && !hasSlot {
		err = removeSlot(ctx, r.conn, r.slotName())
	}
	if err != nil {
		return false, err
	}
	if r.sink.Publication == "" {
		err = publish(ctx, r.conn, &r.schema, r.slotName())
	} else {
		err = dropPublication(ctx, r.conn, r.slotName())
	}
	if err == nil {
		r.types, err = typesOf(ctx, r.conn)
	}
	for i := 0; i < len(r.schema.Tables) && err == nil; i++ {
		err = r.declareReferences(ctx, i)
	}
	return hasSlot, err
}

// check reads the catalog, and fails unless the connection can work. It first takes out of the connection's own publication any table
// that could now break the application's updates. The claim is taken only once nothing is in the way.
func (r *reader) check(ctx context.Context) (err error) {
	if r.schema, err = describe(ctx, r.conn, r.sink.Tables, publicationOf(r.sink.Source)); err == nil && r.sink.Publication == "" && r.schema.Publication != nil {
		err = unpublish(ctx, r.conn, &r.schema, r.slotName())
	}
	c := checker{schema: r.schema, src: r.sink.Source, notes: notesIn(r.sink.Notes)}
	if err != nil {
		return err
	} else if c.all(); c.findings != nil {
		return connection.Summarize(c.findings)
	}
	return r.claim(ctx)
}

func (r *reader) claim(ctx context.Context) error {
	replication, err := connectForReplication(ctx, r.sink.Source)
	if err != nil {
		return err
	}
	defer hangUp(ctx, replication)
	system, err := pglogrepl.IdentifySystem(ctx, replication)
	before := r.sink.Claim
	if err == nil {
		err = r.sink.TakeClaim(system.SystemID + " " + system.DBName)
	}
	if err == nil && r.sink.Claim != before {
		return errChanged // the publication has another name now
	}
	return err
}

// plan stores which tables must be loaded, before anything in the source is changed. So a crash cannot hide a gap.
func (r *reader) plan(ctx context.Context) (hasSlot bool, _ error) {
	s, err := takeSlot(ctx, r.conn, r.slotName())
	if err != nil {
		return false, err
	}
	at, batch := r.cursor(), connections.Batch{Resynced: r.sink.Resync}
	r.interrupted = notesIn(r.sink.Notes).needsLoad()
	r.notes, batch.Gap = notesIn(r.sink.Notes).follow(&r.schema)
	why := s.whyUnusable(at.After)
	if why == "" && r.schema.Publication == nil {
		why = "The publication is gone"
	}
	switch {
	case why != "" && at.After != 0:
		at, batch.Gap = cursor{}, why+". The tables are read again, and what differs fires once."
		fallthrough
	case why != "":
		r.notes.reload(withNews)
	case at.After == 0:
		at.After = s.Confirmed
	}
	if r.sink.Resync && r.sink.Force {
		r.notes.reload(withForce)
	} else if r.sink.Resync {
		r.notes.reload(withNews)
	}
	if r.notes.needsLoad() {
		r.status.update(func(report *connection.Report) { report.Snapshot = &connection.Snapshot{} })
	}
	batch.Cursor = data.Encode(at)
	return why == "", r.store(ctx, batch)
}

// store stores a batch, with the notes if they have changed.
func (r *reader) store(ctx context.Context, batch connections.Batch) error {
	if encoded := data.Encode(r.notes); !slices.Equal(encoded, r.sink.Notes) {
		batch.Notes = encoded
	}
	_, err := r.sink.Store(ctx, batch)
	return err
}

// declareReferences declares a table's foreign keys of one column that point at the key of another of the connection's tables.
func (r *reader) declareReferences(ctx context.Context, index int) error {
	t, references := &r.schema.Tables[index], map[string]string{}
	for _, key := range t.ForeignKeys {
		from, _ := t.column(key.Column)
		if target := r.schema.table(key.Target); target != nil && slices.Equal(target.Key, []int16{key.TargetColumn}) &&
			slices.Contains(r.notes.Tables[index].stored(t), from) && !strings.Contains(from.Name, ".") {
			references[from.Name] = target.Declared.RecordType()
		}
	}
	if len(references) == 0 {
		return nil
	}
	if err := r.sink.DeclareReferences(ctx, t.Declared.RecordType(), references); err != nil {
		return fmt.Errorf("declaring the references of %s: %w", t.Declared, err)
	}
	return nil
}

// compareSchema returns errChanged if the catalog no longer says what the reader took from it.
func (r *reader) compareSchema(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), silence) // cancelling a query would close the connection
	defer cancel()
	now, err := describe(ctx, r.conn, r.sink.Tables, publicationOf(r.sink.Source))
	if err == nil && !reflect.DeepEqual(now.Tables, r.schema.Tables) || err == nil && !r.notes.needsLoad() && !reflect.DeepEqual(now.Publication, r.schema.Publication) {
		return errChanged
	}
	var kept int64
	if err == nil {
		err = r.conn.QueryRow(ctx, measureSlot, r.slotName()).Scan(&kept)
		r.status.update(func(report *connection.Report) { report.Lag.Bytes = kept })
	}
	return err
}
