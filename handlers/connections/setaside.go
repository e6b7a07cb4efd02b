package connections

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/paging"
)

// Message is a message that is set aside, as the API shows it.
type Message struct {
	ID          event.ID           `json:"id"`
	At          time.Time          `json:"at"`
	Transaction string             `json:"transaction,omitzero"`
	Error       string             `json:"error"`
	Message     connection.Message `json:"message" doc:"Empty if it has been erased with one of its records"`
	Items       []data.JSON        `json:"items,omitzero" doc:"The items of the other records, if the message has been erased with one of its records"`
	Held        bool               `json:"held,omitzero" doc:"It came while the connection was paused, and is tried again when the connection is resumed"`

	kept connection.Kept
}

// messagesAt reads the messages that are set aside at some positions, and returns their size too.
func messagesAt(s *eventstore.Session, positions []event.Position) (messages []Message, size int) {
	holders := connectionstate.KeptAt(s, positions)
	for i, e := range s.Events(positions) {
		kept := connection.KeptIn(holders[i])
		m := Message{ID: e.ID(), At: e.At, Transaction: e.Data.(*connection.SetAside).Transaction, Error: kept.Error, Message: kept.Message, Held: kept.Held, kept: kept}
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

// settledAtOnce bounds the messages of one commit.
const settledAtOnce = 32

// eachPage passes the chosen messages to settle, oldest first. If none is chosen, it passes all that are set aside by now.
func eachPage(c *call.Call, name string, chosen []event.ID, settle func([]Message) error) error {
	var after, end event.Position
	for c.Stopping.Err() == nil {
		page, err := call.Query(c, func(s *eventstore.Session) (page []Message, _ error) {
			state, err := stateOf(s, name)
			positions := connectionstate.SetAsideAfter(s, state, after, settledAtOnce)
			if end = cmp.Or(end, s.Position); chosen != nil && err == nil {
				positions, err = positionsOf(s, state, chosen, after)
			}
			page, _ = messagesAt(s, slices.DeleteFunc(positions, func(p event.Position) bool { return p > end }))
			return page, err
		})
		if err != nil || page == nil {
			return err
		} else if err := settle(page); err != nil {
			return err
		}
		after = page[len(page)-1].ID.Position()
	}
	return c.Stopping.Err()
}

// positionsOf returns the next page of the chosen messages. For the first page, it refuses an id that is not set aside.
func positionsOf(s *eventstore.Session, state connection.State, chosen []event.ID, after event.Position) (positions []event.Position, _ error) {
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
	return positions[:min(len(positions), settledAtOnce)], nil
}

// settle takes a message off the list, and reports whether it was on it. If store is set and fails, the message stays.
func settle(tx *eventstore.Tx, name string, m Message, store func() error) (settled bool, _ error) {
	before := tx.Position
	if !connectionstate.IsSetAside(tx.Session, connectionstate.Get(tx.Session, name), m.ID.Position()) {
		return false, nil
	} else if store != nil {
		if err := store(); err != nil {
			return false, err
		}
	}
	tx.Emit(event.Pending{Data: &connection.Settled{Ref: connection.Ref{Connection: name}, Message: m.ID, Discarded: store == nil, Writes: tx.Position - before}})
	return true, nil
}

// Discard drops messages that are set aside: the chosen ones, or all.
func Discard(c *call.Call, name string, chosen []event.ID) (total Settlement, err error) {
	c.Idempotency = nil // the request takes several commits, and repeating it does no harm
	err = eachPage(c, name, chosen, func(page []Message) error {
		n, err := call.Command[int]{Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (n int, _ error) {
			for _, m := range page {
				if settled, _ := settle(tx, name, m, nil); settled {
					n++
				}
			}
			return n, nil
		}}.Run(c)
		total.Settled += n
		return err
	})
	return total, err
}

// attempt is a message that is tried again, with the changes that it now gives.
type attempt struct {
	Message
	*prepared
	current bool
	err     error
}

// Retry tries messages again under the connection's present definition: the chosen ones, or all.
func (svc *Service) Retry(c *call.Call, name string, chosen []event.ID) (Settlement, error) {
	src, err := svc.sourceFor(c, name, connection.Definition{})
	if err != nil {
		return Settlement{}, err
	}
	return retry(c, svc.kinds[src.Kind], src, chosen, func(Message) bool { return true })
}

func retry(c *call.Call, kind Kind, src Source, chosen []event.ID, wanted func(Message) bool) (total Settlement, err error) {
	name := src.Name
	c.Idempotency = nil // as in Discard
	err = eachPage(c, name, chosen, func(page []Message) error {
		var attempts []attempt
		for _, m := range page {
			if wanted(m) {
				attempts = append(attempts, newAttempt(c, kind, src, m))
			}
		}
		some, err := call.Command[Settlement]{Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (some Settlement, _ error) {
			if err := records.CheckBacklog(tx); err != nil {
				return some, err
			}
			for _, a := range attempts {
				if settled, err := settle(tx, name, a.Message, func() error { return a.store(tx) }); err != nil {
					some.Failed, some.Error = some.Failed+1, cmp.Or(some.Error, src.describe(err))
				} else if settled {
					some.Settled++
				}
			}
			return some, nil
		}}.Run(c)
		total = Settlement{total.Settled + some.Settled, total.Failed + some.Failed, cmp.Or(total.Error, some.Error)}
		return err
	})
	return total, err
}

func newAttempt(c *call.Call, kind Kind, src Source, m Message) attempt {
	ctx, cancel := context.WithTimeout(c.Stopping, reachTimeout)
	defer cancel()
	retried, err := Retried{}, error(nil)
	if m.kept.Reduced {
		retried.Changes, err = src.Map.ApplyToItems(m.kept, src.Now)
	} else {
		retried, err = kind.Retry(ctx, src, m.Message)
	}
	return attempt{m, prepare(c.Hasher(), src.Name, []connection.Transaction{{Name: m.Transaction, Changes: retried.Changes}}), retried.Current, err}
}

// store stores all of the attempt's changes, or none.
func (a attempt) store(tx *eventstore.Tx) error {
	if a.err != nil {
		return a.err
	}
	a.prefetch(tx)
	t, keys, overtaken := a.transactions[0], []event.Key(nil), a.overtaken(tx.Session)
	t.Changes = nil
	for i, c := range a.transactions[0].Changes {
		if !overtaken[i] {
			t.Changes, keys = append(t.Changes, c), append(keys, a.keys[i])
		}
	}
	w := a.writing(tx)
	if w.plan(t, keys); w.failed != nil {
		return w.failed[0].err
	}
	w.Commit()
	return nil
}

// overtaken reports for each change whether its record may already have newer data, and no version says otherwise. That data is from a
// later message, or from a later item of this message, which was stored when the message first came.
func (a attempt) overtaken(s *eventstore.Session) []bool {
	changes, types := a.transactions[0].Changes, configuration.Current(s).RecordTypes
	overtaken, later := make([]bool, len(changes)), map[event.Key]bool{}
	arrived := a.ID.Position()
	firstWrite := arrived - s.Event(arrived).Data.(*connection.SetAside).Writes
	for i, c := range slices.Backward(changes) {
		if c.Problem != nil || c.PassedOver || a.current {
			continue
		}
		stored, last := runops.StoredRecord(s, a.keys[i])
		declared := types[a.ref(c.Type, c.ID).RecordType]
		if stored.Position < firstWrite || differ(declared.VersionIn(c.Version, c.Data), declared.VersionIn(stored.Stamp.Version(), last)) {
			continue
		}
		written := arrivalOf(s, stored.Position)
		overtaken[i], later[a.keys[i]] = written > arrived || written >= firstWrite && later[a.keys[i]], true
	}
	return overtaken
}

// differ reports whether both versions are there, and are not equal.
func differ(a, b data.Ordinal) bool {
	order, comparable := a.Compare(b)
	return a.Scale != data.NoScale && b.Scale != data.NoScale && (!comparable || order != 0)
}

// arrivalOf returns where a write's message reached the log. That is the write itself, unless the message was set aside first.
func arrivalOf(s *eventstore.Session, write event.Position) event.Position {
	if f, trims := s.Event(write).Data.(*record.Trimmed); trims { // retention has put this event after the deletion
		write = f.Prev
	}
	end := write
	if f, changes := s.Event(write).Data.(*record.Changed); changes {
		end = max(end, f.Ends)
	}
	if end < s.Position {
		if f, settles := s.Event(end + 1).Data.(*connection.Settled); settles && write > end-f.Writes {
			return f.Message.Position()
		}
	}
	return write
}
