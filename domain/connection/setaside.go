package connection

import (
	"slices"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// ErrUnknownMessage refuses an id that no message which is set aside has.
var ErrUnknownMessage = refusal.New(refusal.NotFound, "unknown_message")

// SetAside keeps a message that gave no valid write. The payload is a Kept. Copies lists the records that the message is known to be
// about, so that their erasure reaches it.
type SetAside struct {
	Ref
	Transaction string `json:"transaction,omitzero"`
	Writes      int64  `json:"writes,omitzero"` // how many of the events just before this one the message's other items gave
	// Place tells a stream's message from all others, so that it is known when a resync reads it again.
	Place event.Key `json:"place,omitzero"`
	// Prev is the event that held the message, if it was still set aside when it was read again.
	Prev event.Position `json:"prev,omitzero"`
	event.Copied
}

// Earlier implements Follower.
func (f *SetAside) Earlier() event.Position { return f.Prev }

func (*SetAside) Type() string { return "message.set_aside" }

// Sequel is embedded in the later events of a message that is set aside. Copies lists the records that the message is now known to
// be about.
type Sequel struct {
	Ref
	Message event.ID       `json:"message"`
	Prev    event.Position `json:"prev"` // the event whose payload held the message until now
	event.Copied
}

// Earlier implements Follower.
func (s *Sequel) Earlier() event.Position { return s.Prev }

// Follower is any event of a message that is set aside.
type Follower interface {
	// Earlier returns the event that held the message before, or zero.
	Earlier() event.Position
}

// Revised replaces what is kept of a message, after an erasure or an attempt that has failed in a new way. The payload is a Kept.
type Revised struct{ Sequel }

func (*Revised) Type() string { return "message.revised" }

// Revise returns the event that keeps the message in a new form, without any erased record.
func (s Sequel) Revise(k Kept, isErased func(event.Key) bool) event.Pending {
	if slices.ContainsFunc(s.Copies, isErased) {
		var owed bool
		if k, owed = k.Without(isErased); !owed {
			return s.Discard()
		}
		s.Copies = k.Records()
	}
	return event.Pending{Data: &Revised{s}, Payload: data.Encode(k)}
}

// Discard returns the event that drops the message.
func (s Sequel) Discard() event.Pending {
	s.Copies = nil
	return event.Pending{Data: &Settled{Sequel: s, Discarded: true}}
}

// Settled takes a message off the list of those that are set aside.
type Settled struct {
	Sequel
	Discarded bool        `json:"discarded,omitzero"` // otherwise it has been tried again, with success
	Writes    int64       `json:"writes,omitzero"`    // how many of the events just before this one the message gave
	Unchanged []event.Key `json:"unchanged,omitzero"` // the records that the message left as they were
}

func (*Settled) Type() string { return "message.settled" }

// Unchanged notes the records that a message left as they were, while other messages are set aside. Those must not overwrite the records later.
type Unchanged struct {
	Ref
	Records []event.Key `json:"records"`
}

func (*Unchanged) Type() string { return "message.unchanged" }
