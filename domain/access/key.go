package access

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
)

// APIKey describes an API key. The key's token is stored separately, as a hash.
type APIKey struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"Absent for a key that does not expire"`
}

// HasExpired reports whether the key's time is over. An expired key exists until it is revoked.
func (k APIKey) HasExpired(now time.Time) bool {
	return !k.ExpiresAt.IsZero() && !now.Before(k.ExpiresAt)
}

// Actor names the key in events.
func (k APIKey) Actor() event.Actor { return event.Actor("key:" + k.Name + "/" + k.ID) }

// KeyRequest describes the key that someone asks for.
type KeyRequest struct {
	Name      string     `json:"name"`
	Role      Role       `json:"role" enum:"owner,admin,member,viewer,planner,auditor,ingest,worker"`
	ExpiresAt *time.Time `json:"expires_at,omitzero" doc:"When the key stops working. By default it works until it is revoked."`
}

// CreateKey returns the event that creates a key. The argument by is the role of the caller.
func CreateKey(id string, r KeyRequest, by Role, now time.Time) (event.Pending, error) {
	created := &KeyCreated{Key: id, Name: r.Name, Role: r.Role}
	if r.ExpiresAt != nil {
		if created.ExpiresAt = r.ExpiresAt.UTC(); !now.Before(created.ExpiresAt) {
			return event.Pending{}, refusal.Field("expires_at", "must be in the future")
		}
	}
	return event.Pending{Data: created}, CheckGrant(r.Name, r.Role, by, MayAsk)
}

// KeyCreated records a new API key.
type KeyCreated struct {
	Key       string    `json:"key"`
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

func (*KeyCreated) Type() string { return "key.created" }
func (f *KeyCreated) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectKey, Name: f.Key}
}

// KeyRevoked records that a key was revoked. The key stops working at once.
type KeyRevoked struct {
	Key string `json:"key"`
}

func (*KeyRevoked) Type() string { return "key.revoked" }
func (f *KeyRevoked) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectKey, Name: f.Key}
}
func (*KeyRevoked) Removes() {}
