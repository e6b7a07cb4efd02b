package trigger

import (
	"time"

	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/sender"
)

// NewSender validates how a sender signs its calls and checks a URL, for a URL that belongs to no trigger.
func NewSender(signature *sender.Signature, handshake *sender.Handshake) (*APIKind, error) {
	t := &APIKind{Signature: signature, Handshake: handshake}
	return t, t.compile()
}

// DeliveryID returns the id that a sender who signs its calls keeps the same across retries, or "" if the call has none.
func (t *APIKind) DeliveryID(call sender.Call, now time.Time) string {
	if t.dedupe == nil {
		return ""
	}
	value, err := t.dedupe.Value(call.Scope(now, nil))
	if err != nil || value.Kind() == 'n' {
		return ""
	}
	return rules.AsText(value)
}
