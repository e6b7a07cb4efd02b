package domain

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/onset-engine/onset/domain/refusal"
)

// Actor says who caused an event: "key:NAME/ID", or "onset:PART".
type Actor string

// The parts of Onset that append on their own.
const (
	ActorSetup     Actor = "onset:setup"
	ActorEvaluator Actor = "onset:evaluator"
	ActorRunner    Actor = "onset:runner"
	ActorTasks     Actor = "onset:tasks"
	ActorScheduler Actor = "onset:scheduler"
	ActorOperator  Actor = "onset:command-line"
)

// Is reports whether text is the actor in full, its name or its id.
func (a Actor) Is(text string) bool {
	kind, rest, _ := strings.Cut(string(a), ":")
	name, id := rest, rest
	if slash := strings.LastIndex(rest, "/"); slash >= 0 {
		name, id = rest[:slash], rest[slash+1:]
	}
	return slices.Contains([]string{string(a), name, id, kind + ":" + name, kind + ":" + id}, text)
}

// Role says what a key may do.
type Role string

// The roles.
const (
	Owner   Role = "owner"
	Admin   Role = "admin"
	Member  Role = "member"
	Viewer  Role = "viewer"
	Auditor Role = "auditor"
	Ingest  Role = "ingest"
	Worker  Role = "worker"
)

// Permission lists the roles that may do something.
type Permission []Role

// The permissions.
var (
	MayOwn          = Permission{Owner}
	MayBuild        = Permission{Owner, Admin}
	MayAudit        = Permission{Owner, Admin, Auditor}
	MayRead         = Permission{Owner, Admin, Viewer, Auditor}
	MayLook         = Permission{Owner, Admin, Viewer, Auditor, Member}
	MayReadData     = Permission{Owner, Admin, Viewer, Auditor, Worker}
	MayWriteData    = Permission{Owner, Admin, Ingest, Worker}
	MaySync         = Permission{Owner, Admin, Ingest}
	MayReadOrIngest = Permission{Owner, Admin, Viewer, Auditor, Ingest}
	MayWork         = Permission{Owner, Admin, Worker}
	MayAsk          = Permission{Owner, Admin, Member, Viewer, Auditor, Ingest, Worker}
)

// Refusals of keys.
var (
	ErrUnauthenticated = refusal.New(refusal.Unauthenticated, "unauthenticated")
	ErrForbidden       = refusal.New(refusal.Forbidden, "forbidden")
	ErrUnknownKey      = refusal.New(refusal.NotFound, "unknown_key")
	ErrLastOwner       = refusal.New(refusal.Conflict, "last_owner")
)

// Check refuses a role that lacks the permission.
func (p Permission) Check(role Role) error {
	if slices.Contains(p, role) {
		return nil
	}
	return ErrForbidden.Because("the role %s may not do this; it takes one of %v", role, []Role(p))
}

// APIKey is what is known of a key. Its token is kept apart, and hashed.
type APIKey struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	CreatedAt time.Time `json:"created_at"`
}

// Actor names the key in events.
func (k APIKey) Actor() Actor { return Actor("key:" + k.Name + "/" + k.ID) }

// CreateKey decides on a new key, made by someone with the role by.
func CreateKey(id, name string, role, by Role) (Draft, error) {
	switch {
	case strings.TrimSpace(name) == "" || len(name) > 128 || strings.ContainsFunc(name, unicode.IsControl):
		return Draft{}, refusal.Field("name", "is required: one line of up to 128 bytes that says who uses the key")
	case !slices.Contains(MayAsk, role):
		return Draft{}, refusal.Field("role", "is one of %v", []Role(MayAsk))
	case role == Owner && by != Owner:
		return Draft{}, ErrForbidden.Because("only an owner may make an owner's key")
	}
	return Draft{Fact: &KeyCreated{id, name, role}}, nil
}

// RevokeKey decides on ending a key. The last owner's stays.
func (c *Catalog) RevokeKey(id string, by Role) ([]Draft, error) {
	key, found := c.Keys[id]
	switch {
	case !found:
		return nil, ErrUnknownKey.Because("there is no key %.60q", id)
	case key.Role == Owner && by != Owner:
		return nil, ErrForbidden.Because("only an owner may revoke an owner's key")
	case key.Role == Owner && c.Owners() == 1:
		return nil, ErrLastOwner.Because("this is the last owner's key; make another first")
	}
	return []Draft{{Fact: &KeyRevoked{id}}}, nil
}

// Owners counts the keys that have the owner role.
func (c *Catalog) Owners() (n int) {
	for _, key := range c.Keys {
		if key.Role == Owner {
			n++
		}
	}
	return n
}

// KeyCreated admits a key.
type KeyCreated struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	Role Role   `json:"role"`
}

func (*KeyCreated) Type() string       { return "key.created" }
func (f *KeyCreated) Subject() Subject { return Subject{SubjectKey, f.Key} }

func (f *KeyCreated) configure(c *Catalog, e Event) {
	c.Keys[f.Key] = APIKey{f.Key, f.Name, f.Role, e.At}
}

// KeyRevoked ends a key at once.
type KeyRevoked struct {
	Key string `json:"key"`
}

func (*KeyRevoked) Type() string                    { return "key.revoked" }
func (f *KeyRevoked) Subject() Subject              { return Subject{SubjectKey, f.Key} }
func (f *KeyRevoked) configure(c *Catalog, _ Event) { delete(c.Keys, f.Key) }
func (*KeyRevoked) removes()                        {}
