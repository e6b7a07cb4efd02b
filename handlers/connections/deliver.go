package connections

import (
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/records"
)

// Deliver stores a message that a source has sent to Onset. It fails with eventstore.ErrOutdated unless the connection is still
// at the revision that mapped the message.
func Deliver(c *call.Call, name string, revision event.Position, t connection.Transaction) (Stored, error) {
	p := prepare(c.Hasher(), name, []connection.Transaction{t})
	return call.Command[Stored]{
		Size: p.size, Prefetch: p.prefetch,
		StillValid: func(_ *eventstore.Tx, cat *catalog.Catalog) bool {
			return cat.IsAt(event.ConnectionSubject(name), revision)
		},
		Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (Stored, error) {
			if err := records.CheckBacklog(tx); err != nil {
				return Stored{}, err
			}
			w := p.writing(tx)
			w.all()
			return w.Stored, nil
		},
	}.Run(c)
}
