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
	event.Copied
}

func (*SetAside) Type() string { return "message.set_aside" }

// Kept is a message that is set aside.
type Kept struct {
	Error   string  `json:"error"`
	Message Message `json:"message"`
}

// Settled takes a message off the list of those that are set aside.
type Settled struct {
	Ref
	Message   event.ID `json:"message"`
	Discarded bool     `json:"discarded,omitzero"` // otherwise it has been tried again, with success
}

func (*Settled) Type() string { return "message.settled" }
