package connections

import (
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
)

// GetDefinition reads a connection's definition as it was saved at a moment.
func GetDefinition(c *call.Call, name string, at call.Moment) (connection.Definition, error) {
	return call.Query(c, func(s *eventstore.Session) (connection.Definition, error) {
		declared, err := catalog.ConnectionIn(c.ReadSubject(s, at, event.ConnectionSubject(name)), name)
		if err != nil {
			return connection.Definition{}, err
		}
		return declared.Definition, nil
	})
}
