// Package recordstate points at each record's latest event, and keeps what goes with
// that: the indexes of declared references and of fields, the full syncs that are open, and where large transactions ended.
package recordstate

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/projections/fieldindex"
)

var pointers = table.New[[16]byte]("records", "record",
	table.Col("type", func(r *record.Record) *string { return &r.Type }),
	table.Col("state", func(r *record.Record) *int16 { return &r.State }),
	table.Col("position", func(r *record.Record) *int64 { return &r.Position }),
	table.Col("created", func(r *record.Record) *int64 { return &r.Created }),
	table.Col("seen", func(r *record.Record) *int64 { return &r.Seen }),
	table.Col("version", func(r *record.Record) *int32 { return &r.Version }),
	table.Col("length", func(r *record.Record) *int32 { return &r.Length }),
	table.Col("size", func(r *record.Record) *int32 { return &r.Size }),
	table.Col("at", func(r *record.Record) *time.Time { return &r.At }),
	table.Col("payload", func(r *record.Record) *[]byte { return (*[]byte)(&r.Payload) }),
	table.Col("terms", func(r *record.Record) *string { return (*string)(&r.Terms) }),
	table.Col("stamp", func(r *record.Record) *string { return (*string)(&r.Stamp) }),
	table.Col("paged", func(r *record.Record) *int64 { return &r.Paged }),
).WithWeight(func(r *record.Record) int { return len(r.Payload) + len(r.Terms) })

// Links are never removed. A reader checks each link against the record's data, which also makes links correct for
// reads of the past.
var links = table.NewPairs("links", "link", "record")

var syncs = table.New[string]("syncs", "type",
	table.Col("sync", func(id *event.ID) *[16]byte { return (*[16]byte)(id) }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a group of decision tables.
var Projection = projection{eventstore.Describe("records", 3, append([]*table.Shape{&pointers.Shape, &links.Shape, &syncs.Shape, &transactions.Shape}, fieldindex.Tables()...)...)}

func (projection) ReadsPayloads() bool { return true }

func (projection) Prefetch(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *record.Changed:
		Prefetch(s, f.Record)
	case *record.Reindexed:
		Prefetch(s, f.Record)
	case *record.Erased:
		Prefetch(s, f.Record)
	case *record.Stamped:
		Prefetch(s, f.Record)
	case *record.SyncSaw:
		for _, key := range f.Records {
			Prefetch(s, key)
		}
	}
}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *record.Changed:
		old := Get(s, f.Record)
		replace(s, f.Record, old, f.Apply(old, e))
		links.Add(s, f.Record, f.Links)
	case *record.Reindexed:
		old := Get(s, f.Record)
		replace(s, f.Record, old, f.Apply(old, DataOnce(s, old)))
	case *record.TypeSaved:
		fieldindex.Put(s, f.Of(), fieldindex.Of(s, f.Of()).Declare(f.Indexed, e.Position))
	case *record.TypeDeleted:
		fieldindex.Put(s, f.Of(), record.Index{})
	case *record.IndexBuilt:
		fieldindex.Put(s, f.Of(), f.Apply(fieldindex.Of(s, f.Of()), e))
	case *record.Linked:
		links.Add(s, f.Record, f.Links)
	case *record.Erased:
		replace(s, f.Record, Get(s, f.Record), f.Apply(e))
	case *record.Readmitted:
		pointers.In(s).Put(f.Record, f.Apply(e))
	case *record.Trimmed:
		pointers.In(s).Put(f.Record, f.Apply(Get(s, f.Record), e))
	case *record.Stamped:
		stamped := Get(s, f.Record)
		stamped.Stamp = f.Stamp
		pointers.In(s).Put(f.Record, stamped)
	case *record.TransactionCommitted:
		transactions.In(s).Put(f.Opened, e.Position)
	case *record.SyncOpened:
		syncs.In(s).Put(f.Of().String(), e.ID())
	case *record.SyncClosed:
		syncs.In(s).Delete(f.Of().String())
	case *record.SyncSaw:
		for _, key := range f.Records {
			record := Get(s, key)
			record.Seen = e.Position
			pointers.In(s).Put(key, record)
		}
	}
}

// replace stores a record's new row, with its entries in the index of fields. A rebuild finds no terms in a payload
// that has been erased. It still ends with the same entries, because a later event has replaced that payload.
func replace(s *eventstore.Session, key event.Key, old, next record.Record) {
	pointers.In(s).Put(key, next)
	fieldindex.Move(s, key, old, next)
}
