package connection

import (
	"github.com/onset-engine/onset/domain/refusal"
)

// PollSettings are the settings of the kind json_api.
type PollSettings struct{}

func (*PollSettings) check(d *Definition) error {
	return refusal.Field("kind", "%s is not available yet", d.Kind)
}

func (*PollSettings) templates(d *Definition) []template { return []template{{"url", &d.URL, false}} }
