// Package connectionstate keeps how far each connection has read its source, with its gaps and the messages that it has set aside.
// Its tables are decision tables: a cursor moves in the same commit as its writes, so a change is stored once on any number of nodes.
package connectionstate

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

var states = table.New[string]("connections", "name",
	table.Col("connection", func(s *connection.State) *string { return &s.Connection }),
	table.Col("kind", func(s *connection.State) *string { return (*string)(&s.Kind) }),
	table.Col("since", func(s *connection.State) *int64 { return &s.Since }),
	table.Col("changed", func(s *connection.State) *int64 { return &s.Changed }),
	table.Col("paused_at", func(s *connection.State) *time.Time { return &s.PausedAt }),
	table.Col("advanced", func(s *connection.State) *int64 { return &s.Advanced }),
	table.Col("noted", func(s *connection.State) *int64 { return &s.Noted }),
	table.Col("paged", func(s *connection.State) *int64 { return &s.Paged }),
	table.Col("resync", func(s *connection.State) *int64 { return &s.Resync }),
	table.Col("failure", func(s *connection.State) *int64 { return &s.Failure }),
	table.Col("set_aside", func(s *connection.State) *int64 { return &s.SetAside }),
	table.Col("lagging", func(s *connection.State) *bool { return &s.Lagging }),
	table.Col("claim", func(s *connection.State) *[16]byte { return (*[16]byte)(&s.Claim) }),
	table.Col("ending", func(s *connection.State) *bool { return &s.Ending }),
)

// notice is a gap, or a message that is set aside. Its key is its event's position.
type notice struct {
	since event.Position // of the connection
	kept  event.Position // the event whose payload holds the message
	place event.Key
	isGap bool
}

var notices = table.New[int64]("connection_notices", "position",
	table.Col("since", func(n *notice) *int64 { return &n.since }),
	table.Col("kept", func(n *notice) *int64 { return &n.kept }),
	table.Col("place", func(n *notice) *[16]byte { return (*[16]byte)(&n.place) }),
	table.Col("gap", func(n *notice) *bool { return &n.isGap }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a group of decision tables.
var Projection = projection{eventstore.Describe("connections", 1, &states.Shape, &notices.Shape, &repeats.Shape)}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *connection.Claimed:
		old := Get(s, f.Connection)
		end(s, connection.State{Connection: old.Connection, Kind: old.Kind, Since: old.Since, Claim: old.Claim}, e)
		states.In(s).Put(f.Connection, f.Apply(old, e))
	case connection.Progress:
		states.In(s).Put(f.StateKey(), f.Apply(Get(s, f.StateKey()), e))
	case *connection.Deleted:
		end(s, Get(s, f.Connection), e)
		states.In(s).Delete(f.Connection)
	case *connection.Released:
		states.In(s).Delete(f.StateKey())
	case *connection.Gap:
		notices.In(s).Insert(e.Position, notice{since: Get(s, f.Connection).Since, isGap: true})
	default:
		foldMessage(s, e)
	}
}

func end(s *eventstore.Session, old connection.State, e event.Event) {
	if ended := old.Ended(e); !old.Claim.IsZero() {
		states.In(s).Put(ended.Key(), ended)
	}
}

// Prefetch asks for a state to be loaded with the next read.
func Prefetch(s *eventstore.Session, key string) { states.In(s).Prefetch(key) }

// Get reads a state by its key. It is zero if there is none.
func Get(s *eventstore.Session, key string) connection.State {
	state, _ := states.In(s).Get(key)
	return state
}

// All reads the states of a workspace's connections, and of the claims that are left.
func All(s *eventstore.Session) (all []connection.State) {
	for _, found := range states.In(s).Where(`true ORDER BY name`) {
		all = append(all, found.Row)
	}
	return all
}

// Cursor returns what a connection's reader last stored.
func Cursor(s *eventstore.Session, state connection.State) (cursor, notes data.JSON) {
	if f, found := s.Event(state.Advanced).Data.(*connection.Advanced); found {
		cursor = f.Cursor
	}
	if f, found := s.Event(state.Noted).Data.(*connection.Advanced); found {
		notes = f.Notes
	}
	return cursor, notes
}

const ofConnection = `FROM onset.connection_notices WHERE workspace = $1 AND since = $2 AND since > 0 AND gap = $3`

// Gaps returns the positions of up to limit of a connection's gaps, newest first.
func Gaps(s *eventstore.Session, state connection.State, limit int) []event.Position {
	return table.Collect(s, pgx.RowTo[int64], `SELECT position `+ofConnection+` ORDER BY position DESC LIMIT $4`, state.Since, true, limit)
}

// Needs reports whether a connection still needs an event's payload, which retention must then keep.
func Needs(s *eventstore.Session, e event.Event) bool {
	if f, failed := e.Data.(*connection.Failed); failed {
		return Get(s, f.StateKey()).Failure == e.Position
	}
	_, current := MessageIn(s, e)
	return current
}
