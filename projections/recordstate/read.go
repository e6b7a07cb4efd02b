package recordstate

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/projections/paging"
)

// readAhead bounds the data that one PrefetchData loads before it is needed.
const readAhead = 32 << 20

// Prefetch asks for a record's pointer to be loaded with the next read.
func Prefetch(s *eventstore.Session, key event.Key) { pointers.In(s).Prefetch(key) }

// PrefetchData asks for records' pointers, and then for their data.
func PrefetchData(s *eventstore.Session, keys ...event.Key) {
	for _, key := range keys {
		Prefetch(s, key)
	}
	pointers.In(s).Then(func() {
		for i, size := 0, 0; i < len(keys) && size < readAhead; i++ {
			if r := Get(s, keys[i]); r.HasData() {
				PrefetchLatest(s, r)
				size += int(r.Size)
			}
		}
	})
}

// Get reads a record's pointer. The pointer is zero if the record never existed.
func Get(s *eventstore.Session, key event.Key) record.Record {
	r, _ := pointers.In(s).Get(key)
	return r
}

// Data returns a live record's data, or nil.
func Data(s *eventstore.Session, key event.Key) data.JSON {
	if r := Get(s, key); r.State == record.Live {
		return LastData(s, r)
	}
	return nil
}

// PrefetchLatest asks for a record's latest event, unless its row holds the payload.
func PrefetchLatest(s *eventstore.Session, r record.Record) {
	if r.Payload == nil {
		s.PrefetchEvent(r.Position)
	}
}

// LastData returns the data of a record that is live, or the last data of one that was deleted.
func LastData(s *eventstore.Session, r record.Record) data.JSON {
	if r.Payload == nil {
		return record.DataOf(s.Event(r.Position))
	}
	return record.DataOf(event.Event{Payload: r.Payload})
}

// DataOnce is LastData for a caller that goes through many records. The session keeps none of their data.
func DataOnce(s *eventstore.Session, r record.Record) data.JSON {
	if r.Payload == nil {
		r.Payload = s.PayloadAt(r.Position)
	}
	return record.DataOf(event.Event{Payload: r.Payload})
}

// Latest returns a record's latest event. If the row holds the payload, the log is not read, and
// the event's data says only which record it is and which version.
func Latest(s *eventstore.Session, key event.Key, r record.Record) event.Event {
	if r.Payload == nil {
		return s.Event(r.Position)
	}
	connection, recordType, _ := strings.Cut(r.Type, "/")
	return event.Event{
		Workspace: s.Workspace, Position: r.Position, At: r.At.UTC(), Payload: r.Payload, Size: r.Size,
		Data: &record.Changed{Connection: connection, RecordType: recordType, ChainLink: record.ChainLink{Record: key}, Version: r.Version, WriteOptions: record.WriteOptions{Paged: r.Paged}},
	}
}

// Reference returns the connection, type and id of a record. It returns nil if the id was erased or has expired.
func Reference(s *eventstore.Session, key event.Key) *data.Reference {
	if r := Get(s, key); r.HasData() {
		if ref := record.RefOf(Latest(s, key, r)); ref.ID != "" {
			return &ref
		}
	}
	return nil
}

// Linked returns each link with the records that were ever indexed under it.
func Linked(s *eventstore.Session, targets []event.Key) []table.Pair {
	return links.Pointing(s, targets)
}

// ownersOfLink has a range in place of an equality, so that the index is read backwards. The rows that were written
// last then tend to come first.
const ownersOfLink = `
SELECT record FROM onset.links WHERE workspace = $1 AND workspace > 0 AND target BETWEEN $2 AND $2 ORDER BY target DESC LIMIT $3`

// LinkedTo reads up to limit of the records that were ever indexed under a link.
func LinkedTo(s *eventstore.Session, target event.Key, limit int) (found []Found) {
	keys := table.Collect(s, pgx.RowTo[[16]byte], ownersOfLink, [16]byte(target), limit)
	for _, key := range keys {
		Prefetch(s, key)
	}
	for _, key := range keys {
		found = append(found, Found{Key: key, Row: Get(s, key)})
	}
	return found
}

// OpenSync returns the id of a type's open full sync, or zero.
func OpenSync(s *eventstore.Session, of data.RecordType) event.ID {
	id, _ := syncs.In(s).Get(of.String())
	return id
}

// Found is a record's pointer with its key.
type Found = table.Found[[16]byte, record.Record]

const ofType = `type COLLATE "C" = $2 AND created > 0 AND created < $3 AND state = 1 ORDER BY created DESC LIMIT $4`

// OfType reads up to limit live records that were created before a position, newest first.
func OfType(s *eventstore.Session, of data.RecordType, before event.Position, limit int) []Found {
	return pointers.In(s).Where(ofType, of.String(), before, limit)
}

// Unseen is OfType for the records that nobody has written, and no sync has
// seen, since a sync opened.
func Unseen(s *eventstore.Session, of data.RecordType, sync event.ID, before event.Position, limit int) []Found {
	return pointers.In(s).Where(`greatest(position, seen) < $5 AND `+ofType, of.String(), before, limit, sync.Position())
}

// Fitting reads the data of as many of the records as fit in about readAhead bytes. It returns those records and
// their events.
func Fitting(s *eventstore.Session, found []Found) ([]Found, []event.Event) {
	return FittingIn(s, found, readAhead)
}

// FittingIn is Fitting for another number of bytes.
func FittingIn(s *eventstore.Session, found []Found, bytes int) ([]Found, []event.Event) {
	n := 0
	for size := 0; n < len(found) && size < bytes; n++ {
		PrefetchLatest(s, found[n].Row)
		size += int(found[n].Row.Size)
	}
	events := make([]event.Event, n)
	for i, f := range found[:n] {
		events[i] = Latest(s, f.Key, f.Row)
	}
	return found[:n], events
}

// Census counts a type's live records, and those that a sync has not seen.
type Census struct{ Total, Unseen int64 }

const census = `
SELECT count(*), count(*) FILTER (WHERE greatest(position, seen) < $3)
FROM onset.records WHERE workspace = $1 AND type COLLATE "C" = $2 AND created > 0 AND state = 1`

// Count returns the Census of a type for a sync.
func Count(s *eventstore.Session, of data.RecordType, sync event.ID) Census {
	return table.One(s, pgx.RowToStructByPos[Census], census, of.String(), sync.Position())
}

// Record is a record as the API shows it.
type Record struct {
	ID        string    `json:"id"`
	Data      data.JSON `json:"data"`
	Version   int32     `json:"version" doc:"How many activities the record has had"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Shown reads a record out of the event that holds it.
func Shown(e event.Event) Record {
	return Record{record.RefOf(e).ID, record.DataOf(e), e.Data.(*record.Changed).Version, e.At}
}

// List pages through a type's records, most recently created first.
func List(s *eventstore.Session, of data.RecordType, q paging.Query) paging.List[Record] {
	found := OfType(s, of, q.Before, q.Fetch())
	return paging.Fill(s, q, found, func(f Found) event.Position { return f.Row.Created }, func(some []Found) (items []Record, size int) {
		for _, f := range some {
			PrefetchLatest(s, f.Row)
		}
		for _, f := range some {
			items, size = append(items, Shown(Latest(s, f.Key, f.Row))), size+int(f.Row.Size)
		}
		return items, size
	})
}

// Newest returns the data of the record of a type that was created last, or nil.
func Newest(s *eventstore.Session, of data.RecordType) data.JSON {
	if newest := OfType(s, of, s.Position+1, 1); len(newest) > 0 {
		return Data(s, newest[0].Key)
	}
	return nil
}

// ErasedAmong loads some records, and returns a test of whether one of them has been erased.
func ErasedAmong(s *eventstore.Session, keys []event.Key) func(event.Key) bool {
	for _, key := range keys {
		Prefetch(s, key)
	}
	return func(key event.Key) bool { return Get(s, key).State == record.Tombstone }
}
