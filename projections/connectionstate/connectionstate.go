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
	table.Col("lagging", func(s *connection.State) *bool { return &s.Lagging }),
	table.Col("claim", func(s *connection.State) *[16]byte { return (*[16]byte)(&s.Claim) }),
	table.Col("ending", func(s *connection.State) *bool { return &s.Ending }),
)

// notice is a gap, or a message that is set aside. Its key is its event's position.
type notice struct {
	since event.Position // of the connection
	kept  event.Position // the event whose payload holds the message
	isGap bool
}

var notices = table.New[int64]("connection_notices", "position",
	table.Col("since", func(n *notice) *int64 { return &n.since }),
	table.Col("kept", func(n *notice) *int64 { return &n.kept }),
	table.Col("gap", func(n *notice) *bool { return &n.isGap }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a group of decision tables.
var Projection = projection{eventstore.Describe("connections", 1, &states.Shape, &notices.Shape)}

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
	case *connection.SetAside:
		notices.In(s).Insert(e.Position, notice{since: Get(s, f.Connection).Since, kept: e.Position})
	case *connection.Reduced:
		notices.In(s).Put(f.Message.Position(), notice{since: Get(s, f.Connection).Since, kept: e.Position})
	case *connection.Settled:
		notices.In(s).Delete(f.Message.Position())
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

// SetAside returns the positions of up to limit of the messages that a connection has set aside before a position, newest first.
func SetAside(s *eventstore.Session, state connection.State, before event.Position, limit int) []event.Position {
	return table.Collect(s, pgx.RowTo[int64], `SELECT position `+ofConnection+` AND position < $4 ORDER BY position DESC LIMIT $5`, state.Since, false, before, limit)
}

// SetAsideAfter is like SetAside, but goes forwards from a position.
func SetAsideAfter(s *eventstore.Session, state connection.State, after event.Position, limit int) []event.Position {
	return table.Collect(s, pgx.RowTo[int64], `SELECT position `+ofConnection+` AND position > $4 ORDER BY position LIMIT $5`, state.Since, false, after, limit)
}

// CountSetAside counts the messages that a connection has set aside.
func CountSetAside(s *eventstore.Session, state connection.State) int64 {
	return table.One(s, pgx.RowTo[int64], `SELECT count(*) `+ofConnection, state.Since, false)
}

// PrefetchMessage asks for what IsSetAside reads.
func PrefetchMessage(s *eventstore.Session, position event.Position) {
	notices.In(s).Prefetch(position)
}

// IsSetAside reports whether the event at a position holds a message that a connection still has set aside.
func IsSetAside(s *eventstore.Session, state connection.State, position event.Position) bool {
	n, found := notices.In(s).Get(position)
	return found && !n.isGap && n.since == state.Since
}

// KeptAt returns the events whose payloads hold the messages that were set aside at some positions, and still are.
func KeptAt(s *eventstore.Session, messages []event.Position) []event.Event {
	for _, position := range messages {
		PrefetchMessage(s, position)
	}
	kept := make([]event.Position, len(messages))
	for i, position := range messages {
		n, _ := notices.In(s).Get(position)
		kept[i] = n.kept
	}
	return s.Events(kept)
}

// MessageIn returns the message that an event's payload holds, and reports whether a connection still has it set aside in that form.
func MessageIn(s *eventstore.Session, e event.Event) (of connection.Ref, message event.ID, current bool) {
	switch f := e.Data.(type) {
	case *connection.SetAside:
		of, message = f.Ref, e.ID()
	case *connection.Reduced:
		of, message = f.Ref, f.Message
	default:
		return of, message, false
	}
	n, _ := notices.In(s).Get(message.Position())
	return of, message, n.kept == e.Position && n.since == Get(s, of.Connection).Since
}

// Needs reports whether a connection still needs an event's payload, which retention must then keep.
func Needs(s *eventstore.Session, e event.Event) bool {
	if f, failed := e.Data.(*connection.Failed); failed {
		return Get(s, f.StateKey()).Failure == e.Position
	}
	_, _, current := MessageIn(s, e)
	return current
}
