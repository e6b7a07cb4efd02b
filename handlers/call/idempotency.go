package call

import (
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/idempotency"
)

// KeyUse says whether a request with an idempotency key has taken effect.
type KeyUse struct {
	Used bool      `json:"used"`
	At   time.Time `json:"at,omitzero"`
}

// GetKeyUse looks up an idempotency key without using it up.
func (c *Call) GetKeyUse(key string) (KeyUse, error) {
	return Query(c, func(s *eventstore.Session) (KeyUse, error) {
		answer := idempotency.Event(s, c.idempotencyKey(key))
		return KeyUse{answer.Data != nil, answer.At}, nil
	})
}

// ErrKeyReused refuses an idempotency key that came with another request before.
var ErrKeyReused = refusal.New(refusal.Invalid, "idempotency_key_reused")

type Idempotency struct {
	Key, Request event.Key
	Always       bool
}

// Once makes the call's command take effect only once for an idempotency key. A repeated request must have the same
// parts, and gets the first result. Unless always is set, a command that changes nothing does not use up the key.
func (c *Call) Once(key string, always bool, parts ...string) {
	c.Idempotency = &Idempotency{c.idempotencyKey(key), c.Hasher().Key(parts...), always}
}

// OnceForAll is like Once, but all callers in the workspace share the key. Only a caller who may see the result of any
// other caller's command may use it.
func (c *Call) OnceForAll(key string) {
	c.Idempotency = &Idempotency{Key: c.Hasher().Key("shared idempotency", key), Always: true}
}

func (c *Call) idempotencyKey(key string) event.Key {
	return c.Hasher().Key("idempotency", c.idempotencyScope(), key)
}

// idempotencyScope gives each member separate idempotency keys, so that one member never gets another member's result.
// API keys with other roles share one scope, so that a retry still works after an API key is rotated.
func (c *Call) idempotencyScope() string {
	if c.Role == access.Member || c.Credential.Kind == event.SubjectSession {
		return c.Person
	}
	return ""
}
