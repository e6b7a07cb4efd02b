package engine

import (
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/agenda"
	"github.com/onset-engine/onset/projections/configuration"
)

// connect gives the loops that talk to providers.
func (*Engine) connect(Config, *eventstore.Vault, *configuration.Cache) []agenda.Loop { return nil }
