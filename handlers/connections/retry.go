package connections

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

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
	"github.com/onset-engine/onset/projections/recordstate"
)

// retriedAtOnce bounds the messages of one commit.
const retriedAtOnce = 32

// attempt is a message that is tried again, with the changes that it now gives.
type attempt struct {
	Message
	*prepared
	source  Source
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
	retrier := kind.Retrier(src)
	err = eachPage(c, src.Name, chosen, retriedAtOnce, func(page []event.Position) (int, error) {
		messages, err := call.Query(c, func(s *eventstore.Session) ([]Message, error) {
			messages, _ := messagesAt(s, stillSetAside(s, src.Name, page))
			return messages, nil
		})
		if err != nil {
			return 0, err
		}
		var attempts []attempt
		for _, m := range messages {
			if wanted(m) {
				attempts = append(attempts, newAttempt(c, retrier, src, m))
			}
		}
		some, err := call.Command[Settlement]{Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (Settlement, error) { return settle(tx, attempts) }}.Run(c)
		total = Settlement{total.Settled + some.Settled, total.Failed + some.Failed, cmp.Or(total.Error, some.Error)}
		return len(page), err
	})
	return total, err
}

func newAttempt(c *call.Call, retrier Retrier, src Source, m Message) attempt {
	ctx, cancel := context.WithTimeout(c.Stopping, reachTimeout)
	defer cancel()
	retried, err := Retried{}, error(nil)
	if m.kept.Reduced {
		retried.Changes = src.Map.ApplyToItems(m.kept, src.Now)
	} else {
		retried, err = retrier(ctx, m.Message)
	}
	return attempt{m, prepare(c.Hasher(), src.Name, []connection.Transaction{{Name: m.Transaction, Changes: retried.Changes}}), src, retried.Current, err}
}

// settle stores the attempts whose messages are still set aside. A new map may show that a message is about a record which has been
// erased, and the message is then erased too.
func settle(tx *eventstore.Tx, attempts []attempt) (some Settlement, _ error) {
	if err := records.CheckBacklog(tx); err != nil {
		return some, err
	}
	var toErase []event.Event
	for _, a := range attempts {
		if len(stillSetAside(tx.Session, a.connection, []event.Position{a.ID.Position()})) == 0 {
			continue
		}
		holder, err := tx.Event(connectionstate.KeptAt(tx.Session, a.ID.Position())[0]), a.err
		if err == nil {
			next, _ := connectionstate.MessageIn(tx.Session, holder)
			next.Copies = event.Distinct(slices.DeleteFunc(slices.Concat(next.Copies, a.keys), event.Key.IsZero))
			isErased := recordstate.ErasedAmong(tx.Session, next.Copies)
			err = a.store(tx, next, isErased)
			if _, current := connectionstate.MessageIn(tx.Session, holder); !current && slices.ContainsFunc(next.Copies, isErased) {
				toErase = append(toErase, holder)
			}
		}
		if err != nil {
			some.Failed, some.Error = some.Failed+1, cmp.Or(some.Error, a.source.describe(err))
		} else {
			some.Settled++
		}
	}
	erase(tx, toErase)
	return some, nil
}

// store stores all of the attempt's changes and settles the message, or stores none and keeps the message with its new error.
func (a attempt) store(tx *eventstore.Tx, next connection.Sequel, isErased func(event.Key) bool) error {
	a.prefetch(tx)
	t, w, before := a.transactions[0], a.writing(tx), tx.Position
	t.Changes = slices.Clone(t.Changes)
	for i, overtaken := range a.overtaken(tx.Session) {
		t.Changes[i].PassedOver = t.Changes[i].PassedOver || overtaken
	}
	if w.plan(t, a.keys); w.failed == nil {
		w.Commit()
		if slices.ContainsFunc(next.Copies, isErased) {
			next.Copies = nil
		}
		tx.Emit(event.Pending{Data: &connection.Settled{Sequel: next, Writes: tx.Position - before, Unchanged: w.unchanged}})
		return nil
	}
	for i, f := range w.failed {
		w.failed[i].err = errors.New(a.source.describe(f.err))
	}
	if holder := tx.Event(next.Prev); next.Prev == a.holder.Position {
		revised := next.Revise(a.kept.After(w.tried(t.Changes, a.keys)), isErased)
		if !bytes.Equal(revised.Payload, holder.Payload) || len(next.Copies) > len(event.Distinct(slices.Clone(holder.Data.(event.Copier).CopiedFrom().Copies))) {
			tx.Emit(revised)
		}
	}
	return w.failed[0].err
}

// overtaken reports for each change whether its record may already have newer data, and no version says otherwise. That data is from a
// later message, or from a later item of this message, which was stored when the message first came.
func (a attempt) overtaken(s *eventstore.Session) []bool {
	changes, types := a.transactions[0].Changes, configuration.Current(s).RecordTypes
	overtaken, later := make([]bool, len(changes)), map[event.Key]bool{}
	arrived := a.ID.Position()
	firstWrite := arrived - s.Event(arrived).Data.(*connection.SetAside).Writes
	connectionstate.PrefetchRepeats(s, a.keys)
	for i, c := range slices.Backward(changes) {
		if c.Problem != nil || c.PassedOver || a.current {
			continue
		}
		stored, last := runops.StoredRecord(s, a.keys[i])
		declared := types[a.ref(c.Type, c.ID).RecordType]
		written := connectionstate.Repeated(s, a.keys[i])
		if stored.Position >= firstWrite {
			written = max(written, arrivalOf(s, stored.Position))
		}
		if written < firstWrite || differ(declared.VersionIn(c.Version, c.Data), declared.VersionIn(stored.Stamp.Version(), last)) {
			continue
		}
		overtaken[i], later[a.keys[i]] = written > arrived || later[a.keys[i]], true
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
