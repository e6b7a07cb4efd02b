package connections

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/projections/connectionstate"
)

// A reader should put no more than this in one Batch, so that other writers are not kept waiting, and so that the events are
// still in memory when their runs begin.
const (
	PageChanges = 2000
	PageBytes   = 4 << 20
)

// errSuperseded stops a reader whose connection has been changed, or whose work another node has taken over.
var errSuperseded = errors.New("the connection has been changed, or another node is reading it")

// Batch is what one commit stores.
type Batch struct {
	Transactions []connection.Transaction
	// Cursor says where to go on after the batch. If it is nil, the cursor stays as it is.
	Cursor data.JSON
	// Notes, if set, replaces the notes.
	Notes data.JSON
	// NotesAfter, if set, gives Notes once the changes have been decided, for notes that depend on which of them failed.
	NotesAfter func() data.JSON
	// Gap, if set, says that changes have been missed. It also ends a transaction that is open.
	Gap string
	// Resynced says that the request for a resync has been served, or is now in the notes.
	Resynced bool
}

// Sink is where a reader puts what it reads. Only Report may be called by several goroutines at once.
type Sink struct {
	Source
	// Resync says that someone has asked for the source to be read whole again.
	Resync bool
	// Force lets that resync delete any number of records.
	Force bool

	svc       *Service
	workspace event.WorkspaceID
	state     connection.State
	syncs     map[string]event.ID
	report    atomic.Pointer[connection.Report]
	recovered atomic.Bool
}

// Now returns the engine's time.
func (k *Sink) Now() time.Time { return k.svc.node.Store.Clock.At(time.Now()).UTC() }

// Report replaces what users see of the reader's lag and progress.
func (k *Sink) Report(r connection.Report) { k.report.Store(&r) }

// commit runs a command, unless the connection's state has changed since the sink last saw it. That is what lets each change be
// stored once, whatever becomes of the lease.
func (k *Sink) commit(size int, prefetch func(*eventstore.Tx), decide func(*eventstore.Tx) error) error {
	var after connection.State
	err := k.svc.node.Store.Append(k.workspace, eventstore.Command{
		Actor: Actor(k.Name), Size: size, Intake: true,
		Prefetch: func(tx *eventstore.Tx) {
			if connectionstate.Prefetch(tx.Session, k.state.Key()); prefetch != nil {
				prefetch(tx)
			}
		},
		Decide: func(tx *eventstore.Tx) error {
			if now := connectionstate.Get(tx.Session, k.state.Key()); now.Changed != k.state.Changed || now.Advanced != k.state.Advanced || now.Claim != k.state.Claim {
				return errSuperseded
			}
			err := decide(tx)
			after = connectionstate.Get(tx.Session, k.state.Key())
			return err
		},
	})
	if err == nil {
		k.state = after
	}
	return err
}

// Store stores a batch with its cursor in one commit. It waits while the workspace's triggers are too far behind. Once it has
// returned without an error, the batch may be acknowledged to the source.
func (k *Sink) Store(ctx context.Context, b Batch) (stored Stored, _ error) {
	p := prepare(k.svc.node.Vault.Hasher(k.workspace), k.Name, b.Transactions)
	if b.Cursor == nil {
		b.Cursor = k.Cursor
	}
	err := whenPossible(ctx, func() error {
		return k.commit(p.size, p.prefetch, func(tx *eventstore.Tx) (err error) {
			stored, err = k.emit(tx, p, &b)
			return err
		})
	})
	if err != nil {
		return stored, err
	}
	if k.Cursor, k.Resync = b.Cursor, k.Resync && !b.Resynced; b.Notes != nil {
		k.Notes = b.Notes
	}
	if len(p.keys) > 0 {
		k.recovered.Store(true)
	}
	return stored, nil
}

func (k *Sink) emit(tx *eventstore.Tx, p *prepared, b *Batch) (Stored, error) {
	ref, w, before := connection.Ref{Connection: k.Name}, p.writing(tx), tx.Position
	if len(p.keys) > 0 {
		if err := records.CheckBacklog(tx); err != nil {
			return Stored{}, err
		}
		k.recover(tx)
	}
	w.paged, w.syncs = k.state.Paged, k.syncs
	if w.all(); b.Gap != "" {
		w.commitPaged()
		tx.Emit(event.Pending{Data: &connection.Gap{Ref: ref, Message: b.Gap}})
	}
	if b.NotesAfter != nil {
		b.Notes = b.NotesAfter()
	}
	if tx.Position > before || b.Notes != nil || b.Resynced || string(b.Cursor) != string(k.Cursor) {
		tx.Emit(event.Pending{Data: &connection.Advanced{Ref: ref, Cursor: b.Cursor, Notes: b.Notes, Paged: w.paged, Resynced: b.Resynced}})
	}
	return w.Stored, nil
}

// whenPossible repeats work for as long as it is refused for overload.
func whenPossible(ctx context.Context, work func() error) error {
	for ctx.Err() == nil {
		err := work()
		refused, ok := errors.AsType[*refusal.Error](err)
		if !ok || refused.Reason != records.ErrOverloaded {
			return err
		}
		wakeup.Sleep(ctx, max(refused.RetryAfter, 200*time.Millisecond))
	}
	return context.Cause(ctx)
}

// Connected says that the source is being read, which ends a failure. Storing a change says so too.
func (k *Sink) Connected() error {
	if k.recovered.Store(true); k.state.Failure == 0 {
		return nil
	}
	return k.commit(0, nil, func(tx *eventstore.Tx) error {
		k.recover(tx)
		return nil
	})
}

func (k *Sink) recover(tx *eventstore.Tx) {
	if connectionstate.Get(tx.Session, k.Name).Failure != 0 {
		tx.Emit(event.Pending{Data: &connection.Recovered{Ref: connection.Ref{Connection: k.Name}}})
	}
}

// TakeClaim must be called before anything is made in the source. It sets Claim, and keeps what is needed to remove those things
// later, even if the secrets are gone by then. The identity tells one source from another. If it has changed, the earlier claim is
// released.
func (k *Sink) TakeClaim(identity string) error {
	source, access := k.svc.node.Vault.Hasher(k.workspace).Key("source", identity), string(data.Encode(k.Definition))
	var name string
	err := k.commit(0, nil, func(tx *eventstore.Tx) error {
		claim := k.state.Claim
		if held, _ := tx.Event(claim.Position()).Data.(*connection.Claimed); held == nil || held.Source != source {
			claim = tx.Emit(event.Pending{Data: &connection.Claimed{Ref: connection.Ref{Connection: k.Name}, Source: source}}).ID()
		}
		if kept, _ := k.svc.node.Vault.Get(tx.Session, vault.Claim, claim.String()); kept != access {
			k.svc.node.Vault.Put(tx, vault.Claim, claim.String(), access)
		}
		name = connection.NameOf(tx.Event(claim.Position()))
		return nil
	})
	if err == nil {
		k.Claim = name
	}
	return err
}

// fail records why the source cannot be read, unless that is already recorded.
func (k *Sink) fail(cause error) error {
	message := data.AppendText(nil, k.describe(cause))
	return k.commit(0, nil, func(tx *eventstore.Tx) error {
		if state := connectionstate.Get(tx.Session, k.state.Key()); !state.IsFailing() || string(tx.Event(state.Failure).Payload) != string(message) {
			tx.Emit(event.Pending{Data: &connection.Failed{ClaimRef: k.state.About()}, Payload: message})
		}
		return nil
	})
}
