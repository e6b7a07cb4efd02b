// Package address builds and parses the URLs by which callers and visitors reach triggers.
package address

import (
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/url"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
)

// HookPath is the prefix of an API trigger's URL path.
const HookPath = "/hooks/"

func HookURL(c *call.Call, trigger string) string {
	return fmt.Sprint(c.BaseURL, HookPath, c.Workspace, "/", url.PathEscape(trigger))
}

// WebhookPath comes between the workspace and the name in the URL of a webhook connection.
const WebhookPath = "/connections/"

// WebhookURL returns the URL of a webhook connection.
func WebhookURL(c *call.Call, connection string) string {
	return fmt.Sprint(c.BaseURL, HookPath, c.Workspace, WebhookPath, url.PathEscape(connection))
}

// These are the path prefixes of form pages.
const (
	LinkPath       = "/f/"     // followed by a link's token
	MemberFormPath = "/forms/" // followed by a trigger's name
)

// Link is the link to a public form. It holds the position of the event that made the link and, for a member's personal
// link, the position of the event that made the member's part. A keyed hash of these positions makes the link
// unguessable. So a link can be shown again although it is stored nowhere.
type Link struct {
	Workspace   event.WorkspaceID
	Made, Setup event.Position
}

// token encodes the link. It uses the hasher of workspace zero, because the vault caches a hasher for every workspace
// that it is asked for, and a visitor can name any workspace.
func (l Link) token(vault *vault.Vault) string {
	head := binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(l.Workspace)), uint64(l.Made)), uint64(l.Setup))
	proof := vault.Hasher(0).Key("link", string(head))
	return base64.RawURLEncoding.EncodeToString(append(head, proof[:]...))
}

// ParseLink reads a token. It refuses one that this installation did not make.
func ParseLink(vault *vault.Vault, token string) (Link, error) {
	raw, _ := base64.RawURLEncoding.DecodeString(token)
	var parts [3]uint64
	for i := range parts {
		n := 0
		if parts[i], n = binary.Uvarint(raw); n <= 0 {
			return Link{}, ErrNoForm
		}
		raw = raw[n:]
	}
	l := Link{event.WorkspaceID(parts[0]), event.Position(parts[1]), event.Position(parts[2])}
	if subtle.ConstantTimeCompare([]byte(token), []byte(l.token(vault))) != 1 {
		return Link{}, ErrNoForm
	}
	return l, nil
}

// LinkURL returns the URL of a public form, or of a setup's personal link to the form. It returns "" if there is no
// such link.
func LinkURL(c *call.Call, t *trigger.Trigger, setup event.Position) string {
	if t.Traits().Address != trigger.LinkAddress || t.Token == 0 || t.PerMember != (setup != 0) {
		return ""
	}
	return c.BaseURL + LinkPath + Link{c.Workspace, t.Token, setup}.token(c.Node.Vault)
}

var ErrNoForm = trigger.ErrFormUnavailable.Because("This form is not available.")

func TriggerURL(c *call.Call, t *trigger.Trigger) string {
	switch address := t.Traits().Address; {
	case address == trigger.HookAddress:
		return HookURL(c, t.Name)
	case address == trigger.MemberAddress:
		return c.BaseURL + MemberFormPath + url.PathEscape(t.Name)
	case access.MayBuild.Check(c.Role) == nil:
		return LinkURL(c, t, 0)
	}
	return ""
}
