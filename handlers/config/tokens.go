package config

import (
	"crypto/rand"
	"strings"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
)

// TriggerAccess is how a trigger is reached from outside.
type TriggerAccess struct {
	URL   string `json:"url,omitzero" doc:"The trigger's URL. The link of a public form is shown only to owners and admins."`
	Token string `json:"token,omitzero" doc:"An API trigger's token, shown only when it is created or renewed"`
}

// renew makes a new link for a public form, or a new token for an API trigger. It returns the token.
func renew(tx *eventstore.Tx, t *trigger.Trigger) (token string, _ error) {
	if err := tx.EmitAll(t.RenewToken()); err != nil || t.Traits().Address != trigger.HookAddress {
		return "", err
	}
	return NewHookToken(tx, vault.TriggerToken, t.Name), nil
}

// NewHookToken makes the token of an API trigger or of a webhook connection, and stores its hash.
func NewHookToken(tx *eventstore.Tx, of vault.Kind, name string) string {
	token := "hook_" + strings.ToLower(rand.Text())
	vault.PutPlain(tx, of, name, []byte(call.HashToken(token)))
	return token
}

// RenewToken replaces an API trigger's token or a public form's link. The old one stops working at once.
func RenewToken(c *call.Call, name string) (Trigger, error) {
	var token string
	shown, err := triggerAfter(c, name, c.Configure(event.TriggerSubject(name), func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		t, err := cat.Trigger(name)
		if err == nil {
			token, err = renew(tx, t)
		}
		return nil, err
	}))
	shown.Token = token
	return shown, err
}

// RevokeLink revokes a public form's link.
func RevokeLink(c *call.Call, name string) (Trigger, error) {
	return changeTrigger(c, name, func(_ *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		t, err := cat.Trigger(name)
		if err != nil {
			return nil, err
		}
		return t.RevokeLink()
	})
}
