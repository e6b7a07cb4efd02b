package connection

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
)

// WebhookSettings are the settings of the kind webhook.
type WebhookSettings struct {
	Signature *sender.Signature `json:"signature,omitzero" doc:"For webhook: the sender's signature, which Onset verifies in place of a token"`
	Handshake *sender.Handshake `json:"handshake,omitzero" doc:"For webhook: answers a sender's challenge, and stores nothing"`

	sender *trigger.APIKind
}

func (w *WebhookSettings) check(d *Definition) (err error) {
	if d.URL != "" {
		return refusal.Field("url", "is not a setting of a webhook; Onset gives the URL once the connection is saved")
	} else if d.TLS != (workflow.BrokerTLS{}) {
		return d.foreign("tls")
	} else if err := d.Map.require(); err != nil {
		return err
	}
	w.sender, err = trigger.NewSender(w.Signature, w.Handshake)
	return err
}

func (*WebhookSettings) templates(*Definition) []template { return nil }

// Sender returns how a webhook's calls are authenticated and parsed. It is nil for any other kind.
func (c *Compiled) Sender() *trigger.APIKind { return c.sender }

// NeedsToken reports whether the connection takes a token and has none yet.
func (c *Connection) NeedsToken() bool {
	return c.Kind == Webhook && c.Signature == nil && c.Token == 0
}

// RenewToken gives a webhook a new token, and voids the old one.
func (c *Connection) RenewToken() ([]event.Pending, error) {
	if c.Kind != Webhook {
		return nil, ErrNotApplicable.Because("%q is of the kind %s, and only a webhook has a token", c.Name, c.Kind)
	} else if c.Signature != nil {
		return nil, ErrNotApplicable.Because("%q verifies a signature and has no token; change the secret %q", c.Name, c.Signature.Secret[0])
	}
	return event.If(true, &TokenRenewed{configures{Ref{c.Name}}}), nil
}

// TokenRenewed records that a webhook has a new token. No event holds the token.
type TokenRenewed struct{ configures }

func (*TokenRenewed) Type() string { return "connection.token_renewed" }

// Revise implements Revision.
func (*TokenRenewed) Revise(c Connection, e event.Event) Connection {
	c.Token = e.Position
	return c
}
