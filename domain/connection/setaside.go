package connection

import (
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
	event.Copied
}

func (*SetAside) Type() string { return "message.set_aside" }

// Kept is a message that is set aside.
type Kept struct {
	Error   string  `json:"error"`
	Message Message `json:"message"`
	Held    bool    `json:"held,omitzero" doc:"It came while the connection was paused, and is tried again when the connection is resumed"`
}

// Settled takes a message off the list of those that are set aside.
type Settled struct {
	Ref
	Message   event.ID `json:"message"`
	Discarded bool     `json:"discarded,omitzero"` // otherwise it has been tried again, with success
	Writes    int64    `json:"writes,omitzero"`    // how many of the events just before this one the message gave
}

func (*Settled) Type() string { return "message.settled" }
