package connections

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/paging"
)

// Message is a message that is set aside, as the API shows it.
type Message struct {
	ID          event.ID           `json:"id"`
	At          time.Time          `json:"at"`
	Transaction string             `json:"transaction,omitzero"`
	Error       string             `json:"error"`
	Message     connection.Message `json:"message" doc:"If it has been erased with one of its records, only the parts outside its items that the map reads"`
	Items       []data.JSON        `json:"items,omitzero" doc:"The items of the other records, if the message has been erased with one of its records"`
	Held        bool               `json:"held,omitzero" doc:"It came while the connection was paused, and is tried again when the connection is resumed"`

	kept   connection.Kept
	holder event.Event // whose payload is kept
}

// messagesAt reads the messages that are set aside at some positions, and returns their size too.
func messagesAt(s *eventstore.Session, positions []event.Position) (messages []Message, size int) {
	holders := s.Events(connectionstate.KeptAt(s, positions...))
	for i, e := range s.Events(positions) {
		kept := connection.KeptIn(holders[i])
		m := Message{ID: e.ID(), At: e.At, Transaction: e.Data.(*connection.SetAside).Transaction, Error: kept.Error, Message: kept.Left(), Held: kept.Held, kept: kept, holder: holders[i]}
		for i := 0; kept.Reduced && i < len(kept.Items); i++ {
			m.Items = append(m.Items, kept.Items[i].Value)
		}
		messages, size = append(messages, m), size+len(holders[i].Payload)
	}
	return messages, size
}

func stateOf(s *eventstore.Session, name string) (connection.State, error) {
	state := connectionstate.Get(s, name)
	if state.Since == 0 || state.Ending {
		_, err := catalog.ConnectionIn(catalog.New(), name)
		return state, err
	}
	return state, nil
}

// ListSetAside lists the messages that a connection has set aside, newest first.
func ListSetAside(c *call.Call, name string, q paging.Query) (paging.List[Message], error) {
	return call.Query(c, func(s *eventstore.Session) (paging.List[Message], error) {
		state, err := stateOf(s, name)
		return paging.Fill(s, q, connectionstate.SetAside(s, state, q.Before, q.Fetch()), paging.Itself, func(some []event.Position) ([]Message, int) {
			return messagesAt(s, some)
		}), err
	})
}

// Settlement says what became of the messages that were tried again or discarded.
type Settlement struct {
	Settled int    `json:"settled" doc:"How many are no longer set aside"`
	Failed  int    `json:"failed" doc:"How many failed again, and are still set aside"`
	Error   string `json:"error,omitzero" doc:"Why the first of those failed"`
}

// eachPage passes the positions of the chosen messages to settle, oldest first, which returns how many of them it has dealt with. If
// none is chosen, it passes all that are set aside by now.
func eachPage(c *call.Call, name string, chosen []event.ID, limit int, settle func([]event.Position) (int, error)) error {
	c.Idempotency = nil // the request takes several commits, and repeating it does no harm
	var after, end event.Position
	for c.Stopping.Err() == nil {
		page, err := call.Query(c, func(s *eventstore.Session) ([]event.Position, error) {
			state, err := stateOf(s, name)
			positions := connectionstate.SetAsideAfter(s, state, after, limit)
			if end = cmp.Or(end, s.Position); chosen != nil && err == nil {
				positions, err = positionsOf(s, state, chosen, after, limit)
			}
			return slices.DeleteFunc(positions, func(p event.Position) bool { return p > end }), err
		})
		if err != nil || len(page) == 0 {
			return err
		}
		n, err := settle(page)
		if err != nil {
			return err
		}
		after = page[n-1]
	}
	return c.Stopping.Err()
}

// positionsOf returns the next page of the chosen messages. For the first page, it refuses an id that is not set aside.
func positionsOf(s *eventstore.Session, state connection.State, chosen []event.ID, after event.Position, limit int) (positions []event.Position, _ error) {
	for _, id := range chosen {
		isSetAside := id.Position() > after && connectionstate.IsSetAside(s, state, id.Position())
		if after == 0 {
			if _, exists := s.Named(id); !exists || !isSetAside {
				return nil, connection.ErrUnknownMessage.Because("%s has no message %s set aside", state.Connection, id)
			}
		}
		if isSetAside {
			positions = append(positions, id.Position())
		}
	}
	slices.Sort(positions)
	positions = slices.Compact(positions)
	return positions[:min(len(positions), limit)], nil
}

// stillSetAside leaves out the messages that have been settled since they were listed.
func stillSetAside(s *eventstore.Session, name string, messages []event.Position) []event.Position {
	state := connectionstate.Get(s, name)
	for _, position := range messages {
		connectionstate.PrefetchMessage(s, position)
	}
	return slices.DeleteFunc(slices.Clone(messages), func(position event.Position) bool { return !connectionstate.IsSetAside(s, state, position) })
}

// erase removes the payloads in which some messages have been kept. It takes the latest holder of each.
func erase(tx *eventstore.Tx, latest []event.Event) {
	var positions []event.Position
	for _, e := range latest {
		for _, holder := range connectionstate.Holders(tx.Session, e) {
			if holder.Size > 0 {
				positions = append(positions, holder.Position)
			}
		}
	}
	if slices.Sort(positions); positions != nil {
		tx.ErasePayloads(event.ID{}, positions)
	}
}

// discardedAtOnce bounds the messages of one commit. Each commit makes the work that is under way start again, so they should be few.
const discardedAtOnce = 2000

// Discard drops messages that are set aside: the chosen ones, or all. It erases them too, because no later erasure could find a record
// that the map did not name.
func Discard(c *call.Call, name string, chosen []event.ID) (total Settlement, err error) {
	err = eachPage(c, name, chosen, discardedAtOnce, func(page []event.Position) (fitting int, _ error) {
		n, err := call.Command[int]{Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (int, error) {
			fitting = tx.Erasable(page)
			holders := tx.EventsAt(connectionstate.KeptAt(tx.Session, stillSetAside(tx.Session, name, page[:fitting])...))
			for _, holder := range holders {
				next, _ := connectionstate.MessageIn(tx.Session, holder)
				tx.Emit(next.Discard())
			}
			erase(tx, holders)
			return len(holders), nil
		}}.Run(c)
		total.Settled += n
		return fitting, err
	})
	return total, err
}
