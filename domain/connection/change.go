package connection

import (
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
)

// Message is what a source sent. It is kept if it must be set aside.
type Message struct {
	Body    data.JSON `json:"body,omitzero"`
	Text    string    `json:"text,omitzero" doc:"The body, if it is not JSON"`
	Headers data.JSON `json:"headers,omitzero"`
	Query   data.JSON `json:"query,omitzero"`
	// Origin is the variable message of a map.
	Origin data.JSON `json:"origin,omitzero" doc:"Where in the source it came from, such as its topic and key"`
}

// Change is what a source says of one record.
type Change struct {
	Type, ID string
	Data     data.JSON // nil for a deletion
	Version  record.SourceVersion
	// Keep lists the members that the source left out because they have not changed. They are taken from the stored record, or
	// from the record KeepFrom if that is set.
	Keep     []string
	KeepFrom string
	// Reshape, if set, returns a record's stored data as the source's present schema would show it, or nil if that is no
	// different. The result is stored first and fires nothing, so that the change shows only what has really changed.
	Reshape func(stored data.JSON) data.JSON
	// OnlyIfStored passes over the change if there is no such record, because a snapshot is about to bring it.
	OnlyIfStored bool
	// PassedOver says that the map does not select the item. The change only names the item's record.
	PassedOver bool
	// Item is set if the change is one of several that its message gave.
	Item *Item
	// Problem, if set, says why the message gives no valid change. Type and ID are set too, if they are known.
	Problem error
	// Message returns what to set aside if there is a problem, or if the write is refused. If it is nil, the transaction's
	// message is set aside.
	Message func() Message
	// OnFailure, if set, is told that the change cannot be stored, and says whether to set its message aside. It may be called
	// again if the commit is repeated.
	OnFailure func() (setAside bool)
}

// Whole returns the change's data with the members that it keeps from earlier data.
func (c Change) Whole(earlier data.JSON) (data.JSON, error) {
	if len(c.Keep) == 0 {
		return c.Data, nil
	}
	whole := append(data.JSON(nil), c.Data[:len(c.Data)-1]...)
	for _, name := range c.Keep {
		value := data.Member(data.Parse(earlier), name)
		if !value.Exists() {
			return nil, fmt.Errorf("the source left out %s because it has not changed, but the record has no earlier value of it", name)
		} else if len(whole) > 1 {
			whole = append(whole, ',')
		}
		whole = append(append(data.AppendText(whole, name), ':'), value.Raw...)
	}
	whole = append(whole, '}')
	return whole, data.CheckLimits(whole)
}

// Transaction is changes whose rules see one another: a database's transaction, or the items of one message.
type Transaction struct {
	// Name is shown on timelines and kept for good, so it must hold no users' data.
	Name    string
	At      time.Time // when it happened in the source, if that is known
	Changes []Change
	Message Message // that gave the changes, if one did
	// Rereadable says that the source can send the message again with the same Name and At, as a stream does in a resync.
	Rereadable bool
	// Silent changes fire no triggers.
	Silent bool
	// Held says that the message came while its connection was paused.
	Held bool
	// Continues says that more of the transaction follows in the next Transaction. No rule sees any of it until then.
	Continues bool
}

// fewDeletions is how many records may always go from a small type, of which each one is over a tenth.
const fewDeletions = 3

// AreFew reports whether so few of a type's records are missing from its source that they are deleted without force.
func AreFew(missing, total int64) bool { return missing <= fewDeletions && 2*missing <= total }
