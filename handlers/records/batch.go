package records

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/recordstate"
)

// prefetchSize is how many of a batch's records are read in one query.
const prefetchSize = 2000

var errBatchBytes = refusal.ErrTooLarge.Because("the batch's records, as they would be stored, are over the limit of %d MiB; send it in parts", record.MaxBatchBytes>>20)

// Batch is many records of one type. Either all of the records are stored, or none is.
type Batch struct {
	Of      data.RecordType
	Format  data.Format
	Body    []byte
	Charset data.Charset
	IDField string
	Mode    record.WriteMode
	Sync    event.ID // the full sync that the batch is part of, if any
	WriteContext
}

// Counts says what a batch did.
type Counts struct {
	Created    int `json:"created"`
	Updated    int `json:"updated"`
	Unchanged  int `json:"unchanged"`
	Stale      int `json:"stale"`
	Suppressed int `json:"suppressed,omitzero"`
}

func (c *Counts) add(change record.Change) {
	switch change {
	case record.Created:
		c.Created++
	case record.Updated:
		c.Updated++
	case record.Stale:
		c.Stale++
	case record.Suppressed:
		c.Suppressed++
	default:
		c.Unchanged++
	}
}

// Records returns how many writes were counted.
func (c *Counts) Records() int { return c.Created + c.Updated + c.Unchanged + c.Stale + c.Suppressed }

func (c *Counts) plus(more Counts) Counts {
	return Counts{c.Created + more.Created, c.Updated + more.Updated, c.Unchanged + more.Unchanged, c.Stale + more.Stale, c.Suppressed + more.Suppressed}
}

// WriteBatch stores a batch in one commit, in its order.
func WriteBatch(c *call.Call, b Batch) (Counts, error) {
	writes, keys, err := parseBatch(c, b)
	if err != nil {
		return Counts{}, err
	}
	return call.Command[Counts]{
		Size:     len(b.Body),
		Intake:   true,
		Prefetch: func(tx *eventstore.Tx) { recordstate.PrefetchData(tx.Session, keys[:min(len(keys), prefetchSize)]...) },
		Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (Counts, error) {
			return storeBatch(c, tx, b, writes, keys)
		},
	}.Run(c)
}

func storeBatch(c *call.Call, tx *eventstore.Tx, b Batch, writes []record.Write, keys []event.Key) (counts Counts, _ error) {
	if !b.Sync.IsZero() {
		if err := record.CheckSync(recordstate.OpenSync(tx.Session, b.Of), b.Sync, b.Of); err != nil {
			return counts, err
		}
	}
	writer, err := b.writer(tx, c)
	for from, size := 0, 0; err == nil && from < len(writes); from += prefetchSize {
		end := min(from+prefetchSize, len(writes))
		if from > 0 {
			tx.Release()
			recordstate.PrefetchData(tx.Session, keys[from:end]...)
		}
		var seen []event.Key
		var unstored runops.Unstored
		for _, w := range writes[from:end] {
			written, err := writer.Write(tx, w)
			if err != nil {
				return counts, err
			}
			rec := recordstate.Get(tx.Session, w.Key)
			writer.AddUnstored(&unstored, w, written)
			if size += int(rec.Size); b.Mode == record.Merge && size > record.MaxBatchBytes {
				return counts, errBatchBytes
			}
			if counts.add(written.Change); !b.Sync.IsZero() && !written.Stored && rec.State == record.Live {
				seen = append(seen, w.Key)
			}
		}
		writer.RecordUnstored(tx, unstored, len(writes) > 1)
		if seen != nil {
			tx.Emit(event.Pending{Data: &record.SyncSaw{Sync: b.Sync, Records: seen}})
		}
	}
	return counts, err
}

func parseBatch(c *call.Call, b Batch) (writes []record.Write, keys []event.Key, _ error) {
	if err := b.Of.Check(); err != nil {
		return nil, nil, err
	}
	columns, err := batchColumns(c, b)
	if err != nil {
		return nil, nil, err
	}
	idPath, hasher, size := data.ParsePath(columns.ID), c.Hasher(), 0
	pacer := c.Node.Store.Pacer(c.Workspace)
	for row, err := range data.Read(b.Format, b.Body, b.Charset, columns) {
		if pacer.GiveWay(); err != nil {
			return nil, nil, err
		}
		w := record.Write{Ref: data.Reference{RecordType: b.Of}, Mode: b.Mode, Data: row.Data, Line: row.Line}
		if w.Ref.ID, err = data.IDOf(idPath.In(row.Data)); err != nil {
			return nil, nil, refusal.OnLine(row.Line, refusal.Within(columns.ID, err))
		}
		w.Key = record.KeyOf(hasher, w.Ref)
		if writes, keys = append(writes, w), append(keys, w.Key); len(writes) > record.MaxBatch {
			return nil, nil, refusal.ErrTooLarge.Because("the batch has more than the limit of %d records; send it in parts", record.MaxBatch)
		} else if size += len(row.Data); size > record.MaxBatchBytes {
			return nil, nil, errBatchBytes
		}
	}
	return slices.Clip(writes), keys, nil
}

// batchColumns returns the known column names and types for a CSV batch, since CSV has no types of its own. A field's
// spelling comes from its declaration, or else from the newest record, or else from a trigger that names the field.
func batchColumns(c *call.Call, b Batch) (data.Columns, error) {
	columns := data.Columns{ID: cmp.Or(b.IDField, "id")}
	if b.Format != data.CSV {
		return columns, nil
	}
	return call.Query(c, func(s *eventstore.Session) (data.Columns, error) {
		var watched []string
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
			columns.Types, watched = cat.RecordTypes[b.Of].Declared().Columns(), cat.Watchers(b.Of).Fields()
		})
		addSpellings(columns, newestFields(s, b.Of))
		addSpellings(columns, watched)
		return columns, nil
	})
}

func newestFields(s *eventstore.Session, of data.RecordType) (names []string) {
	for name := range data.Parse(recordstate.Newest(s, of)).ForEach {
		names = append(names, name.Str)
	}
	return names
}

// addSpellings adds each name to the columns, unless the columns already have it in any letter case.
func addSpellings(columns data.Columns, names []string) {
	known := map[string]bool{strings.ToLower(columns.ID): true}
	for name := range columns.Types {
		known[strings.ToLower(name)] = true
	}
	for _, name := range names {
		if !known[strings.ToLower(name)] {
			columns.Types[name] = ""
		}
	}
}
