package handlers

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/records"
)

// RecordType is a declaration as the API shows it.
type RecordType struct {
	data.RecordType
	domain.TypeDefinition
	UpdatedAt time.Time `json:"updated_at"`
}

func typeSubject(of data.RecordType) domain.Subject {
	return domain.Subject{Kind: domain.SubjectRecordType, Name: of.String()}
}

func shownType(t *domain.DeclaredType) RecordType {
	return RecordType{t.RecordType, t.Definition, t.UpdatedAt}
}

// RecordType reads a declaration.
func (c *Call) RecordType(of data.RecordType) (RecordType, error) {
	return ask(c, func(s *eventstore.Session) (RecordType, error) {
		t, err := c.read(s, Moment{}, typeSubject(of)).RecordType(of)
		if err != nil {
			return RecordType{}, err
		}
		return shownType(t), nil
	})
}

// RecordTypes lists the declarations.
func (c *Call) RecordTypes(q paging.Query) (paging.List[RecordType], error) {
	return list(c, domain.SubjectRecordType, q, func(catalog *domain.Catalog, name string) RecordType {
		of, _ := data.ParseRecordType(name)
		return shownType(catalog.RecordTypes[of])
	})
}

// SaveRecordType declares a type. A new reference is indexed for the stored
// records first, so that referrers() never sees half of them.
func (c *Call) SaveRecordType(of data.RecordType, d domain.TypeDefinition) (RecordType, error) {
	if err := cmp.Or(of.Check(), d.Check()); err != nil {
		return RecordType{}, err
	}
	indexing := false
	err := c.configure(typeSubject(of), func(_ *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		drafts := catalog.IndexRecordType(of, d)
		if indexing = drafts != nil; indexing {
			return drafts, nil
		}
		return catalog.SaveRecordType(of, d), nil
	})
	if err == nil && indexing {
		err = c.index(of, d, func(tx *eventstore.Tx, catalog *domain.Catalog) error {
			return tx.EmitAll(catalog.SaveRecordType(of, d), nil)
		})
	}
	if err != nil {
		return RecordType{}, err
	}
	return c.RecordType(of)
}

// index links a page of records in each commit, and runs finish in the last.
func (c *Call) index(of data.RecordType, d domain.TypeDefinition, finish func(*eventstore.Tx, *domain.Catalog) error) (err error) {
	const page = 2000
	for before := domain.Position(math.MaxInt64); before > 0 && err == nil; {
		from := before
		err = c.service.store.Append(c.Workspace, eventstore.Command{Actor: c.Actor, Decide: func(tx *eventstore.Tx) error {
			catalog := configuration.Current(tx.Session)
			t := catalog.RecordTypes[of]
			if t == nil || slices.ContainsFunc(d.References(), func(field string) bool { return !slices.Contains(t.Linked, field) }) {
				return domain.ErrConcurrentChange.Because("%s was declared anew while its references were being indexed; send the request again", of)
			}
			found, events := records.Fitting(tx.Session, records.OfType(tx.Session, of, from, page))
			if len(found) == 0 {
				before = 0
				return finish(tx, catalog)
			}
			for i, e := range events {
				if links := t.Links(c.hasher(), domain.RecordData(e)); links != nil {
					tx.Emit(domain.Draft{Fact: &domain.RecordLinked{Record: found[i].Key, Links: links}})
				}
			}
			before = found[len(found)-1].Row.Created
			return nil
		}})
	}
	return err
}

// DeleteRecordType forgets a declaration.
func (c *Call) DeleteRecordType(of data.RecordType) error {
	return c.configure(typeSubject(of), func(_ *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		t, err := catalog.RecordType(of)
		if err != nil {
			return nil, err
		}
		return t.Delete(), nil
	})
}
