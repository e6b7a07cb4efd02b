package main

import (
	"cmp"
	"context"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/client"
)

type keysCommands struct {
	Create createKeyCommand `cmd:"" help:"Make a key. On the database alone, this recovers an owner's access."`
	List   listKeysCommand  `cmd:"" help:"List the keys, and when they expire."`
	Revoke revokeKeyCommand `cmd:"" help:"Revoke a key at once."`
}

type createKeyCommand struct {
	databaseFlag
	Name      string       `placeholder:"NAME" help:"What the audit calls it. Default: its role."`
	Role      string       `placeholder:"ROLE" help:"owner, admin, member, viewer, planner, auditor, ingest or worker. On the database alone, the default is owner."`
	ExpiresAt futureMoment `placeholder:"WHEN" help:"When the key stops working: a time, a date, or how long from now, such as 90d. Default: never."`
	Workspace string       `placeholder:"NAME" help:"On the database alone: the key's workspace, if not the default one."`
}

func (createKeyCommand) Help() string {
	return "The key alone goes to standard output.\n\n" +
		examples("export ONSET_API_KEY=$(onset keys create --data-dir /srv/onset)", "onset keys create --name shop --role ingest --expires-at 90d")
}

func (c *createKeyCommand) Run(ctx context.Context, o *options) error {
	create := c.inDatabase
	if c.usesAPI(o) {
		create = c.throughAPI
	}
	key, err := create(ctx, o)
	if err != nil {
		return err
	} else if o.JSON {
		return terminal.PrintJSON(key)
	}
	if !key.ExpiresAt.IsZero() {
		terminal.Note("The key expires at %s.", key.ExpiresAt.Format(time.RFC3339))
	}
	terminal.Note("Made the %s key %q, with the id %s. It is shown only now:", key.Role, key.Name, key.ID)
	terminal.Say("%s", key.Token)
	return nil
}

func (c *createKeyCommand) throughAPI(ctx context.Context, o *options) (client.Key, error) {
	if c.Workspace != "" {
		return client.Key{}, exit.Usagef("through ONSET_URL, your own key decides the workspace; to choose one, give --data-dir or --database-url")
	} else if c.Role == "" {
		return client.Key{}, exit.Usagef("choose a --role; or recover an owner's access with --data-dir or --database-url")
	}
	api, err := o.connect()
	if err != nil {
		return client.Key{}, err
	}
	return client.AdminOf(api).CreateKeyUntil(ctx, cmp.Or(c.Name, c.Role), c.Role, time.Time(c.ExpiresAt))
}

func (c *createKeyCommand) inDatabase(ctx context.Context, o *options) (key client.Key, err error) {
	role := cmp.Or(access.Role(c.Role), access.Owner)
	request := access.KeyRequest{Name: cmp.Or(c.Name, string(role)), Role: role}
	if at := time.Time(c.ExpiresAt); !at.IsZero() {
		request.ExpiresAt = &at
	}
	err = c.withStore(ctx, o, func(store *eventstore.Store) error {
		made, err := auth.RecoverKey(ctx, store, cmp.Or(c.Workspace, call.DefaultWorkspace), request)
		key = client.Key{ID: made.ID, Name: made.Name, Role: string(made.Role), ExpiresAt: made.ExpiresAt, Token: made.Token}
		return err
	})
	return key, err
}

type listKeysCommand struct{}

func (listKeysCommand) Help() string { return examples("onset keys list") }

func (listKeysCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	keys, err := client.Collect(client.AdminOf(api).Keys(ctx), 0)
	if err != nil {
		return err
	}
	cells := func(k client.ListedKey) []string {
		expires := "never"
		if !k.ExpiresAt.IsZero() {
			expires = terminal.FormatTime(k.ExpiresAt) + terminal.If(k.Expired, " (expired)")
		}
		return []string{k.ID, k.Name, k.Role, expires}
	}
	return (&listing[client.ListedKey]{[]string{"ID", "NAME", "ROLE", "EXPIRES"}, cells, client.ListedKey.JSON}).print(o, keys)
}

type revokeKeyCommand struct {
	ID string `arg:"" help:"The key's id, which onset keys list shows."`
}

func (revokeKeyCommand) Help() string { return examples("onset keys revoke 4kq7zt2mxw3a") }

func (c *revokeKeyCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	} else if err := client.AdminOf(api).RevokeKey(ctx, c.ID); err != nil {
		return err
	} else if o.JSON {
		return terminal.PrintJSON(struct {
			ID     string `json:"id"`
			Change string `json:"change"`
		}{c.ID, "revoked"})
	}
	terminal.Say("The key %s is revoked.", c.ID)
	return nil
}
