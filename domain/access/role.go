// Package access has roles, permissions, API keys, members and their sessions.
package access

import (
	"slices"
	"strings"
	"unicode"

	"github.com/onset-engine/onset/domain/refusal"
)

// Role says what a key or a member may do.
type Role string

// The roles.
const (
	Owner   Role = "owner"
	Admin   Role = "admin"
	Member  Role = "member"
	Viewer  Role = "viewer"
	Planner Role = "planner"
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
	MayPlan         = Permission{Owner, Admin, Planner}
	MayAudit        = Permission{Owner, Admin, Auditor}
	MayRead         = Permission{Owner, Admin, Viewer, Planner, Auditor}
	MayLook         = Permission{Owner, Admin, Viewer, Planner, Auditor, Member}
	MayReadData     = Permission{Owner, Admin, Viewer, Planner, Auditor, Worker}
	MayWriteData    = Permission{Owner, Admin, Ingest, Worker}
	MaySync         = Permission{Owner, Admin, Ingest}
	MayReadOrIngest = Permission{Owner, Admin, Viewer, Planner, Auditor, Ingest}
	MayUse          = Permission{Owner, Admin, Member}
	MayReadRun      = Permission{Owner, Admin, Viewer, Planner, Auditor, Worker, Member}
	MayWork         = Permission{Owner, Admin, Worker}
	MayAsk          = Permission{Owner, Admin, Member, Viewer, Planner, Auditor, Ingest, Worker}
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

// CheckGrant validates the name and the role of a key or a member. It refuses a name that is not fit
// to store in an event, and a role that is not offered. Only an owner may grant the owner role.
func CheckGrant(name string, role, by Role, offered []Role) error {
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
