package record

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// CheckRetention refuses a period of retention that is set and out of bounds.
func CheckRetention(d times.Duration) error {
	return d.Within("retention", time.Second, 36500*times.Day)
}

// Refusals around erasure.
var (
	ErrErased         = refusal.New(refusal.Conflict, "erased")
	ErrErasureRunning = refusal.New(refusal.Conflict, "erasure_running")
)

// Erased suppresses a record, so that writes to it are ignored. The task at the next position erases
// the record's data.
type Erased struct {
	Connection string `json:"connection"`
	RecordType string `json:"type"`
	ChainLink
}

func (*Erased) Type() string { return "record.erased" }

// Apply returns a tombstone for the record.
func (f *Erased) Apply(e event.Event) Record {
	return Record{State: Tombstone, Position: e.Position, Length: f.Depth + 1}
}

// ErasureTask returns the position at which the erasure task of a suppressed record began.
func (r Record) ErasureTask() event.Position { return r.Position + 1 }

// Readmitted lifts the suppression, so that the id can be written again.
type Readmitted struct{ ChainLink }

// Apply returns an absent record.
func (f *Readmitted) Apply(e event.Event) Record {
	return Record{Position: e.Position, Length: f.Depth + 1}
}

func (*Readmitted) Type() string { return "record.readmitted" }

// TypeName names a record type in event data.
type TypeName struct {
	Connection string `json:"connection"`
	RecordType string `json:"type"`
}

// Of is the record's connection and type.
func (n TypeName) Of() data.RecordType {
	return data.RecordType{Connection: n.Connection, Type: n.RecordType}
}

// Trimmed follows a deletion whose data is about to expire. Its payload is a record with no id and
// only the version field, so that an older write is still recognized as stale.
type Trimmed struct {
	TypeName
	ChainLink
}

func (*Trimmed) Type() string { return "record.trimmed" }

// Apply points the deleted record at its trimmed data.
func (f *Trimmed) Apply(r Record, e event.Event) Record {
	r.Position, r.Length = e.Position, f.Depth+1
	return r
}

// Trim decides what to keep of a deleted record. It keeps only the version field, if the record has
// one.
func (t *DeclaredType) Trim(key event.Key, stored Record, last data.JSON) []event.Pending {
	field := t.Declared().VersionField
	if field == "" {
		return nil
	}
	version := data.Raw(data.ParsePath(field).In(last))
	if version == nil {
		return nil
	}
	left := append(append(append(data.AppendText([]byte("{"), field), ':'), version...), '}')
	return []event.Pending{{Data: &Trimmed{TypeName{t.Connection, t.Type}, stored.Next(key)}, Payload: Payload("", left)}}
}

// ErasesSooner reports whether a new retention erases data that the old one kept. Zero keeps data for good.
func ErasesSooner(old, next times.Duration) bool { return next != 0 && (old == 0 || next < old) }
