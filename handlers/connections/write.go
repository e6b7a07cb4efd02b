package connections

import (
	"slices"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/recordstate"
)

// Actor returns who a connection's writes are by.
func Actor(name string) event.Actor { return event.Actor("connection:" + name) }

// Stored counts what became of some changes.
type Stored struct {
	Written    int // created, updated or deleted
	Unchanged  int // or suppressed
	Stale      int
	SetAside   int // messages
	PassedOver int // for OnlyIfStored
}

// prepared is transactions with the keys of their records, which are worked out before the head is locked.
type prepared struct {
	connection   string
	hasher       event.Hasher
	transactions []connection.Transaction
	keys         []event.Key // one for each change, in order; zero if its record is not known
	size         int
}

func prepare(h event.Hasher, name string, transactions []connection.Transaction) *prepared {
	p := &prepared{connection: name, hasher: h, transactions: transactions}
	for _, t := range transactions {
		for _, c := range t.Changes {
			p.keys, p.size = append(p.keys, p.keyOf(c.Type, c.ID)), p.size+len(c.Data)
		}
	}
	return p
}

func (p *prepared) ref(recordType, id string) data.Reference {
	return data.Reference{RecordType: data.RecordType{Connection: p.connection, Type: recordType}, ID: id}
}

func (p *prepared) keyOf(recordType, id string) event.Key {
	if recordType == "" || id == "" {
		return event.Key{}
	}
	return record.KeyOf(p.hasher, p.ref(recordType, id))
}

func (p *prepared) prefetch(tx *eventstore.Tx) { recordstate.PrefetchData(tx.Session, p.keys...) }

// writing is one attempt to store prepared transactions.
type writing struct {
	*prepared
	runops.Transaction
	Stored

	paged event.Position      // the transaction that is open across commits
	syncs map[string]event.ID // the open full syncs, by type
	seen  map[event.ID][]event.Key

	// These are of the transaction that is being written.
	failed    []failure
	unchanged []event.Key // the records that its message leaves as they are
}

// failure is a change whose message must be set aside.
type failure struct {
	change int // its place in the transaction
	err    error
}

func (p *prepared) writing(tx *eventstore.Tx) *writing {
	return &writing{prepared: p, Transaction: runops.Transaction{Writer: runops.Writer{Hasher: p.hasher}, Tx: tx}}
}

// all emits every transaction.
func (w *writing) all() {
	keys := w.keys
	for _, t := range w.transactions {
		if t.Continues && w.paged == 0 {
			w.paged = w.Tx.Emit(event.Pending{Data: &record.TransactionOpened{Connection: w.connection}}).Position
		}
		w.plan(t, keys[:len(t.Changes)])
		before := w.Tx.Position
		w.Commit()
		if w.unchanged != nil && (w.failed != nil || connectionstate.Get(w.Tx.Session, w.connection).SetAside > 0) {
			w.Tx.Emit(event.Pending{Data: &connection.Unchanged{Ref: connection.Ref{Connection: w.connection}, Records: w.unchanged}})
		}
		w.setAside(t, keys[:len(t.Changes)], before)
		if keys = keys[len(t.Changes):]; !t.Continues {
			w.commitPaged()
		}
	}
	for sync, records := range w.seen {
		w.Tx.Emit(event.Pending{Data: &record.SyncSaw{Sync: sync, Records: records}})
	}
}

func (w *writing) commitPaged() {
	if w.paged != 0 {
		w.Tx.Emit(event.Pending{Data: &record.TransactionCommitted{Opened: w.paged}})
		w.paged = 0
	}
}

// plan decides the writes of a transaction, and notes its failures.
func (w *writing) plan(t connection.Transaction, keys []event.Key) {
	w.Options, w.failed, w.unchanged = record.WriteOptions{Silent: t.Silent, Transaction: t.Name, Paged: w.paged}, nil, nil
	if t.At.Before(w.Tx.Now) {
		w.Options.Date = t.At
	}
	for i, c := range t.Changes {
		if c.PassedOver {
			continue
		}
		written, err := w.change(c, keys[i])
		stored, _ := w.Record(keys[i])
		if sync := w.syncs[c.Type]; !sync.IsZero() && !written.Stored && stored.State == record.Live {
			if w.seen == nil {
				w.seen = map[event.ID][]event.Key{}
			}
			w.seen[sync] = append(w.seen[sync], keys[i])
		}
		if written.Change == record.Unchanged && c.Message == nil {
			w.unchanged = append(w.unchanged, keys[i])
		}
		if err != nil && stored.State != record.Tombstone {
			if c.OnFailure == nil || c.OnFailure() {
				w.failed = append(w.failed, failure{i, err})
			}
		} else {
			w.count(written.Change, err)
		}
	}
}

func (w *writing) count(change record.Change, err error) {
	switch {
	case err != nil, change == record.Unchanged, change == record.Suppressed:
		w.Unchanged++
	case change == record.Stale:
		w.Stale++
	case change == "":
		w.PassedOver++
	default:
		w.Written++
	}
}

func (w *writing) change(c connection.Change, key event.Key) (_ runops.Written, err error) {
	if c.Problem != nil {
		return runops.Written{}, c.Problem
	}
	write := record.Write{Ref: w.ref(c.Type, c.ID), Key: key, Version: c.Version}
	from := key
	if c.KeepFrom != "" {
		from = w.keyOf(c.Type, c.KeepFrom)
	}
	stored, earlier := w.Record(from)
	switch {
	case c.OnlyIfStored && !stored.HasData():
		return runops.Written{}, nil
	case c.Data == nil:
		write.Mode = record.Delete
		return w.Write(write)
	case c.Reshape != nil && earlier != nil:
		if earlier, err = w.reshape(write, c.Reshape(earlier), earlier, from == key && stored.State == record.Live); err != nil {
			return runops.Written{}, err
		}
	}
	if write.Data, err = c.Whole(earlier); err != nil {
		return runops.Written{}, err
	}
	return w.Write(write)
}

// reshape returns a record's data in the source's present shape. If the record is to be stored, it stores that data.
func (w *writing) reshape(write record.Write, reshaped, earlier data.JSON, store bool) (_ data.JSON, err error) {
	if reshaped == nil {
		return earlier, nil
	} else if store && data.CheckLimits(reshaped) == nil {
		_, err = w.Write(record.Write{Ref: write.Ref, Key: write.Key, Data: reshaped, Reshapes: true})
	}
	return reshaped, err
}

// setAside keeps the messages of a transaction's failures. The transaction's own message is kept once, however many of its items
// failed. The transaction's writes follow the position before.
func (w *writing) setAside(t connection.Transaction, keys []event.Key, before event.Position) {
	writes, shared := w.Tx.Position-before, false
	for _, f := range w.failed {
		if own := t.Changes[f.change].Message; own != nil {
			w.keep(t, connection.Kept{Error: f.err.Error(), Message: own()}, keys[f.change:f.change+1], 0)
		} else {
			shared = true
		}
	}
	if !shared {
		return
	}
	kept := connection.Keep(t.Message, t.Held, w.tried(t.Changes, keys))
	if isErased := recordstate.ErasedAmong(w.Tx.Session, keys); slices.ContainsFunc(keys, isErased) {
		kept, _ = kept.Without(isErased)
		keys = kept.Records()
	}
	w.keep(t, kept, keys, writes)
}

// tried returns what has become of the changes of the transaction that was last planned.
func (w *writing) tried(changes []connection.Change, keys []event.Key) []connection.Tried {
	tried := make([]connection.Tried, len(changes))
	for i, c := range changes {
		tried[i] = connection.Tried{Change: c, Record: keys[i]}
	}
	for _, f := range w.failed {
		tried[f.change].Failure = f.err
	}
	return tried
}

func (w *writing) keep(t connection.Transaction, kept connection.Kept, records []event.Key, writes int64) {
	aside := &connection.SetAside{Ref: connection.Ref{Connection: w.connection}, Transaction: t.Name, Writes: writes}
	aside.Copies = slices.DeleteFunc(slices.Clone(records), event.Key.IsZero)
	if t.Rereadable {
		aside.Place = w.hasher.Key("message", w.connection, t.Name, t.At.UTC().String())
	}
	// A resync sends the earlier messages again too, so a message that it sets aside must give up its earlier place in the order.
	if t.Rereadable && t.Silent {
		aside.Prev = connectionstate.KeptOfPlace(w.Tx.Session, connectionstate.Get(w.Tx.Session, w.connection), aside.Place)
	}
	w.Tx.Emit(event.Pending{Data: aside, Payload: data.Encode(kept)})
	if w.SetAside++; aside.Prev != 0 {
		earlier, _ := connectionstate.MessageIn(w.Tx.Session, w.Tx.Event(aside.Prev))
		w.Tx.Emit(earlier.Discard())
	}
}
