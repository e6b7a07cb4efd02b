package configuration

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/paging"
)

// living finds the event with which each subject that is still there began.
const living = `
SELECT position, name FROM onset.configuration c
WHERE workspace = $1 AND kind = $2 AND position < $3 AND NOT removal
  AND coalesce((SELECT removal FROM onset.configuration
                WHERE workspace = $1 AND kind = $2 AND kind <> '' AND name = c.name AND position < c.position
                ORDER BY name DESC, position DESC LIMIT 1), true)
  AND NOT EXISTS (SELECT FROM onset.configuration
                  WHERE workspace = $1 AND kind = $2 AND kind <> '' AND name = c.name AND position > c.position AND removal OFFSET 0)
ORDER BY position DESC LIMIT $4`

type origin struct {
	Position domain.Position
	Name     string
}

// List pages through the subjects of a kind, the newest made first. Build gets
// some names, and a catalog that holds them and the workspace's settings.
func List[T any](s *eventstore.Session, kind domain.SubjectKind, q paging.Query, build func(*domain.Catalog, []string) []T) paging.List[T] {
	origins := eventstore.Collect(s, pgx.RowToStructByPos[origin], living, kind, q.Before, q.Fetch())
	return paging.Fill(s, q, origins, func(o origin) domain.Position { return o.Position }, func(some []origin) ([]T, int) {
		subjects, names := []domain.Subject{Workspace}, []string{}
		for _, o := range some {
			subjects, names = append(subjects, domain.Subject{Kind: kind, Name: o.Name}), append(names, o.Name)
		}
		return build(Of(s, s.Position, subjects...), names), 0
	})
}

// Revision is one change to a subject.
type Revision struct {
	Position domain.Position             `json:"position"`
	At       time.Time                   `json:"at"`
	Type     string                      `json:"type"`
	Actor    domain.Actor                `json:"actor"`
	Changes  map[string]data.FieldChange `json:"changes"`
	Before   data.JSON                   `json:"before"`
	After    data.JSON                   `json:"after"`
}

const revisionsOf = `
SELECT position FROM onset.configuration
WHERE workspace = $1 AND kind = $2 AND kind <> '' AND name = $3 AND position < $4
ORDER BY name DESC, position DESC LIMIT $5`

// History pages through the changes to a subject, also one that was deleted.
func History(s *eventstore.Session, subject domain.Subject, q paging.Query) paging.List[Revision] {
	positions := eventstore.Collect(s, pgx.RowTo[int64], revisionsOf, subject.Kind, subject.Name, q.Before, q.Fetch())
	return paging.Fill(s, q, positions, paging.Itself, func(some []domain.Position) (revisions []Revision, size int) {
		c, events := Of(s, some[len(some)-1]-1, subject), s.Events(some)
		revisions = make([]Revision, len(events))
		for i := len(events) - 1; i >= 0; i-- {
			e := events[i]
			before, after := Change(c, e)
			revisions[i] = Revision{e.Position, e.At, e.Fact.Type(), e.Actor, data.Changes(before, after), before, after}
			size += len(before) + len(after)
		}
		return revisions, size
	})
}

// Change applies a configuration event, and shows its subject on both sides of it.
func Change(c *domain.Catalog, e domain.Event) (before, after data.JSON) {
	subject := e.Fact.(domain.Configuration).Subject()
	before = c.Describe(subject)
	c.Apply(e)
	return before, c.Describe(subject)
}
