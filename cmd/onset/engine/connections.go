package engine

import (
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/connections/kafkasource"
	"github.com/onset-engine/onset/handlers/connections/listsource"
	"github.com/onset-engine/onset/handlers/connections/natssource"
	"github.com/onset-engine/onset/handlers/connections/pgsource"
)

func connectionKinds() map[connection.Kind]connections.Kind {
	return map[connection.Kind]connections.Kind{
		connection.Webhook:  connections.Webhook{},
		connection.JSONAPI:  listsource.Kind{},
		connection.Postgres: pgsource.Kind{},
		connection.Kafka:    kafkasource.Kind(),
		connection.NATS:     natssource.Kind(),
	}
}
