package call

import (
	"errors"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// List pages through the subjects of a kind.
func List[T any](c *Call, kind event.SubjectKind, q paging.Query, show func(*catalog.Catalog, string) T) (paging.List[T], error) {
	return Query(c, func(s *eventstore.Session) (paging.List[T], error) { return configuration.List(s, kind, q, show), nil })
}

// ReadSubject returns a catalog that holds one subject and the workspace's settings, as of a moment. It sets c.Revision
// to the subject's revision.
func (c *Call) ReadSubject(s *eventstore.Session, at Moment, subject event.Subject) *catalog.Catalog {
	subjects := []event.Subject{configuration.Workspace}
	if subject != configuration.Workspace {
		subjects = append(subjects, subject)
	}
	cat := configuration.Of(s, at.Last(s), subjects...)
	c.Revision = cat.Revision(subject)
	return cat
}

func (c *Call) History(subject event.Subject, q paging.Query, unknown func(*catalog.Catalog) error) (paging.List[configuration.Revision], error) {
	return Query(c, func(s *eventstore.Session) (paging.List[configuration.Revision], error) {
		if revisions := configuration.History(s, subject, q); len(revisions.Items) > 0 {
			return revisions, nil
		}
		return paging.List[configuration.Revision]{}, unknown(catalog.New())
	})
}

// ViewTimeout is how long a read waits for its views to catch up. After that, the read is answered and marked stale.
const ViewTimeout = 2 * time.Second

// Query runs a query in one snapshot. It first waits until the named views show every acknowledged write.
func Query[T any](c *Call, query func(*eventstore.Session) (T, error), views ...string) (result T, err error) {
	if err := c.await(views...); err != nil {
		return result, c.readFailure(err)
	}
	result, err = eventstore.Ask(c.Context, c.Node.Store, c.Workspace, func(s *eventstore.Session) (T, error) {
		if err := c.check(s.Now, func(subject event.Subject) bool { return configuration.Exists(s, subject) }); err != nil {
			return result, err
		}
		return query(s)
	})
	return result, c.readFailure(err)
}

// readFailure keeps an outage after a request's commit from saying that nothing was stored.
func (c *Call) readFailure(err error) error {
	if c.committed && errors.Is(err, postgres.ErrUnavailable) {
		return postgres.ErrOutcomeUnknown.Because("the request took effect, but the database failed before the reply was read; repeat the request with the same Idempotency-Key")
	}
	return err
}

// Confirm checks that the caller's key or session is still valid. Use it in requests that do not call Query.
func (c *Call) Confirm() error {
	_, err := Query(c, func(*eventstore.Session) (struct{}, error) { return struct{}{}, nil })
	return err
}

// await waits for the evaluator and then for the views, so that a read after a write also shows the write's outcomes.
func (c *Call) await(views ...string) error {
	if len(views) == 0 {
		return nil
	}
	deadline := time.Now().Add(ViewTimeout)
	for _, names := range [][]string{{evaluator.Name}, views} {
		_, err := c.Node.Store.CatchUp(c.Context, c.Workspace, time.Until(deadline), names...)
		if errors.Is(err, eventstore.ErrBehind) {
			c.Stale = true
		} else if err != nil {
			return err
		}
	}
	return nil
}

// QueryCatalog runs a query on the whole configuration. The query must not keep the catalog, which is shared.
func QueryCatalog[T any](c *Call, query func(*catalog.Catalog, time.Time) (T, error)) (T, error) {
	return Query(c, func(s *eventstore.Session) (result T, err error) {
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) { result, err = query(cat, s.Now) })
		return result, err
	})
}
