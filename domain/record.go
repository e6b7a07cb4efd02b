package domain

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// MaxBatch bounds the records in one request.
const MaxBatch = 1_000_000

// MaxBatchBytes bounds a batch's records as they are stored. A table's header, or
// the record that a patch merges into, can make that far more than was sent.
const MaxBatchBytes = 256 << 20

// MaxPostdating is how far ahead an activity may be dated. It bounds how far
// back in the log a search by date must start.
const MaxPostdating = Day

// Refusals of records and activities.
var (
	ErrUnknownRecord   = refusal.New(refusal.NotFound, "unknown_record")
	ErrUnknownActivity = refusal.New(refusal.NotFound, "unknown_activity")
)

// Change is what a write did to a record.
type Change string

// The first three are activities.
const (
	Created    Change = "created"
	Updated    Change = "updated"
	Deleted    Change = "deleted"
	Touched    Change = "touched" // only ignored fields changed: stored, and answered as unchanged
	Unchanged  Change = "unchanged"
	Stale      Change = "stale"
	Suppressed Change = "suppressed"
)

// RecordState says whether a record can be read and written.
type RecordState = int16

// The states of a record.
const (
	RecordAbsent RecordState = iota
	RecordLive
	RecordGone
	RecordSuppressed
)

// Record points at a record's latest event.
type Record struct {
	Type     string // connection/type
	State    RecordState
	Position Position
	Created  Position
	Seen     Position // when a full sync last saw it unchanged
	Version  int32
	Length   int32 // of the chain of its events
	Size     int32
}

// HasData reports whether Position is an event with the record's data.
func (r Record) HasData() bool { return r.State == RecordLive || r.State == RecordGone }

// RecordLink chains a record's own events, each to the one before, so that its
// past takes no index.
type RecordLink struct {
	Record Key      `json:"record"`
	Prev   Position `json:"prev,omitzero"`
	Depth  int32    `json:"depth,omitzero"` // how many came before
}

// Link gives the link.
func (l *RecordLink) Link() *RecordLink { return l }

// Next begins the record's next event.
func (r Record) Next(key Key) RecordLink { return RecordLink{key, r.Position, r.Length} }

// RecordKey stands for a record in facts and tables.
func RecordKey(h Hasher, ref data.Reference) Key {
	return h.Key("record", ref.Connection, ref.Type, ref.ID)
}

// WriteMode says what a write's data means.
type WriteMode int

// The modes of writing.
const (
	Replace WriteMode = iota
	Merge
	Delete
)

// Write asks to change one record.
type Write struct {
	Ref  data.Reference
	Key  Key
	Mode WriteMode
	Data data.JSON
	Line int // in a batch
}

// WriteOptions apply to every write of a request.
type WriteOptions struct {
	Silent bool          `json:"silent,omitzero"`
	Date   time.Time     `json:"date,omitzero"`
	By     *Agent        `json:"by,omitzero"`
	Trace  *TraceContext `json:"trace,omitzero"`
}

// Agent is the run that caused a write, with the workflows that led to it, its
// own last.
type Agent struct {
	Run   ID       `json:"run"`
	Chain []string `json:"chain"`
}

// Check refuses a date too far ahead.
func (o WriteOptions) Check(now time.Time) error {
	if o.Date.After(now.Add(MaxPostdating)) {
		return refusal.Field("at", "is more than %s ahead; an activity is something that has happened", Duration(MaxPostdating))
	}
	return nil
}

// Decide works out what the write does to a record whose latest data is last.
// It gives a draft unless nothing is to be stored.
func (w Write) Decide(stored Record, last data.JSON, t *DeclaredType, h Hasher, o WriteOptions) (Change, Draft, error) {
	if err := Writable(w.Ref.Connection); err != nil {
		return "", Draft{}, refusal.Within("connection", err)
	}
	change, next, err := w.outcome(stored, last, t)
	if next == nil {
		return change, Draft{}, refusal.OnLine(w.Line, err)
	}
	f := &RecordChanged{
		Change: change, Connection: w.Ref.Connection, RecordType: w.Ref.Type,
		Version: stored.Version + 1, RecordLink: stored.Next(w.Key), Links: t.Links(h, next), WriteOptions: o,
	}
	if change == Touched {
		f.Version--
	}
	return change, Draft{f, recordPayload(w.Ref.ID, next)}, nil
}

// Leaves gives the data that the write would leave of a record's, or nil.
func (w Write) Leaves(current data.JSON) data.JSON {
	if w.Mode == Merge {
		return data.Merge(current, w.Data)
	}
	return w.Data
}

func recordPayload(id string, record data.JSON) data.JSON {
	payload := data.AppendText(append(make([]byte, 0, len(record)+len(id)+len(`{"id":"","data":}`)), `{"id":`...), id)
	return append(append(append(payload, `,"data":`...), record...), '}')
}

func (w Write) outcome(stored Record, last data.JSON, t *DeclaredType) (Change, data.JSON, error) {
	var current data.JSON
	if stored.State == RecordLive {
		current = last
	}
	switch {
	case stored.State == RecordSuppressed:
		return Suppressed, nil, nil
	case w.Mode == Delete && current == nil:
		return Unchanged, nil, nil
	case w.Mode == Delete:
		return Deleted, current, nil
	}
	next := w.Data
	if w.Mode == Merge {
		next = data.Merge(current, w.Data)
		if err := data.CheckLimits(next); err != nil {
			return "", nil, err
		}
	}
	stale, err := t.admit(last, next)
	switch {
	case err != nil:
		return "", nil, err
	case stale:
		return Stale, nil, nil
	case current == nil:
		return Created, next, nil
	case data.Equal(current, next):
		return Unchanged, nil, nil
	case t.ignores(current, next):
		return Touched, next, nil
	}
	return Updated, next, nil
}

// RecordChanged has {"id", "data"} as its payload: the whole record, or for a
// deletion its last data.
//
//easyjson:json
type RecordChanged struct {
	Change     Change `json:"change"`
	Connection string `json:"connection"`
	RecordType string `json:"type"`
	RecordLink
	Version int32    `json:"version"`
	Links   []Key    `json:"links,omitempty"`
	Arrival *Arrival `json:"arrival,omitzero"`
	WriteOptions
}

var changeTypes = map[Change]string{Created: "record.created", Updated: "record.updated", Deleted: "record.deleted", Touched: "record.touched"}

func (f *RecordChanged) Type() string { return changeTypes[f.Change] }

// Prior is the position of the data that the change replaced, or zero.
func (f *RecordChanged) Prior() Position {
	if f.Change == Created {
		return 0
	}
	return f.Prev
}

// Of is the record's connection and type.
func (f *RecordChanged) Of() data.RecordType {
	return data.RecordType{Connection: f.Connection, Type: f.RecordType}
}

// Apply folds the change into the record's pointer.
func (f *RecordChanged) Apply(r Record, e Event) Record {
	if f.Change == Created {
		r.Type, r.Created = f.Of().String(), e.Position
	}
	r.State, r.Position, r.Length, r.Version, r.Size = RecordLive, e.Position, f.Depth+1, f.Version, e.Size
	if f.Change == Deleted {
		r.State, r.Size = RecordGone, 0
	} else if f.Arrival != nil {
		r.Size = f.Arrival.Size
	}
	return r
}

// RecordData gives the data in a RecordChanged event, or nil if it was blanked.
func RecordData(e Event) data.JSON {
	if e.Payload == nil {
		return nil
	}
	rest := afterID(e.Payload)
	if rest[2] == trustedMember[2] {
		rest = rest[len(trustedMember)+len(Trusted(e)):]
	}
	return rest[len(`,"data":`) : len(rest)-1]
}

// RecordRef names the record of a RecordChanged event. A blanked one has no id.
func RecordRef(e Event) data.Reference {
	ref := data.Reference{RecordType: e.Fact.(interface{ Of() data.RecordType }).Of()}
	if e.Payload != nil {
		ref.ID = data.Parse(e.Payload[len(`{"id":`):]).Str
	}
	return ref
}

// Activity is an event that created, updated or deleted a record.
type Activity struct {
	Event
	*RecordChanged
	Before data.JSON // the data before it, where a caller has read that
}

// ActivityOf reports whether an event is an activity.
func ActivityOf(e Event) (Activity, bool) {
	f, ok := e.Fact.(*RecordChanged)
	return Activity{Event: e, RecordChanged: f}, ok && f.Change != Touched
}

// When is the activity's own date, which by default is when it was stored.
func (a Activity) When() time.Time {
	if a.Date.IsZero() {
		return a.At
	}
	return a.Date
}

// Member names the setup whose feed brought the activity, if one did.
func (a Activity) Member() string {
	if a.Arrival == nil {
		return ""
	}
	return a.Arrival.Member
}

// Data is the record after the activity, or for a deletion its last data.
func (a Activity) Data() data.JSON { return RecordData(a.Event) }

// Scope shows expressions the activity as it happened.
func (a Activity) Scope(now time.Time, source rules.Source) *rules.Scope {
	return &rules.Scope{
		Record: a.Data(), Prior: a.Before, Trusted: Trusted(a.Event), Now: now, Source: source,
		Activity: rules.Activity{ID: a.ID(), Change: string(a.Change), At: a.When(), Ref: RecordRef(a.Event)},
	}
}
