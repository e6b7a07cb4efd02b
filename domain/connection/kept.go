package connection

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
)

// Kept is a message that is set aside.
type Kept struct {
	Error   string  `json:"error"`
	Message Message `json:"message,omitzero"`
	Held    bool    `json:"held,omitzero"` // it came while the connection was paused
	// Items is set if the message has several. Each is then the member of the map that found them.
	Items []Item `json:"items,omitzero"`
	Each  string `json:"each,omitzero"`
	Parts []Part `json:"parts,omitzero"`
	// Reduced says that the message has been erased with one of its records, so that only the other Items and the Parts are left.
	Reduced bool `json:"reduced,omitzero"`
}

// KeptIn reads the payload of a SetAside or a Revised.
func KeptIn(e event.Event) (kept Kept) {
	_ = data.Restore(e.Payload, &kept)
	return kept
}

// Tried is what became of one change of a message.
type Tried struct {
	Change
	Record  event.Key // zero if the map could not name the record
	Failure error
}

// Keep returns a message that has just come, and of whose changes some have failed.
func Keep(message Message, held bool, changes []Tried) Kept {
	k := Kept{Message: message, Held: held}.After(changes)
	for i := range k.Items {
		k.Items[i].Done = k.Items[i].Error == ""
	}
	return k
}

// After returns the message after an attempt in which some of its changes have failed. Once it has items, it keeps them, even if a
// later map finds others.
func (k Kept) After(changes []Tried) Kept {
	k.Error = changes[slices.IndexFunc(changes, func(c Tried) bool { return c.Failure != nil })].Failure.Error()
	if changes[0].Item == nil {
		return k
	}
	from := changes[0].Item.from
	if k.Items = slices.Clone(k.Items); k.Items == nil {
		for _, c := range changes {
			k.Items, k.Each = append(k.Items, Item{Value: c.Item.Value, Version: c.Item.Version}), from.by.Each
		}
	}
	if from != nil && (from.by.Each != k.Each || len(changes) != len(k.Items)) {
		return k
	} else if from != nil {
		k.Parts = from.parts(k.Parts)
	}
	for i, c := range changes {
		item := &k.Items[i]
		if item.Error = ""; c.Failure != nil {
			item.Error = c.Failure.Error()
		}
		if !c.Record.IsZero() && !slices.Contains(item.Records, c.Record) {
			item.Records = append(slices.Clip(item.Records), c.Record)
		}
	}
	return k
}

// Without returns what may be kept of a message that is about an erased record. It reports whether any of that is still to be stored.
func (k Kept) Without(isErased func(event.Key) bool) (rest Kept, owed bool) {
	rest = Kept{Held: k.Held, Each: k.Each, Parts: k.Parts, Reduced: true}
	rest.Items = slices.DeleteFunc(slices.Clone(k.Items), func(item Item) bool { return slices.ContainsFunc(item.Records, isErased) })
	for _, item := range rest.Items {
		rest.Error, owed = cmp.Or(rest.Error, item.Error), owed || !item.Done
	}
	rest.Error = cmp.Or(rest.Error, "the item that failed has been erased, so try the others again")
	return rest, owed
}

// Records lists the records of the items.
func (k Kept) Records() (records []event.Key) {
	for _, item := range k.Items {
		records = append(records, item.Records...)
	}
	return records
}

// Left returns the message, or the parts that an erasure has left of it.
func (k Kept) Left() Message {
	if !k.Reduced {
		return k.Message
	}
	return Message{Body: assemble(k.Parts, "body"), Headers: assemble(k.Parts, "headers"), Query: assemble(k.Parts, "query"), Origin: assemble(k.Parts, "message")}
}
