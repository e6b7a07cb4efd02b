package connection

import (
	"encoding/hex"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
)

// State is how far a connection has read its source. After the connection is deleted or pointed at another source, a second
// State stands for the old claim until that has been released.
type State struct {
	Connection string
	Kind       Kind
	Since      event.Position // where the connection was declared; one that is declared again starts afresh
	Changed    event.Position // the last change of its configuration
	PausedAt   time.Time
	Advanced   event.Position // the event that holds the cursor
	Noted      event.Position // the event that holds the notes
	Paged      event.Position // the transaction that is open, or zero
	Resync     event.Position // the request that has not been served, or zero
	Failure    event.Position // the failure from which it has not recovered, or zero
	SetAside   int64          // how many messages are set aside
	Lagging    bool
	Claim      event.ID // the event of the claim, or zero
	Ending     bool     // only the claim is left
}

// IsFailing reports whether the source has failed since the connection was last changed, and has not recovered.
func (s State) IsFailing() bool { return s.Failure > s.Changed }

// Key returns the name under which the state is stored.
func (s State) Key() string {
	if s.Ending {
		return s.Connection + " " + s.Claim.String()
	}
	return s.Connection
}

// Ended returns the state that stands for the claim once the connection has given it up.
func (s State) Ended(e event.Event) State {
	return State{Connection: s.Connection, Kind: s.Kind, Since: s.Since, Changed: e.Position, Paged: s.Paged, Claim: s.Claim, Ending: true}
}

// Progress is an event that changes a State.
type Progress interface {
	event.Data
	StateKey() string
	Apply(State, event.Event) State
}

// StateKey returns the key of the connection's own State.
func (r Ref) StateKey() string { return r.Connection }

// Apply implements Progress.
func (f *Saved) Apply(s State, e event.Event) State {
	if s.Changed = e.Position; s.Since == 0 {
		s.Connection, s.Kind, s.Since = f.Connection, f.Kind, e.Position
	}
	return s
}

// Apply implements Progress.
func (f *Switched) Apply(s State, e event.Event) State {
	if s.Changed, s.PausedAt = e.Position, (time.Time{}); f.Paused {
		s.PausedAt = e.At
	}
	return s
}

// Apply implements Progress.
func (*ResyncRequested) Apply(s State, e event.Event) State {
	s.Changed, s.Resync = e.Position, e.Position
	return s
}

// Advanced moves a connection's cursor, in the same commit as the writes that it covers. The cursor and the notes are kept for good,
// so neither may hold users' data.
type Advanced struct {
	Ref
	Cursor data.JSON      `json:"cursor,omitzero"`
	Notes  data.JSON      `json:"notes,omitzero"` // what else the reader remembers, if that has changed
	Paged  event.Position `json:"paged,omitzero"`
	// Resynced says that the request for a resync has been served.
	Resynced bool `json:"resynced,omitzero"`
}

func (*Advanced) Type() string { return "connection.advanced" }

// Apply implements Progress.
func (f *Advanced) Apply(s State, e event.Event) State {
	if s.Advanced, s.Paged = e.Position, f.Paged; f.Notes != nil {
		s.Noted = e.Position
	}
	if f.Resynced {
		s.Resync = 0
	}
	return s
}

// Claimed says that the connection is about to make things in a source, such as a replication slot. Their names derive from this
// event's id. A claim replaces any earlier one, which must then be released.
type Claimed struct {
	Ref
	Source event.Key `json:"source"` // a hash that tells one source from another
}

func (*Claimed) Type() string { return "connection.claimed" }

// Apply implements Progress.
func (*Claimed) Apply(s State, e event.Event) State {
	s.Claim = e.ID()
	return s
}

// NameOf returns the name of what is made in a source under a claim, whose event is zero if there is none yet. Another Onset on the same
// server can have an event with the same id, so the name has a part of the source's hash too.
func NameOf(claim event.Event) string {
	var id event.ID
	var source event.Key
	if f, claims := claim.Data.(*Claimed); claims {
		id, source = claim.ID(), f.Source
	}
	return "onset_" + hex.EncodeToString(id[:]) + hex.EncodeToString(source[:4])
}

// ClaimRef is embedded in the events that can be about a claim that is left, as well as about a connection.
type ClaimRef struct {
	Ref
	Claim event.ID `json:"claim,omitzero"` // set only for a claim that is left
}

// About returns the ClaimRef of a state.
func (s State) About() ClaimRef {
	if s.Ending {
		return ClaimRef{Ref{s.Connection}, s.Claim}
	}
	return ClaimRef{Ref: Ref{s.Connection}}
}

// StateKey returns the key of the State that the event is about.
func (r ClaimRef) StateKey() string {
	return State{Connection: r.Connection, Claim: r.Claim, Ending: !r.Claim.IsZero()}.Key()
}

// Released says that what a claim made has been removed from its source, or that Onset has given up on that.
type Released struct {
	ClaimRef
	Abandoned bool `json:"abandoned,omitzero"`
}

func (*Released) Type() string { return "connection.released" }

// Release returns the event that ends a claim which is left.
func (s State) Release(abandoned bool) event.Pending {
	return event.Pending{Data: &Released{s.About(), abandoned}}
}

// Failed says that the source cannot be read, or that a claim cannot be released. The payload is the error, as text.
type Failed struct{ ClaimRef }

func (*Failed) Type() string { return "connection.failed" }

// Apply implements Progress.
func (*Failed) Apply(s State, e event.Event) State {
	s.Failure = e.Position
	return s
}

// Recovered says that the source is being read again.
type Recovered struct{ Ref }

func (*Recovered) Type() string { return "connection.recovered" }

// Apply implements Progress.
func (*Recovered) Apply(s State, _ event.Event) State {
	s.Failure = 0
	return s
}

// Lagged says that the connection has fallen far behind its source, or has caught up again.
type Lagged struct {
	Ref
	Behind bool `json:"behind"`
}

func (*Lagged) Type() string { return "connection.lagged" }

// Apply implements Progress.
func (f *Lagged) Apply(s State, _ event.Event) State {
	s.Lagging = f.Behind
	return s
}

// Gap says that changes may have been missed. Its message is kept for good, so it holds no users' data.
type Gap struct {
	Ref
	Message string `json:"message"`
}

func (*Gap) Type() string { return "connection.gap" }
