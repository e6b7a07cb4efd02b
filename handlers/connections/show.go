package connections

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/address"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/paging"
)

// Connection is a declared connection as the API shows it.
type Connection struct {
	Name string `json:"name"`
	connection.Definition
	Status connection.Status `json:"status" enum:"snapshotting,streaming,failing,paused"`
	connection.Report
	LastError *string   `json:"last_error" doc:"Why the source cannot be read; null unless the status is failing"`
	Gaps      []Gap     `json:"gaps" doc:"The latest times that changes may have been missed, newest first"`
	SetAside  int64     `json:"set_aside" doc:"How many messages are set aside"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	Token     string    `json:"token,omitzero" doc:"A webhook's token, shown only when it is created or renewed"`
	Secrets   []string  `json:"-"` // the names of the secrets that it reads
}

// Gap is a time that changes may have been missed.
type Gap struct {
	At      time.Time `json:"at"`
	Message string    `json:"message"`
}

// shownGaps is how many gaps a connection shows. The log has them all.
const shownGaps = 20

func show(caller *call.Call, s *eventstore.Session, c *connection.Connection) Connection {
	state := connectionstate.Get(s, c.Name)
	shown := Connection{Name: c.Name, Definition: c.Definition, Status: connection.Streaming, SetAside: state.SetAside, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt}
	if shown.Secrets = c.Secrets; c.Kind == connection.Webhook {
		shown.URL = address.WebhookURL(caller, c.Name)
	}
	report := reportOf(s, state)
	switch shown.Report = *cmp.Or(report, &connection.Report{}); {
	case c.Paused:
		shown.Status, shown.Report = connection.Paused, connection.Report{Lag: connection.Lag{Bytes: shown.Lag.Bytes}, Server: shown.Server}
	case state.IsFailing():
		shown.Status, shown.Report = connection.Failing, connection.Report{Lag: shown.Lag, Server: shown.Server}
		shown.LastError = new(data.Parse(s.Event(state.Failure).Payload).Str)
	case c.Kind.IsRead() && (report == nil || report.Snapshot != nil || state.Resync != 0 || state.Failure != 0):
		shown.Status = connection.Snapshotting
	}
	for _, e := range s.Events(connectionstate.Gaps(s, state, shownGaps)) {
		shown.Gaps = append(shown.Gaps, Gap{e.At, e.Data.(*connection.Gap).Message})
	}
	return shown
}

// Get reads a connection.
func Get(c *call.Call, name string) (Connection, error) {
	return call.Query(c, func(s *eventstore.Session) (Connection, error) {
		declared, err := catalog.ConnectionIn(c.ReadSubject(s, call.Moment{}, event.ConnectionSubject(name)), name)
		if err != nil {
			return Connection{}, err
		}
		return show(c, s, declared), nil
	})
}

// List lists the declared connections.
func List(c *call.Call, q paging.Query) (paging.List[Connection], error) {
	return call.Query(c, func(s *eventstore.Session) (paging.List[Connection], error) {
		return configuration.List(s, event.SubjectConnection, q, func(cat *catalog.Catalog, name string) Connection { return show(c, s, cat.Connections[name]) }), nil
	})
}

// History lists the changes to a connection's configuration.
func History(c *call.Call, name string, q paging.Query) (paging.List[configuration.Revision], error) {
	return c.History(event.ConnectionSubject(name), q, func(cat *catalog.Catalog) error {
		_, err := catalog.ConnectionIn(cat, name)
		return err
	})
}

// AsDefinition turns a connection that was read, edited and sent back into its definition. A webhook's URL is not one of its settings.
func AsDefinition(sent data.JSON) data.JSON {
	definition := config.AsDefinition[Connection, connection.Definition](sent)
	if len(definition) == len(sent) || data.Parse(sent).Get("kind").Str != string(connection.Webhook) {
		return definition
	}
	return data.Without(definition, func(name string) bool { return name == "url" })
}
