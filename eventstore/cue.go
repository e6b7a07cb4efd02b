package eventstore

import (
	"errors"
	"slices"

	"github.com/onset-engine/onset/domain/event"
)

// Cue holds a command back until a transaction has emitted work for it. The command then joins that transaction. So a
// waiting worker gets its lease in the commit that opens the run, which saves one of a change's three commits.
//
// A cue can be missed: only a small transaction of this node gives one, and only to one command. So the caller must
// also have another way to learn of work.
type Cue struct {
	// Given reports whether a transaction's events have work for the command. It runs under the head lock.
	Given func([]event.Event) bool
	// Wait blocks until done is closed, or until the caller no longer wants to wait.
	Wait func(done <-chan struct{})
}

// MaxCueEvents is the most events that a transaction which gives a cue can have. A larger one gains little from saving
// a commit, and would have to be searched for each waiting command.
const MaxCueEvents = 32

// ErrNoCue says that a command did not run, because its caller stopped waiting for the cue.
var ErrNoCue = errors.New("the command's cue did not come")

func (s *Store) appendOnCue(workspace event.WorkspaceID, sub *submission) error {
	s.mu.Lock()
	s.cued[workspace] = append(s.cued[workspace], sub)
	s.mu.Unlock()
	sub.Cue.Wait(sub.done)
	if s.takeCued(workspace, func(other *submission) bool { return other == sub }) != nil {
		return ErrNoCue
	}
	<-sub.done
	return sub.err
}

// takeCued removes and returns the matching command that has waited longest for its cue, or nil.
func (s *Store) takeCued(workspace event.WorkspaceID, matches func(*submission) bool) *submission {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := s.cued[workspace]
	i := slices.IndexFunc(waiting, matches)
	if i < 0 {
		return nil
	}
	sub := waiting[i]
	if s.cued[workspace] = slices.Delete(waiting, i, i+1); len(waiting) == 1 {
		delete(s.cued, workspace)
	}
	return sub
}

// decideCued runs a command to which the transaction's events give the cue, and adds it to the group. Its result is as for
// decide.
func (tx *Tx) decideCued(group *[]*submission) (failed int) {
	events := tx.events.appended
	if len(events) == 0 || len(events) > MaxCueEvents || tx.spilled {
		return -1
	}
	sub := tx.store.takeCued(tx.Workspace, func(sub *submission) bool { return sub.Cue.Given(events) })
	if sub == nil {
		return -1
	}
	if *group = append(slices.Clip(*group), sub); tx.decide([]*submission{sub}) < 0 {
		return -1
	}
	return len(*group) - 1
}
