package handlers

import (
	"crypto/rand"
	"net/url"
	"strings"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps"
)

// TriggerAccess is how a trigger is reached from outside.
type TriggerAccess struct {
	URL   string `json:"url,omitzero" doc:"A public form's is shown only to admins"`
	Token string `json:"token,omitzero" doc:"An API trigger's, shown only when it is made or renewed"`
}

func (c *Call) triggerURL(t *domain.Trigger) string {
	switch {
	case t.Kind == "api":
		return c.hookURL(t.Name)
	case t.Kind == "form":
		return c.BaseURL + MemberFormPath + url.PathEscape(t.Name)
	case domain.MayBuild.Check(c.Role) == nil:
		return c.link(t, 0)
	}
	return ""
}

// renew makes a trigger's link or token, and gives the token.
func renew(tx *eventstore.Tx, t *domain.Trigger) (token string, _ error) {
	if err := tx.EmitAll(t.RenewToken()); err != nil || t.Kind != "api" {
		return "", err
	}
	token = "hook_" + strings.ToLower(rand.Text())
	tx.PutPlain(eventstore.TriggerToken, t.Name, []byte(hashToken(token)))
	return token, nil
}

// changeTrigger applies a change, gives an API trigger its first token, and has failing sources tried again.
func (c *Call) changeTrigger(name string, change func(*eventstore.Tx, *domain.Catalog) ([]domain.Draft, error)) (Trigger, error) {
	var token string
	shown, err := c.triggerAfter(name, c.configure(triggerSubject(name), func(tx *eventstore.Tx, catalog *domain.Catalog) (_ []domain.Draft, err error) {
		before := tx.Position
		token, err = "", tx.EmitAll(change(tx, catalog))
		if t := catalog.Triggers[name]; err == nil && t != nil && t.Position > before && t.NeedsToken() {
			token, err = renew(tx, t)
		} else if err == nil && t != nil && t.IsFed() {
			c.asked = apps.Repair(tx, name)
		}
		return nil, err
	}))
	shown.Token = token
	return shown, err
}

// RenewToken voids an API trigger's token or a public form's link at once, and makes another.
func (c *Call) RenewToken(name string) (Trigger, error) {
	var token string
	shown, err := c.triggerAfter(name, c.configure(triggerSubject(name), func(tx *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		t, err := catalog.Trigger(name)
		if err == nil {
			token, err = renew(tx, t)
		}
		return nil, err
	}))
	shown.Token = token
	return shown, err
}

// RevokeLink kills a public form's link.
func (c *Call) RevokeLink(name string) (Trigger, error) {
	return c.changeTrigger(name, func(_ *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		t, err := catalog.Trigger(name)
		if err != nil {
			return nil, err
		}
		return t.RevokeLink()
	})
}
