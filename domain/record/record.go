// Package record decides what a write does to a record, and answers the lookups that expressions make.
package record

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// Refusals of records and activities.
var (
	ErrUnknown         = refusal.New(refusal.NotFound, "unknown_record")
	ErrUnknownActivity = refusal.New(refusal.NotFound, "unknown_activity")
)

// Change is what a write did to a record.
type Change string

// The results of a write. The first three are activities.
const (
	Created    Change = "created"
	Updated    Change = "updated"
	Deleted    Change = "deleted"
	Touched    Change = "touched" // only ignored fields changed; the write is stored, but reported as unchanged
	Unchanged  Change = "unchanged"
	Stale      Change = "stale"
	Suppressed Change = "suppressed"
)

// State says whether a record can be read and written.
type State = int16

// The states of a record.
const (
	Absent State = iota
	Live
	Gone
	Tombstone
)

// MaxPayloadInRow bounds the payload that a record's row holds. Rows are read and cached by the thousand, and a larger
// record shares its block with few others, so reading it from the log costs little more.
const MaxPayloadInRow = 4 << 10

// Record points at a record's latest event.
type Record struct {
	Type     string // connection/type
	State    State
	Position event.Position
	Created  event.Position
	Seen     event.Position // where a full sync last saw the record unchanged
	Version  int32
	Length   int32 // the number of events in the record's chain
	Size     int32
	At       time.Time // of the latest change
	// Payload is that of the latest event, if the record is live and small. An app event is left
	// out, because retention erases its payload without an event of the record.
	Payload data.JSON
	Terms   Terms // under which a live record is in the index of fields
	Stamp   Stamp
	Paged   event.Position // as in the latest change
}

// HasData reports whether Position is an event with the record's data.
func (r Record) HasData() bool { return r.State == Live || r.State == Gone }

// ChainLink links each event of a record to the previous one, so that the record's history needs no
// index.
type ChainLink struct {
	Record event.Key      `json:"record"`
	Prev   event.Position `json:"prev,omitzero"`
	Depth  int32          `json:"depth,omitzero"` // the number of earlier events in the chain
}

// Chained is the data of an event in a record's own chain.
type Chained interface {
	event.Data
	Link() *ChainLink
}

// Typed is event data that is about one type of record.
type Typed interface {
	event.Data
	Of() data.RecordType
}

// Versioned is event data whose payload holds a record, and that may replace earlier data.
type Versioned interface {
	Typed
	// Prior is the position of the event that holds the earlier data, or zero.
	Prior() event.Position
}

// Link implements Chained.
func (l *ChainLink) Link() *ChainLink { return l }

// Next returns the link for the record's next event.
func (r Record) Next(key event.Key) ChainLink { return ChainLink{key, r.Position, r.Length} }

// KeyOf returns the key that identifies a record in event data and tables.
func KeyOf(h event.Hasher, ref data.Reference) event.Key {
	return h.Key("record", ref.Connection, ref.Type, ref.ID)
}

// Payload builds the payload of an event that holds a record. DataOf and RefOf depend on its exact
// layout.
func Payload(id string, record data.JSON) data.JSON {
	payload := data.AppendText(append(make([]byte, 0, len(record)+len(id)+len(`{"id":"","data":}`)), `{"id":`...), id)
	return append(append(append(payload, `,"data":`...), record...), '}')
}

// Changed records a write to a record. The payload is {"id", "data"}, where data is the whole record
// or, for a deletion, the record's last data.
//
//easyjson:json
type Changed struct {
	Change     Change `json:"change"`
	Connection string `json:"connection"`
	RecordType string `json:"type"`
	ChainLink
	Version int32       `json:"version"`
	Links   []event.Key `json:"links,omitempty"`
	Indexed []string    `json:"indexed,omitempty"` // the type's indexed fields
	Arrival *Arrival    `json:"arrival,omitzero"`
	Stamp   Stamp       `json:"stamp,omitzero"`
	// Ends is the position of the last event of the write's transaction, if that comes later in the same commit.
	Ends event.Position `json:"ends,omitzero"`
	WriteOptions
}

var changeTypes = map[Change]string{Created: "record.created", Updated: "record.updated", Deleted: "record.deleted", Touched: "record.touched"}

func (f *Changed) Type() string { return changeTypes[f.Change] }

// Prior is the position of the data that the change replaced, or zero.
func (f *Changed) Prior() event.Position {
	if f.Change == Created {
		return 0
	}
	return f.Prev
}

// Of is the record's connection and type.
func (f *Changed) Of() data.RecordType {
	return data.RecordType{Connection: f.Connection, Type: f.RecordType}
}

// Apply folds the change into the record's pointer.
func (f *Changed) Apply(r Record, e event.Event) Record {
	if f.Change == Created {
		r.Type, r.Created = f.Of().String(), e.Position
	}
	r = f.Follow(r, e)
	r.At, r.Payload, r.Terms, r.Paged = e.At, nil, "", f.Paged
	if f.Indexed != nil && f.Change != Deleted {
		r.Terms = TermsOf(f.Of(), f.Indexed, DataOf(e))
	}
	if f.Arrival != nil && f.Change != Deleted {
		r.Size = f.Arrival.Size
	} else if f.Change != Deleted && len(e.Payload) <= MaxPayloadInRow {
		r.Payload = e.Payload
	}
	return r
}

// Follow is the part of Apply that a later write's decision depends on.
func (f *Changed) Follow(r Record, e event.Event) Record {
	r.State, r.Position, r.Length, r.Version, r.Size, r.Stamp = Live, e.Position, f.Depth+1, f.Version, e.Size, f.Stamp
	if f.Change == Deleted {
		r.State, r.Size = Gone, 0
	}
	return r
}

// DataOf returns the record's data in a Changed event, or nil if the payload was erased.
//
// It finds the data by its offset and never scans it, which keeps wide and large records fast. That is right only
// while Payload or TrustedPayload builds every such payload, and the log returns its bytes unchanged.
func DataOf(e event.Event) data.JSON {
	if e.Payload == nil {
		return nil
	}
	rest := afterID(e.Payload)
	if rest[2] == trustedMember[2] {
		rest = rest[len(trustedMember)+len(Trusted(e)):]
	}
	return rest[len(`,"data":`) : len(rest)-1]
}

// RefOf returns the record that a Changed event is about. The id is empty if the payload was erased.
func RefOf(e event.Event) data.Reference {
	ref := data.Reference{RecordType: e.Data.(Typed).Of()}
	if e.Payload != nil {
		ref.ID = data.Parse(e.Payload[len(`{"id":`):]).Str
	}
	return ref
}
