package main

import (
	"cmp"
	"context"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/auth"
)

type signInLinkCommand struct {
	databaseFlag
	Name      string `arg:"" optional:"" help:"The member. Default: owner, who is added if need be."`
	Workspace string `default:"default" placeholder:"NAME" help:"The member's workspace."`
	PublicURL string `name:"public-url" env:"ONSET_PUBLIC_URL" placeholder:"URL" help:"The server's address. Default: ONSET_URL, or that of the data directory's server."`
}

func (signInLinkCommand) Help() string {
	return "It works on the database, with the server running or stopped. The link alone goes to standard output.\n\n" +
		examples("onset sign-in-link", "onset sign-in-link ana --workspace sales --data-dir /srv/onset")
}

func (c *signInLinkCommand) Run(ctx context.Context, o *options) error {
	var link auth.SignInLink
	if err := c.withStore(ctx, o, func(store *eventstore.Store) (err error) {
		link, err = auth.RecoverLink(ctx, store, c.Workspace, cmp.Or(c.Name, access.FirstOwner))
		return err
	}); err != nil {
		return err
	}
	_, local, _ := o.localServer("") // It is fine if no server is running.
	url := link.At(cmp.Or(c.PublicURL, urlFromEnv(), local.URL, "http://127.0.0.1:8080"))
	if o.JSON {
		return terminal.PrintJSON(struct {
			auth.SignInLink
			URL string `json:"url"`
		}{link, url})
	}
	terminal.Note("This link signs %q in, once and within a day:", link.Member.Name)
	terminal.Say("%s", url)
	return nil
}
