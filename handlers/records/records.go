// Package records writes, reads and erases records, one at a time or in batches.
package records

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/waits"
)

// WriteContext holds the options that any write can have besides its data.
type WriteContext struct {
	Silent bool
	Date   time.Time
	Run    event.ID // the run that made the write, if any
	// Version applies only to the write or deletion of a single record.
	Version record.SourceVersion
	// Transaction and Paged are as in record.WriteOptions. Only a connection sets them.
	Transaction string
	Paged       event.Position
}

// writer builds the writer for a call. A write that has no trace context inherits that of the run which made it.
func (w WriteContext) writer(tx *eventstore.Tx, c *call.Call) (runops.Writer, error) {
	writer := runops.Writer{Hasher: c.Hasher(), Options: record.WriteOptions{Silent: w.Silent, Date: w.Date, Trace: c.Trace, Transaction: w.Transaction, Paged: w.Paged}}
	if !w.Run.IsZero() {
		e, found := tx.Named(w.Run)
		opened, opens := e.Data.(*run.Opened)
		if !found || !opens {
			return writer, refusal.Field("Onset-Run", "there is no run %s in this workspace", w.Run)
		}
		writer.Options.By, writer.Pretend = opened.Agent(w.Run), opened.Test
		writer.Options.Trace = cmp.Or(c.Trace, opened.Trace)
	}
	return writer, cmp.Or(writer.Options.Check(tx.Now), CheckBacklog(tx))
}

// Write changes one record. The body is ignored for a deletion.
func Write(c *call.Call, ref data.Reference, mode record.WriteMode, body []byte, options WriteContext) (runops.Written, error) {
	return write(c, ref, mode, body, options, nil)
}

// Digest identifies a record's data. It is empty for a record that does not exist.
func Digest(current data.JSON) string {
	if current == nil {
		return ""
	}
	sum := sha256.Sum256(current)
	return hex.EncodeToString(sum[:16])
}

// WriteSeen is like Write, but refuses unless the record's data still has the digest that the caller saw.
func WriteSeen(c *call.Call, ref data.Reference, mode record.WriteMode, body []byte, options WriteContext, digest string) (runops.Written, error) {
	return write(c, ref, mode, body, options, &digest)
}

func liveData(s *eventstore.Session, key event.Key) data.JSON {
	if stored, last := runops.StoredRecord(s, key); stored.State == record.Live {
		return last
	}
	return nil
}

func write(c *call.Call, ref data.Reference, mode record.WriteMode, body []byte, options WriteContext, seen *string) (_ runops.Written, err error) {
	w := record.Write{Ref: ref, Key: record.KeyOf(c.Hasher(), ref), Mode: mode, Version: options.Version}
	if err = ref.Check(); err == nil && mode != record.Delete {
		w.Data, err = data.CleanObject(body)
	}
	if err != nil {
		return runops.Written{}, err
	}
	return call.Command[runops.Written]{
		Size: len(w.Data),
		Prefetch: func(tx *eventstore.Tx) {
			recordstate.PrefetchData(tx.Session, w.Key)
			tx.PrefetchEvent(options.Run.Position())
		},
		Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (runops.Written, error) {
			writer, err := options.writer(tx, c)
			if err != nil {
				return runops.Written{}, err
			} else if seen != nil && *seen != Digest(liveData(tx.Session, w.Key)) {
				return runops.Written{}, catalog.ErrRevision.Because("the record has changed since it was read")
			}
			written, err := writer.Write(tx, w)
			if err == nil {
				writer.RecordIfUnstored(tx, w, written)
			}
			return written, err
		},
	}.Run(c)
}

// Get reads a record as of a moment.
func Get(c *call.Call, ref data.Reference, at call.Moment) (recordstate.Record, error) {
	key := record.KeyOf(c.Hasher(), ref)
	return call.Query(c, func(s *eventstore.Session) (recordstate.Record, error) {
		var e event.Event
		if at.IsNow() {
			e = recordstate.Latest(s, key, recordstate.Get(s, key))
		} else {
			e = s.Event(timeline.AsOf(s, []event.Key{key}, []event.Position{at.Last(s)})[0])
		}
		switch f, ok := e.Data.(*record.Changed); {
		case !ok || f.Change == record.Deleted:
			return recordstate.Record{}, record.ErrUnknown.Because("there is no such record in %s", ref.RecordType)
		case e.PayloadErased:
			return recordstate.Record{}, record.ErrUnknown.Because("the record's data of that moment was erased, or has expired")
		}
		return recordstate.Shown(e), nil
	})
}

// List lists a type's records.
func List(c *call.Call, of data.RecordType, q paging.Query) (paging.List[recordstate.Record], error) {
	if err := of.Check(); err != nil {
		return paging.List[recordstate.Record]{}, err
	}
	return call.Query(c, func(s *eventstore.Session) (paging.List[recordstate.Record], error) {
		return recordstate.List(s, of, q), nil
	})
}

// Timeline lists a record's activities, and what each trigger decided about them.
func Timeline(c *call.Call, ref data.Reference, q paging.Query) (paging.List[timeline.Entry], error) {
	return call.Query(c, func(s *eventstore.Session) (paging.List[timeline.Entry], error) {
		return timeline.Entries(s, []event.Key{record.KeyOf(c.Hasher(), ref)}, q), nil
	}, timeline.Projection.Name())
}

// ListWaits lists the requeued activities of one trigger, or of all triggers if the name is empty.
func ListWaits(c *call.Call, trigger string, q paging.Query) (paging.List[waits.Wait], error) {
	return call.Query(c, func(s *eventstore.Session) (paging.List[waits.Wait], error) { return waits.List(s, trigger, q), nil }, waits.Projection.Name())
}
