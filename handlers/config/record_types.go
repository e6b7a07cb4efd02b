package config

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/recordstate"
)

// RecordType is a declaration as the API shows it.
type RecordType struct {
	data.RecordType
	record.TypeDefinition
	UpdatedAt time.Time `json:"updated_at"`
}

func recordTypeView(t *record.DeclaredType) RecordType {
	return RecordType{t.RecordType, t.Definition, t.UpdatedAt}
}

// GetRecordType reads a declaration.
func GetRecordType(c *call.Call, of data.RecordType) (RecordType, error) {
	return call.Query(c, func(s *eventstore.Session) (RecordType, error) {
		t, err := c.ReadSubject(s, call.Moment{}, event.RecordTypeSubject(of)).RecordType(of)
		if err != nil {
			return RecordType{}, err
		}
		return recordTypeView(t), nil
	})
}

// ListRecordTypes lists the declarations.
func ListRecordTypes(c *call.Call, q paging.Query) (paging.List[RecordType], error) {
	return call.List(c, event.SubjectRecordType, q, func(cat *catalog.Catalog, name string) RecordType {
		of, _ := data.ParseRecordType(name)
		return recordTypeView(cat.RecordTypes[of])
	})
}

// SaveRecordType declares a record type. If the type has a new reference, the stored records are indexed first, so that
// referrers() never sees only some of them.
func SaveRecordType(c *call.Call, of data.RecordType, d record.TypeDefinition) (RecordType, error) {
	if err := cmp.Or(of.Check(), d.Check(of)); err != nil {
		return RecordType{}, err
	}
	indexing := false
	err := c.Configure(event.RecordTypeSubject(of), func(_ *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		d = decide.WithReferences(d, decide.ForeignKeys(cat, of))
		pending := decide.IndexRecordType(cat, of, d)
		if indexing = pending != nil; indexing {
			return pending, nil
		}
		return decide.SaveRecordType(cat, of, d), nil
	})
	if err == nil && indexing {
		err = indexRecords(c, of, d, func(tx *eventstore.Tx, cat *catalog.Catalog) error {
			return tx.EmitAll(decide.SaveRecordType(cat, of, d), nil)
		})
	}
	if err != nil {
		return RecordType{}, err
	}
	return GetRecordType(c, of)
}

// indexRecords indexes the references of one page of records in each commit, and calls finish in the last commit.
func indexRecords(c *call.Call, of data.RecordType, d record.TypeDefinition, finish func(*eventstore.Tx, *catalog.Catalog) error) (err error) {
	const page = 2000
	for before := event.Position(math.MaxInt64); before > 0 && err == nil; {
		from := before
		err = c.Node.Store.Append(c.Workspace, eventstore.Command{Actor: c.Actor, Decide: func(tx *eventstore.Tx) error {
			cat := configuration.Current(tx.Session)
			t := cat.RecordTypes[of]
			if t == nil || slices.ContainsFunc(d.References(), func(field string) bool { return !slices.Contains(t.Linked, field) }) {
				return refusal.ErrConcurrentChange.Because("%s was declared anew while its references were being indexed; send the request again", of)
			}
			found, events := recordstate.Fitting(tx.Session, recordstate.OfType(tx.Session, of, from, page))
			if len(found) == 0 {
				before = 0
				return finish(tx, cat)
			}
			for i, e := range events {
				if links := t.Links(c.Hasher(), record.DataOf(e)); links != nil {
					tx.Emit(event.Pending{Data: &record.Linked{Record: found[i].Key, Links: links}})
				}
			}
			before = found[len(found)-1].Row.Created
			return nil
		}})
	}
	return err
}

// DeleteRecordType deletes a declaration.
func DeleteRecordType(c *call.Call, of data.RecordType) error {
	return c.Configure(event.RecordTypeSubject(of), func(_ *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		return decide.DeleteRecordType(cat, of)
	})
}
