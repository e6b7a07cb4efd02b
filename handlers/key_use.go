package handlers

import (
	"time"

	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/answers"
)

// KeyUse says whether a request with an idempotency key has taken effect.
type KeyUse struct {
	Used bool      `json:"used"`
	At   time.Time `json:"at,omitzero"`
}

// KeyUse looks a key up, and does not use it.
func (c *Call) KeyUse(key string) (KeyUse, error) {
	return ask(c, func(s *eventstore.Session) (KeyUse, error) {
		answer := answers.Event(s, c.idempotencyKey(key))
		return KeyUse{answer.Fact != nil, answer.At}, nil
	})
}
