package connection

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// Connection is a declared connection as the configuration has it. It is immutable.
type Connection struct {
	Name string
	*Compiled
	Paused    bool
	Token     event.Position // where a webhook's token was made, or zero
	CreatedAt time.Time
	UpdatedAt time.Time
}

// Ref is embedded in the events of a connection, and names it.
type Ref struct {
	Connection string `json:"connection"`
}

// ConnectionOf returns the name of the connection that an event is about.
func (r Ref) ConnectionOf() string { return r.Connection }

// configures is embedded in the events that change a connection's configuration.
type configures struct{ Ref }

func (f configures) Subject() event.Subject { return event.ConnectionSubject(f.Connection) }

// Revision is an event that changes a declared connection.
type Revision interface {
	event.Configuration
	// Revise returns the connection after the event.
	Revise(Connection, event.Event) Connection
}

// Saved declares a connection or changes its definition, which is the payload.
type Saved struct {
	configures
	Kind Kind `json:"kind"`
}

func (*Saved) Type() string { return "connection.saved" }

// Revise implements Revision. A definition that has been erased with its workspace keeps only its kind.
func (f *Saved) Revise(c Connection, e event.Event) Connection {
	if c.Name == "" {
		c.Name, c.CreatedAt = f.Connection, e.At
	}
	d := data.Stored[Definition](e.Payload)
	if c.Compiled, _ = Compile(c.Name, d); c.Compiled == nil {
		c.Compiled = &Compiled{Definition: Definition{Kind: f.Kind}}
	} else if c.Signature != nil {
		c.Token = 0
	}
	return c
}

// Save returns the event that saves a definition, unless it is unchanged. Old is nil for a new connection.
func Save(old *Connection, name string, c *Compiled) ([]event.Pending, error) {
	source := data.Encode(c.Definition)
	if old != nil && old.Kind != c.Kind {
		return nil, refusal.Field("kind", "is %s, and cannot change; delete the connection first, which keeps its records", old.Kind)
	} else if old != nil && data.Equal(data.Encode(old.Definition), source) {
		return nil, nil
	}
	return []event.Pending{{Data: &Saved{configures{Ref{name}}, c.Kind}, Payload: source}}, nil
}

// Switched pauses or resumes a connection.
type Switched struct {
	configures
	Paused bool `json:"paused,omitzero"`
}

func (f *Switched) Type() string {
	if f.Paused {
		return "connection.paused"
	}
	return "connection.resumed"
}

// Revise implements Revision.
func (f *Switched) Revise(c Connection, _ event.Event) Connection {
	c.Paused = f.Paused
	return c
}

// Switch pauses or resumes the connection.
func (c *Connection) Switch(paused bool) []event.Pending {
	return event.If(c.Paused != paused, &Switched{configures{Ref{c.Name}}, paused})
}

// ResyncRequested asks for the source to be read whole again.
type ResyncRequested struct {
	configures
	Force bool `json:"force,omitzero"` // delete however many records the source no longer has
}

func (*ResyncRequested) Type() string { return "connection.resync_requested" }

// Revise implements Revision.
func (*ResyncRequested) Revise(c Connection, _ event.Event) Connection { return c }

// ErrNotApplicable refuses an action that the connection's kind does not have.
var ErrNotApplicable = refusal.New(refusal.Conflict, "not_applicable")

// Resync asks for the source to be read whole again.
func (c *Connection) Resync(force bool) ([]event.Pending, error) {
	if !c.Kind.IsRead() {
		return nil, ErrNotApplicable.Because("a webhook cannot be read again; ask its sender to send the events again")
	}
	return event.If(true, &ResyncRequested{configures{Ref{c.Name}}, force}), nil
}

// Deleted removes a connection's declaration. Its records stay.
type Deleted struct{ configures }

func (*Deleted) Type() string { return "connection.deleted" }
func (*Deleted) Removes()     {}

// Delete returns the event that deletes a connection.
func Delete(name string) event.Data { return &Deleted{configures{Ref{name}}} }
