package catalog

import (
	"cmp"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
)

// ConnectionIn returns a declared connection, or a refusal.
func ConnectionIn(c *Catalog, name string) (*connection.Connection, error) {
	if declared := c.Connections[name]; declared != nil {
		return declared, nil
	}
	return nil, connection.ErrUnknown.Because("no connection %.140q is declared", name)
}

func foldConnection(c *Catalog, e event.Event) {
	switch f := e.Data.(type) {
	case *connection.Deleted:
		delete(c.Connections, f.Connection)
	case connection.Revision:
		name := f.Subject().Name
		revised := f.Revise(*cmp.Or(c.Connections[name], &connection.Connection{}), e)
		revised.UpdatedAt, c.Connections[name] = e.At, &revised
	default:
		panicNoFold(e)
	}
}

func describeConnection(c *connection.Connection) data.JSON {
	return data.Encode(struct {
		connection.Definition
		Paused bool `json:"paused,omitzero"`
	}{c.Definition, c.Paused})
}
