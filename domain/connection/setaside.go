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
	event.Copied
}

func (*SetAside) Type() string { return "message.set_aside" }

// Kept is a message that is set aside.
type Kept struct {
	Error   string  `json:"error"`
	Message Message `json:"message,omitzero"`
	Held    bool    `json:"held,omitzero"` // it came while the connection was paused
	// Items is set if the message has several, and Each is then the member of the map that found them.
	Items []Item `json:"items,omitzero"`
	Each  string `json:"each,omitzero"`
	// Reduced says that the message has been erased with one of its records, so that only the other Items are left.
	Reduced bool `json:"reduced,omitzero"`
}

// KeptIn reads the payload of a SetAside or a Reduced.
func KeptIn(e event.Event) (kept Kept) {
	_ = data.Restore(e.Payload, &kept)
	return kept
}

// Add keeps an item of the message, with its record and the reason why it was not stored, if there is one.
func (k *Kept) Add(item Item, record event.Key, failure error) {
	if item.Record, k.Each = record, item.each; failure != nil {
		item.Error = failure.Error()
	}
	k.Items = append(k.Items, item)
}

// Without returns what may be kept of a message that is about an erased record. It reports whether any of that is still to be stored.
func (k Kept) Without(isErased func(event.Key) bool) (rest Kept, owed bool) {
	rest = Kept{Held: k.Held, Each: k.Each, Reduced: true}
	rest.Items = slices.DeleteFunc(slices.Clone(k.Items), func(item Item) bool { return !item.Record.IsZero() && isErased(item.Record) })
	for _, item := range slices.Backward(rest.Items) {
		if item.Error != "" {
			rest.Error, owed = item.Error, true
		}
	}
	return rest, owed
}

// Records lists the records of the items.
func (k Kept) Records() (records event.Copied) {
	for _, item := range k.Items {
		if !item.Record.IsZero() {
			records.Copies = append(records.Copies, item.Record)
		}
	}
	return records
}

// Reduced replaces a message that is set aside with the items that an erasure has left of it. The payload is a Kept.
type Reduced struct {
	Ref
	Message event.ID `json:"message"`
	event.Copied
}

func (*Reduced) Type() string { return "message.reduced" }

// Erase returns the event that takes erased records out of a message that is set aside.
func (k Kept) Erase(of Ref, message event.ID, isErased func(event.Key) bool) event.Pending {
	rest, owed := k.Without(isErased)
	if !owed {
		return event.Pending{Data: &Settled{Ref: of, Message: message, Discarded: true}}
	}
	return event.Pending{Data: &Reduced{Ref: of, Message: message, Copied: rest.Records()}, Payload: data.Encode(rest)}
}

// Settled takes a message off the list of those that are set aside.
type Settled struct {
	Ref
	Message   event.ID `json:"message"`
	Discarded bool     `json:"discarded,omitzero"` // otherwise it has been tried again, with success
	Writes    int64    `json:"writes,omitzero"`    // how many of the events just before this one the message gave
}

func (*Settled) Type() string { return "message.settled" }
