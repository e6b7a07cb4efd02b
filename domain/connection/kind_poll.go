package connection

import (
	"github.com/onset-engine/onset/domain/refusal"
)

// PollSettings are the settings of the kind json_api.
//
// Its auth is Definition.Auth (see auth.go), which kafka and nats share. A member Auth here would be hidden by that one.
type PollSettings struct{}

func (*PollSettings) check(d *Definition) error {
	return refusal.Field("kind", "%s is not available yet", d.Kind)
}

func (*PollSettings) templates(d *Definition) []template { return []template{{"url", &d.URL, false}} }
