package main

import (
	"cmp"
	"context"

	"github.com/onset-engine/onset/cmd/onset/terminal"
)

type tokenCommand struct {
	Trigger string `arg:"" help:"An API trigger, a public form, or connections/NAME for a webhook connection."`
}

func (tokenCommand) Help() string {
	return "Standard output contains only the new token, or a public form's new link. The earlier one stops working at once.\n\n" +
		examples("onset token orders", "TOKEN=$(onset token orders)")
}

func (c *tokenCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	renewed, err := api.RenewToken(ctx, c.Trigger)
	switch {
	case err != nil:
		return err
	case o.JSON:
		return terminal.PrintJSON(renewed)
	case renewed.Token != "":
		terminal.Note("Send this token to %s. It is not shown again, and any earlier token has stopped working.", renewed.URL)
	case renewed.URL != "":
		terminal.Note("This is the form's new link. Any earlier link has stopped working.")
	default:
		terminal.Note("Each member's setup has a new link. The earlier links have stopped working.")
		return nil
	}
	terminal.Say("%s", cmp.Or(renewed.Token, renewed.URL))
	return nil
}
