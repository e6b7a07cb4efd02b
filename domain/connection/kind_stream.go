package connection

import (
	"github.com/onset-engine/onset/domain/refusal"
)

// StreamSettings are the settings of the kinds kafka and nats.
type StreamSettings struct{}

func (*StreamSettings) check(d *Definition) error {
	return refusal.Field("kind", "%s is not available yet", d.Kind)
}

func (*StreamSettings) templates(d *Definition) []template { return d.tlsTemplates() }
