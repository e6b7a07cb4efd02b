package connection

import (
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
)

// WebhookSettings are the settings of the kind webhook.
type WebhookSettings struct {
	Signature *trigger.Signature `json:"signature,omitzero" doc:"For webhook: the sender's signature, which Onset verifies in place of a token"`
}

func (*WebhookSettings) check(d *Definition) error {
	return refusal.Field("kind", "%s is not available yet", d.Kind)
}

func (*WebhookSettings) templates(*Definition) []template { return nil }
