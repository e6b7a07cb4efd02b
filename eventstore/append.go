package eventstore

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// Command is one change to a workspace. Commands that arrive together share a transaction. Each command sees the
// changes of the commands before it, and a command that is refused or panics fails alone.
type Command struct {
	Actor event.Actor
	Size  int // the approximate size, in bytes
	// Intake says that the command brings in new work. If it is large, it first waits for the store's Backpressure.
	Intake bool
	// Prefetch, if set, asks for the rows that Decide will read, so that the rows of the whole transaction load
	// together. It must have no other effect.
	Prefetch func(*Tx)
	// Decide emits events, or refuses the command. It may be called more than once, and only the last call counts.
	// Decide may refuse after an Emit, but the transaction must then be repeated.
	Decide func(*Tx) error
	// Cue, if set, makes the command wait for work.
	Cue *Cue
}

const (
	commitBytes    = 4 << 20
	bulkBytes      = 32 << 10 // a smaller command never waits for back-pressure
	commitDeadline = 10 * time.Minute
	writerIdle     = time.Minute
)

type submission struct {
	Command
	err  error
	done chan struct{}
}

// writer appends to one workspace's log. The caches of its session stay valid as long as no other node moves the
// head.
type writer struct {
	store    *Store
	session  *Session
	pacer    fairness.Pacer // used only between transactions
	lastHead Head
	passed   milestone     // where the head was at the last timed flush; the next one flushes that far
	added    int64         // the number of events in the last commit
	waiting  []*submission // guarded by the store's lock
	notifier wakeup.Notifier
}

// Append runs a command, and returns once the command is durable or has failed. It takes no context, because a
// submitted command cannot be cancelled.
func (s *Store) Append(workspace event.WorkspaceID, c Command) error {
	if c.Intake && c.Size >= bulkBytes {
		s.Backpressure.Wait(workspace, fairness.Intake)
	}
	sub := &submission{Command: c, done: make(chan struct{})}
	if c.Cue != nil {
		return s.appendOnCue(workspace, sub)
	} else if err := s.submit(workspace, sub); err != nil {
		return err
	}
	<-sub.done
	return sub.err
}

func (s *Store) submit(workspace event.WorkspaceID, sub *submission) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closed:
		return postgres.Unavailable(errors.New("the store is closed"))
	default:
	}
	w := s.writers[workspace]
	if w == nil {
		w = &writer{store: s, session: s.newWriterSession(workspace), pacer: s.Pacer(workspace), notifier: wakeup.NewNotifier()}
		s.writers[workspace] = w
		s.running.Go(w.run)
	}
	w.waiting = append(w.waiting, sub)
	w.notifier.Notify()
	return nil
}

func (w *writer) run() {
	for idle := time.NewTimer(writerIdle); ; idle.Reset(w.idleTimeout()) {
		leaving := true
		select {
		case <-w.notifier:
			leaving = false
		case <-idle.C:
			leaving = w.lastHead.Flushed == w.lastHead.Position || !w.flush()
		case <-w.store.closed:
			_ = w.lastHead.Flushed == w.lastHead.Position || w.flush()
		}
		for group := w.take(leaving); group != nil; group = w.take(leaving) {
			w.pacer.GiveWay()
			began := time.Now()
			quiet := w.store.governor.Begin(w.session.Workspace, began)
			w.added = 0
			w.store.writing.Add(1)
			w.commitGroup(group)
			w.store.writing.Add(-1)
			time.Sleep(w.store.governor.End(w.session.Workspace, quiet, w.added, began, time.Now()))
		}
		if leaving {
			return
		}
	}
}

func (w *writer) idleTimeout() time.Duration {
	if w.lastHead.Flushed < w.lastHead.Position {
		return flushQuiet
	}
	return writerIdle
}

// flush writes all buffered rows, and reports whether it succeeded. After a failure, FlushAbandoned writes them
// later.
func (w *writer) flush() bool {
	_, err := w.attempt(&[]*submission{{Command: flushAll}})
	return err == nil
}

// take returns the next group of commands. If no command is waiting and leaving is set, take removes the writer from
// the store.
func (w *writer) take(leaving bool) []*submission {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	if len(w.waiting) == 0 {
		if w.waiting = nil; leaving {
			delete(w.store.writers, w.session.Workspace)
			w.store.tail.forget(w.session.Workspace)
		}
		return nil
	}
	n := 1
	for size := w.waiting[0].Size; n < len(w.waiting) && size+w.waiting[n].Size <= commitBytes; n++ {
		size += w.waiting[n].Size
	}
	group := w.waiting[:n:n]
	w.waiting = slices.Clone(w.waiting[n:])
	return group
}

// commitGroup commits a group of commands. If a command fails after changing something, the transaction is repeated
// without that command.
//
// A defect can show long after its command has decided, for example when the events are sealed. So after a defect the
// group is split in halves until the faulty command fails alone.
func (w *writer) commitGroup(group []*submission) {
	for len(group) > 0 {
		failed, err := w.attempt(&group)
		switch {
		case failed >= 0:
			close(group[failed].done)
			group = slices.Delete(group, failed, failed+1)
		case len(group) > 1 && isDefect(err):
			w.commitGroup(group[:len(group)/2])
			group = group[len(group)/2:]
		default:
			for _, sub := range group {
				if err != nil {
					sub.err = err
				}
				close(sub.done)
			}
			return
		}
	}
}

// isDefect reports whether a transaction was rolled back because of its own contents.
func isDefect(err error) bool {
	_, refused := errors.AsType[*refusal.Error](err) // outages and unknown outcomes are refusals too
	return err != nil && !refused && !errors.Is(err, ErrNoWorkspace)
}

// attempt runs a group as one transaction. It returns the index of a command that failed after changing something, or
// -1 if no command did. A command that has waited for its cue may join the group.
func (w *writer) attempt(group *[]*submission) (failed int, _ error) {
	tx := &Tx{Session: w.session}
	tx.events.appended = borrowEvents()
	err := panics.Catch(func() (err error) {
		failed, err = w.transact(tx, group)
		return err
	})
	if err != nil {
		failed = -1
	}
	if panics.Log(w.store.Log, "the end of a commit", func() { w.conclude(tx, failed, err) }) {
		w.store.tail.forget(tx.Workspace)
		w.session = w.store.newWriterSession(tx.Workspace)
		w.invalidate(0)
	}
	return failed, err
}

func (w *writer) transact(tx *Tx, group *[]*submission) (failed int, err error) {
	defer tx.stopSealing()
	ctx, cancel := context.WithTimeout(context.Background(), commitDeadline)
	defer cancel()
	err = w.store.borrow(ctx, w.session, func() error {
		if tx.Begin("BEGIN", true); tx.Err() != nil {
			return tx.Err()
		}
		w.revalidate()
		if failed = tx.decide(*group); failed < 0 && tx.Err() == nil {
			failed = tx.decideCued(group)
		}
		if failed < 0 && tx.effects > 0 {
			w.flushOld(tx)
			tx.commit()
		}
		return nil
	})
	if tx.unsure {
		err = postgres.OutcomeUnknown(tx.Err())
	}
	return failed, err
}

// conclude updates the writer's caches to match the outcome of a transaction, and announces a commit.
func (w *writer) conclude(tx *Tx, failed int, err error) {
	switch {
	case err != nil:
		w.invalidate(0) // a failed read leaves a gap in the folded state, even for committed events
		if errors.Is(err, postgres.ErrOutcomeUnknown) {
			w.store.Announce(tx.Workspace, nil, true)
		}
	case failed >= 0:
		w.invalidate(w.lastHead.Position)
	case tx.effects > 0:
		w.committed(tx)
	}
	returnEvents(tx.events.appended)
	w.session.trim()
}

func (w *writer) revalidate() {
	found := w.session.Head
	if found.Epoch != w.lastHead.Epoch || found.Position < w.lastHead.Position {
		w.store.tail.forget(found.Workspace)
		w.invalidate(0)
	} else if !bytes.Equal(found.Hash, w.lastHead.Hash) || found.Flushed != w.lastHead.Flushed {
		w.invalidate(w.lastHead.Position)
	}
	w.lastHead = found
}

func (w *writer) invalidate(trusted event.Position) {
	w.session.ForgetRows()
	for _, memory := range w.session.memories {
		memory.Outdate(trusted)
	}
}

func (w *writer) committed(tx *Tx) {
	if tx.counted(); tx.late > 0 {
		w.store.Backpressure.Note(tx.Workspace, tx.late)
	}
	events := slices.Clone(tx.events.appended)
	w.added = tx.Position - w.lastHead.Position
	if tx.Epoch != w.lastHead.Epoch {
		w.store.tail.forget(tx.Workspace)
	} else if len(events) > 0 {
		w.store.tail.add(tx.Head, events)
	}
	if w.lastHead = tx.Head; tx.spilled {
		w.store.Announce(tx.Workspace, nil, true)
	} else if len(events) > 0 {
		w.store.Announce(tx.Workspace, events, true)
	}
}

// decide runs the commands in order. It stops at a command that fails after changing something, and returns that
// command's index. Otherwise it returns -1.
func (tx *Tx) decide(group []*submission) (failed int) {
	for _, sub := range group {
		if tx.actor = sub.Actor; sub.Prefetch != nil {
			sub.Prefetch(tx)
		}
	}
	for i, sub := range group {
		before := tx.effects
		tx.actor, tx.command = sub.Actor, commandStart{time.Now(), before}
		if sub.err = sub.Decide(tx); sub.err != nil && tx.effects != before {
			return i
		}
	}
	return -1
}

// ErrOutdated fails a command that was prepared from a state that has since changed. Nothing was stored, so the
// caller should read again and retry.
var ErrOutdated = errors.New("the state changed while the command was being prepared")
