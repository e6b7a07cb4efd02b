package module

import (
	"cmp"
	"maps"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// Refusals of connected modules.
var (
	ErrNotConnected    = refusal.New(refusal.NotFound, "module_not_connected")
	ErrBelongsToModule = refusal.New(refusal.Conflict, "belongs_to_module")
	ErrNameTaken       = refusal.New(refusal.Conflict, "name_taken")
)

// Settings say how a workspace uses a module.
type Settings struct {
	Version     int               `json:"version"`
	Active      bool              `json:"active"`
	Connections map[string]string `json:"connections" doc:"Maps each of the module's connections to a connection of the workspace"`
}

// SameCopy reports whether two settings produce the same definitions, ignoring Active.
func (m Settings) SameCopy(other Settings) bool {
	return m.Version == other.Version && maps.Equal(m.Connections, other.Connections)
}

// WithOwnNames returns the settings with each connection that they do not map yet mapped to its own name.
func (m Settings) WithOwnNames(connections []string) Settings {
	mapped := map[string]string{}
	for _, name := range connections {
		mapped[name] = cmp.Or(m.Connections[name], name)
	}
	m.Connections = mapped
	return m
}

// Choice is a request to connect a module or to change its settings. Omitted fields keep their values.
type Choice struct {
	Version     int               `json:"version,omitzero" doc:"Default: the latest version for a new connection, and otherwise the current version"`
	Active      *bool             `json:"active,omitzero" doc:"Default: true for a new connection, and otherwise the current value"`
	Connections map[string]string `json:"connections,omitempty" doc:"Maps each of the module's connections to a connection of the workspace"`
}

// Connection is a module of which a workspace holds a copy. Every name that starts with the module's
// name and a dot belongs to the module.
type Connection struct {
	Name string `json:"name"`
	Settings
	UpdatedAt time.Time `json:"updated_at"`
}

// Disconnect disconnects the module, which frees the names that belonged to it.
func (m Connection) Disconnect() []event.Pending {
	return event.If(true, &Disconnected{Ref{m.Name}})
}

// Ref is embedded in the events of a connected module, and names the module.
type Ref struct {
	Module string `json:"module"`
}

func (f Ref) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectConnectedModule, Name: f.Module}
}

// Connected connects a module or changes its settings. Ordinary workflow and trigger events follow in
// the same commit, and create the copies.
type Connected struct {
	Ref
	Settings
}

func (*Connected) Type() string { return "module.connected" }

// Disconnected disconnects a module. It follows the events that delete the module's copies.
type Disconnected struct{ Ref }

func (*Disconnected) Type() string { return "module.disconnected" }
func (*Disconnected) Removes()     {}
