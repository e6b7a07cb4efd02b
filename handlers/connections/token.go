package connections

import (
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
)

func renewToken(tx *eventstore.Tx, c *connection.Connection) (token string, _ error) {
	if err := tx.EmitAll(c.RenewToken()); err != nil {
		return "", err
	}
	return config.NewHookToken(tx, vault.WebhookToken, c.Name), nil
}

// RenewToken replaces a webhook's token. The old one stops working at once.
func RenewToken(c *call.Call, name string) (Connection, error) {
	var token string
	shown, err := shownAfter(c, name, c.Configure(event.ConnectionSubject(name), func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		declared, err := catalog.ConnectionIn(cat, name)
		if err == nil {
			token, err = renewToken(tx, declared)
		}
		return nil, err
	}))
	shown.Token = token
	return shown, err
}
