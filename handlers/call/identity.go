package call

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
)

// Identity is the caller that a token stands for. An identity may be cached, because each command and query checks in
// its own transaction that the key or session is still valid.
type Identity struct {
	Workspace  event.WorkspaceID
	Actor      event.Actor
	Role       access.Role
	Person     string        // the id of the member or of the API key
	Credential event.Subject `json:"-"`         // the key or the session; zero for the command line and for visitors
	Until      time.Time     `json:",omitzero"` // when the key or the session expires
}

var errRevoked = access.ErrUnauthenticated.Because("the key has been revoked, or the session has ended")

// check refuses an identity whose key or session no longer exists, or has expired.
func (who Identity) check(now time.Time, exists func(event.Subject) bool) error {
	expired := !who.Until.IsZero() && !now.Before(who.Until)
	switch {
	case expired && who.Credential.Kind == event.SubjectKey:
		return access.ErrUnauthenticated.Because("the key expired at %s; an admin can make another", who.Until.Format(time.RFC3339))
	case expired || who.Credential.Kind != "" && !exists(who.Credential):
		return errRevoked
	}
	return nil
}

// SessionPrefix marks the id that is stored under a token's hash as a session id, and not a key id.
const SessionPrefix = "session:"

const tokenPrefix = "onset_"

func NewToken(workspace event.WorkspaceID) string {
	return fmt.Sprintf("%s%d_%s", tokenPrefix, workspace, strings.ToLower(rand.Text()))
}

// WorkspaceOf returns the workspace that a token names. The first owner's token can be any text, so a token that names
// no workspace belongs to the default workspace.
func WorkspaceOf(token string) event.WorkspaceID {
	number, _, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), "_")
	if id, err := strconv.ParseInt(number, 10, 32); err == nil && id > 0 && strings.HasPrefix(token, tokenPrefix) {
		return event.WorkspaceID(id)
	}
	return event.DefaultWorkspace
}

func HashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// Require refuses a call whose role lacks a permission.
func (c *Call) Require(may access.Permission) error {
	if err := may.Check(c.Role); err != nil {
		return c.Forbid(err)
	}
	return nil
}

// Forbid returns why, unless the caller's cached identity has been revoked. Then it reports the revocation instead.
func (c *Call) Forbid(why error) error { return cmp.Or(c.Confirm(), why) }
