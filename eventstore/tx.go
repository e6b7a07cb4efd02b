package eventstore

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/eventstore/postgres"
)

// spillBytes is how many bytes of events a transaction holds in memory before it writes them out.
const spillBytes = 16 << 20

// Tx is a session that holds the head lock. Only bounded work belongs in it:
// no CEL and no network.
type Tx struct {
	*Session
	actor   event.Actor
	bytes   int
	sealer  *sealer
	sealed  int      // how many of the events in memory the sealer has been given
	spilled bool     // some of the transaction's events are no longer in memory
	unsure  bool     // the COMMIT failed, and may or may not have taken effect
	effects int      // the number of changes that commands have made
	counts  []func() // the meter's callbacks, to call after the commit
	late    int      // how much of the queued work that the transaction has begun was late
	command commandStart
}

// commandStart is the state of the transaction when its current command began.
type commandStart struct {
	began   time.Time
	effects int
}

// Emit appends an event and folds it into the decision tables, so that the rest of this command and all later
// commands see it. The event's data must not be changed afterwards.
func (tx *Tx) Emit(pending event.Pending) event.Event {
	if tx.bytes > spillBytes {
		tx.spill()
	}
	e := event.Event{
		Workspace: tx.Workspace, Position: tx.Position + 1, At: tx.Now, Actor: tx.actor,
		Data: pending.Data, Payload: pending.Payload, Size: int32(len(pending.Payload)), Replaced: pending.Replaced,
	}
	tx.Position, tx.At, tx.events.appended = e.Position, e.At, append(tx.events.appended, e)
	tx.bytes, tx.effects = tx.bytes+sizeInMemory(e), tx.effects+1
	for _, p := range tx.store.Decisions {
		p.Fold(tx.Session, e)
	}
	if len(tx.events.appended)-tx.sealed >= sealChunk {
		tx.sealRest()
	}
	return e
}

// EmitAll emits the events that a decision returned, or returns the decision's error.
func (tx *Tx) EmitAll(pending []event.Pending, err error) error {
	for i := 0; err == nil && i < len(pending); i++ {
		tx.Emit(pending[i])
	}
	return err
}

// pageTime is how long a command may spend deciding before paged work should stop. Storing the result takes about as
// long again, and the head lock is held for both.
const pageTime = 60 * time.Millisecond

// minPageEffects is how many changes a command may always make, so that small work takes one commit however busy the
// machine is.
const minPageEffects = 200

// IsFull reports whether the command has held the head lock for so long that paged work should leave the rest to a
// later commit.
func (tx *Tx) IsFull() bool { return tx.effects-tx.command.effects > minPageEffects && tx.IsSlow() }

// IsSlow is like IsFull, for work that may read a lot and change little.
func (tx *Tx) IsSlow() bool { return time.Since(tx.command.began) > pageTime }

// NoteDue tells the store's Backpressure when a piece of queued work fell due, which the transaction now begins.
func (tx *Tx) NoteDue(due time.Time) {
	if fairness.IsLate(tx.Now.Sub(due)) {
		tx.late++
	}
}

// NextID is the id that the next event will have.
func (tx *Tx) NextID() event.ID { return event.NewID(tx.Workspace, tx.Now, tx.Position+1) }

// Exec runs a statement as part of the commit.
func (tx *Tx) Exec(sql string, args ...any) {
	tx.effects++
	tx.Session.Exec(sql, args...)
}

// Confirm makes the transaction commit even if it changes nothing. A command calls it before it vouches for an earlier commit,
// because PostgreSQL shows a commit whose wait for a synchronous standby was interrupted. This commit waits again.
func (tx *Tx) Confirm() { tx.effects++ }

// spill writes the events and rows that are in memory, and lets go of them.
func (tx *Tx) spill() {
	tx.write()
	tx.RoundTrip()
	tx.TrimRows()
	tx.events, tx.sealed, tx.bytes, tx.spilled = eventCache{wanted: tx.events.wanted}, 0, 0, true
	tx.generation = generation{} // the session now sees blocks that may never be committed
}

// RaiseEpoch makes all work that was prepared from earlier reads start again.
func (tx *Tx) RaiseEpoch() {
	tx.Epoch++
	tx.generation = generation{}
	tx.effects++
}

const moveHead = `UPDATE onset.heads SET position = $2, at = $3, epoch = $4, hash = $5, settled = $6 WHERE workspace = $1`

func (tx *Tx) commit() {
	if tx.write(); tx.Err() != nil {
		return
	}
	tx.Exec(moveHead, tx.Workspace, tx.Position, tx.At, tx.Epoch, tx.Hash, tx.Flushed)
	tx.Exec("COMMIT")
	tx.RoundTrip()
	tx.unsure = tx.Err() != nil && !postgres.RolledBack(tx.Err())
}
