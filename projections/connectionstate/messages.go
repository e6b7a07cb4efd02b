package connectionstate

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// repeats holds, by record, where the latest message came that left the record as it was.
var repeats = table.New[[16]byte]("connection_repeats", "record",
	table.Col("arrived", func(p *event.Position) *int64 { return p }),
)

func foldMessage(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *connection.SetAside:
		notices.In(s).Insert(e.Position, notice{since: count(s, f.Ref, 1).Since, kept: e.Position, place: f.Place})
	case *connection.Revised:
		n, _ := notices.In(s).Get(f.Message.Position())
		n.kept = e.Position
		notices.In(s).Put(f.Message.Position(), n)
	case *connection.Settled:
		count(s, f.Ref, -1)
		notices.In(s).Delete(f.Message.Position())
		repeat(s, f.Unchanged, f.Message.Position())
	case *connection.Unchanged:
		repeat(s, f.Records, e.Position)
	}
}

func count(s *eventstore.Session, of connection.Ref, more int64) connection.State {
	state := Get(s, of.Connection)
	state.SetAside += more
	states.In(s).Put(of.Connection, state)
	return state
}

func repeat(s *eventstore.Session, records []event.Key, arrived event.Position) {
	PrefetchRepeats(s, records)
	for _, record := range records {
		repeats.In(s).Put(record, max(arrived, Repeated(s, record)))
	}
}

// PrefetchRepeats asks for what Repeated reads.
func PrefetchRepeats(s *eventstore.Session, records []event.Key) {
	for _, record := range records {
		repeats.In(s).Prefetch(record)
	}
}

// Repeated returns where the latest message came that left a record as it was while others were set aside, or zero.
func Repeated(s *eventstore.Session, record event.Key) event.Position {
	arrived, _ := repeats.In(s).Get(record)
	return arrived
}

// SetAside returns the positions of up to limit of the messages that a connection has set aside before a position, newest first.
func SetAside(s *eventstore.Session, state connection.State, before event.Position, limit int) []event.Position {
	return table.Collect(s, pgx.RowTo[int64], `SELECT position `+ofConnection+` AND position < $4 ORDER BY position DESC LIMIT $5`, state.Since, false, before, limit)
}

// SetAsideAfter is like SetAside, but goes forwards from a position.
func SetAsideAfter(s *eventstore.Session, state connection.State, after event.Position, limit int) []event.Position {
	return table.Collect(s, pgx.RowTo[int64], `SELECT position `+ofConnection+` AND position > $4 ORDER BY position LIMIT $5`, state.Since, false, after, limit)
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

// KeptAt returns the positions of the events whose payloads hold some messages, which must still be set aside.
func KeptAt(s *eventstore.Session, messages ...event.Position) []event.Position {
	for _, position := range messages {
		PrefetchMessage(s, position)
	}
	kept := make([]event.Position, len(messages))
	for i, position := range messages {
		n, _ := notices.In(s).Get(position)
		kept[i] = n.kept
	}
	return kept
}

const keptOfPlace = `SELECT kept FROM onset.connection_notices WHERE workspace = $1 AND place = $2 AND kept > 0 AND since + 0 = $3 LIMIT 1`

// KeptOfPlace returns the position of the event that holds a stream's message, or zero if the message is not set aside.
func KeptOfPlace(s *eventstore.Session, state connection.State, place event.Key) event.Position {
	return table.One(s, pgx.RowTo[int64], keptOfPlace, [16]byte(place), state.Since)
}

// MessageIn reports whether an event's payload holds a message that a connection still has set aside in that form. If so, it returns
// the beginning of the message's next event.
func MessageIn(s *eventstore.Session, e event.Event) (next connection.Sequel, current bool) {
	switch f := e.Data.(type) {
	case *connection.SetAside:
		next = connection.Sequel{Ref: f.Ref, Message: e.ID(), Copied: f.Copied}
	case *connection.Revised:
		next = f.Sequel
	default:
		return next, false
	}
	n, _ := notices.In(s).Get(next.Message.Position())
	next.Prev, next.Copies = e.Position, slices.Clip(next.Copies)
	return next, n.kept == e.Position && n.since == Get(s, next.Connection).Since
}

// Holders returns the events that have held a message, from one of them back to the first.
func Holders(s *eventstore.Session, latest event.Event) []event.Event {
	holders := []event.Event{latest}
	for f, follows := latest.Data.(connection.Follower); follows && f.Earlier() != 0; f, follows = latest.Data.(connection.Follower) {
		latest = s.Event(f.Earlier())
		holders = append(holders, latest)
	}
	return holders
}
