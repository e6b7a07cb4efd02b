package records

import (
	"cmp"
	"fmt"
	"slices"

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

// maxChangesBytes limits the size of a transaction's records before and after it, which are all in memory together.
const maxChangesBytes = 128 << 20

// Change is one write of a transaction.
type Change struct {
	data.RecordType
	ID      data.JSON `json:"id" doc:"Text or a number"`
	Version data.JSON `json:"version,omitzero" doc:"The source's version: a number, a time or text. A change with a lower one than the record's is stale."`
	Data    data.JSON `json:"data,omitzero" doc:"The whole record"`
	Merge   data.JSON `json:"merge,omitzero" doc:"A merge patch"`
	Delete  bool      `json:"delete,omitzero"`
}

// ChangeCounts says what a transaction did.
type ChangeCounts struct {
	Counts
	Deleted int `json:"deleted"`
}

func (ch Change) write(h event.Hasher) (w record.Write, err error) {
	switch {
	case ch.Data != nil && ch.Merge == nil && !ch.Delete:
		w.Data, err = data.CleanObject(ch.Data)
		err = refusal.Within("data", refusal.OnLine(0, err))
	case ch.Merge != nil && ch.Data == nil && !ch.Delete:
		w.Data, err = data.CleanObject(ch.Merge)
		w.Mode, err = record.Merge, refusal.Within("merge", refusal.OnLine(0, err))
	case ch.Delete && ch.Data == nil && ch.Merge == nil:
		w.Mode = record.Delete
	default:
		return w, refusal.ErrInvalid.Because(`a change has exactly one of data, merge and "delete": true`)
	}
	id, idErr := data.IDOf(data.Parse(ch.ID))
	version, versionErr := record.VersionOf(data.Parse(ch.Version))
	w.Ref, w.Version = data.Reference{RecordType: ch.RecordType, ID: id}, version
	w.Key = record.KeyOf(h, w.Ref)
	return w, cmp.Or(ch.Check(), refusal.Within("id", idErr), refusal.Within("version", versionErr), err)
}

func withinChange(i int, err error) error { return refusal.Within(fmt.Sprintf("changes[%d]", i), err) }

// WriteChanges stores changes to records of any types as one transaction. The rules of each change see all of them.
func WriteChanges(c *call.Call, changes []Change, options WriteContext) (ChangeCounts, error) {
	if changes == nil {
		return ChangeCounts{}, refusal.Field("changes", "is required")
	} else if len(changes) > record.MaxChanges {
		return ChangeCounts{}, refusal.ErrTooLarge.Because("the transaction has more than the limit of %d changes", record.MaxChanges)
	}
	writes, keys, size, hasher := make([]record.Write, len(changes)), make([]event.Key, len(changes)), 0, c.Hasher()
	for i, change := range changes {
		w, err := change.write(hasher)
		if err != nil {
			return ChangeCounts{}, withinChange(i, err)
		}
		writes[i], keys[i], size = w, w.Key, size+len(w.Data)
	}
	return call.Command[ChangeCounts]{
		Size:     size,
		Prefetch: func(tx *eventstore.Tx) { recordstate.PrefetchData(tx.Session, keys[:min(len(keys), prefetchSize)]...) },
		Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (ChangeCounts, error) {
			writer, err := options.writer(tx, c)
			if err != nil {
				return ChangeCounts{}, err
			}
			writer.Options.Transaction = tx.NextID().String()
			return storeChanges(&runops.Transaction{Writer: writer, Tx: tx}, writes, keys)
		},
	}.Run(c)
}

func storeChanges(t *runops.Transaction, writes []record.Write, keys []event.Key) (counts ChangeCounts, _ error) {
	var unstored runops.Unstored
	size := 0
	for i, w := range writes {
		if i > 0 && i%prefetchSize == 0 {
			t.Tx.Release()
			recordstate.PrefetchData(t.Tx.Session, slices.Clip(keys[i:min(i+prefetchSize, len(keys))])...)
		}
		_, before := t.Record(w.Key)
		written, err := t.Write(w)
		if size += len(before) + len(w.Data); err != nil {
			return counts, withinChange(i, err)
		} else if size > maxChangesBytes {
			return counts, refusal.ErrTooLarge.Because("the transaction's records are over the limit of %d MiB", maxChangesBytes>>20)
		}
		if t.AddUnstored(&unstored, w, written); written.Change == record.Deleted {
			counts.Deleted++
		} else {
			counts.add(written.Change)
		}
	}
	t.Commit()
	t.RecordUnstored(t.Tx, unstored, len(writes) > 1)
	return counts, nil
}
