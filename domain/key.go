package domain

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/onset-engine/onset/domain/refusal"
)

// Actor says who caused an event: "key:NAME/ID", "member:NAME/ID", "trigger:NAME"
// for whoever holds a trigger's token or link, or "onset:PART".
type Actor string

// The parts of Onset that append on their own.
const (
	ActorSetup     Actor = "onset:setup"
	ActorEvaluator Actor = "onset:evaluator"
	ActorRunner    Actor = "onset:runner"
	ActorTasks     Actor = "onset:tasks"
	ActorScheduler Actor = "onset:scheduler"
	ActorSources   Actor = "onset:sources"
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

// Role says what a key or a member may do.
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
	MayUse          = Permission{Owner, Admin, Member}
	MayReadRun      = Permission{Owner, Admin, Viewer, Auditor, Worker, Member}
	MayWork         = Permission{Owner, Admin, Worker}
	MayAsk          = Permission{Owner, Admin, Member, Viewer, Auditor, Ingest, Worker}
)

// Refusals of keys.
var (
	ErrUnauthenticated = refusal.New(refusal.Unauthenticated, "unauthenticated")
	ErrForbidden       = refusal.New(refusal.Forbidden, "forbidden")
	ErrUnknownKey      = refusal.New(refusal.NotFound, "unknown_key")
	ErrLastOwner       = refusal.New(refusal.Conflict, "last_owner")
	ErrLastAdmin       = refusal.New(refusal.Conflict, "last_admin")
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
	return Draft{Fact: &KeyCreated{id, name, role}}, checkGrant(name, role, by, MayAsk)
}

// checkGrant refuses a name that cannot stand in an event, a role that is not
// among those offered, and an owner made by anyone else.
func checkGrant(name string, role, by Role, offered []Role) error {
	switch {
	case strings.TrimSpace(name) == "" || len(name) > 128 || strings.ContainsFunc(name, unicode.IsControl):
		return refusal.Field("name", "is required: one line of up to 128 bytes")
	case !slices.Contains(offered, role):
		return refusal.Field("role", "is one of %v", offered)
	case role == Owner && by != Owner:
		return ErrForbidden.Because("only an owner may make an owner")
	}
	return nil
}

// RevokeKey decides on ending a key, and its setups.
func (c *Catalog) RevokeKey(id string, by Role) ([]Draft, error) {
	key, found := c.Keys[id]
	switch {
	case !found:
		return nil, ErrUnknownKey.Because("there is no key %.60q", id)
	case key.Role == Owner && by != Owner:
		return nil, ErrForbidden.Because("only an owner may revoke an owner's key")
	}
	return append(c.dropSetups(id), Draft{Fact: &KeyRevoked{id}}), c.keepInCharge(key.Role)
}

// keepInCharge refuses to take away the last owner's role, or in a workspace
// that has no owner the last admin's.
func (c *Catalog) keepInCharge(leaving Role) error {
	holders := map[Role]int{}
	for _, key := range c.Keys {
		holders[key.Role]++
	}
	for _, p := range c.Members {
		holders[p.Role]++
	}
	switch {
	case leaving == Owner && holders[Owner] == 1:
		return ErrLastOwner.Because("this is the last owner; make another first")
	case leaving == Admin && holders[Owner]+holders[Admin] == 1:
		return ErrLastAdmin.Because("this is the workspace's last admin; make another first")
	}
	return nil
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
