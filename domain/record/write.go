package record

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// MaxBatch bounds the records in one request.
const MaxBatch = 1_000_000

// MaxBatchBytes limits the stored size of a batch's records. That can be far more than was sent,
// because each CSV row gets the header's names, and each patch is merged into a whole record.
const MaxBatchBytes = 256 << 20

// MaxPostdating is how far in the future an activity may be dated. It limits how far back in the log a
// search by date must start.
const MaxPostdating = times.Day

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
	Key  event.Key
	Mode WriteMode
	Data data.JSON
	Line int // the write's line in its batch
	// Version, if set, makes the write stale if the record has been given a later one.
	Version SourceVersion
	// Reshapes says that the write only follows a change of the source's schema. It is stored, but is no activity.
	Reshapes bool
}

// WriteOptions apply to every write of a request.
type WriteOptions struct {
	Silent bool                `json:"silent,omitzero"`
	Date   time.Time           `json:"date,omitzero"`
	By     *Agent              `json:"by,omitzero"`
	Trace  *event.TraceContext `json:"trace,omitzero"`
	// Transaction is the source's name for the transaction or the message that the write came from.
	Transaction string `json:"transaction,omitzero"`
	// Paged is the position of the TransactionOpened event, if the write's transaction takes several commits.
	Paged event.Position `json:"paged,omitzero"`
}

// Agent is the run that caused a write. Chain lists the workflows that led to the write, and ends with
// the run's own workflow.
type Agent struct {
	Run   event.ID `json:"run"`
	Chain []string `json:"chain"`
}

// Check refuses a date too far ahead.
func (o WriteOptions) Check(now time.Time) error {
	if o.Date.After(now.Add(MaxPostdating)) {
		return refusal.Field("at", "is more than %s ahead; an activity is something that has happened", times.Duration(MaxPostdating))
	}
	return nil
}

// Decide works out what the write does to a record whose latest data is last. The pending event is
// zero if there is nothing to store.
func (w Write) Decide(stored Record, last data.JSON, t *DeclaredType, h event.Hasher, o WriteOptions) (Change, event.Pending, error) {
	if err := Writable(w.Ref.Connection); err != nil {
		return "", event.Pending{}, refusal.Within("connection", err)
	}
	change, next, err := w.outcome(stored, last, t)
	stamp, stale := stored.Stamp, false
	if err == nil && change != Suppressed && change != Stale {
		stamp, stale, err = w.order(stored.Stamp, last, w.leaves(change, last, next), t)
	}
	switch {
	case err != nil:
		return "", event.Pending{}, refusal.OnLine(w.Line, err)
	case stale:
		return Stale, event.Pending{}, nil
	case next == nil && stamp != stored.Stamp:
		return change, event.Pending{Data: &Stamped{w.Key, stamp}}, nil
	case next == nil:
		return change, event.Pending{}, nil
	}
	f := &Changed{
		Change: change, Connection: w.Ref.Connection, RecordType: w.Ref.Type,
		Version: stored.Version + 1, ChainLink: stored.Next(w.Key), Links: t.Links(h, next), Indexed: t.Indexed(), Stamp: stamp, WriteOptions: o,
	}
	if change == Touched {
		f.Version--
	}
	if change == Created {
		last = nil
	}
	return change, event.Pending{Data: f, Payload: Payload(w.Ref.ID, next), Replaced: last}, nil
}

// Leaves returns a record's data after the write, given its current data. The result is nil for a
// deletion.
func (w Write) Leaves(current data.JSON) data.JSON {
	if w.Mode == Merge {
		return data.Merge(current, w.Data)
	}
	return w.Data
}

// leaves is Leaves for a write whose outcome is known.
func (w Write) leaves(change Change, last, next data.JSON) data.JSON {
	switch {
	case w.Mode == Delete:
		return nil
	case change == Unchanged:
		return last
	}
	return next
}

func (w Write) outcome(stored Record, last data.JSON, t *DeclaredType) (Change, data.JSON, error) {
	var current data.JSON
	if stored.State == Live {
		current = last
	}
	switch {
	case stored.State == Tombstone:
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
	case w.Reshapes || t.ignores(current, next):
		return Touched, next, nil
	}
	return Updated, next, nil
}
