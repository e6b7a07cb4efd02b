package main

import (
	"context"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type secretsCommands struct {
	Set    setSecretCommand    `cmd:"" help:"Save a secret. Its value comes from standard input, or from a prompt."`
	List   listSecretsCommand  `cmd:"" help:"List the names of the secrets."`
	Delete deleteSecretCommand `cmd:"" help:"Delete a secret."`
}

type setSecretCommand struct {
	Name string `arg:"" help:"The name that steps use, as in secret('name')."`
}

func (setSecretCommand) Help() string {
	return "The value is never an argument, because other users of the machine can see arguments. One line break at its end is removed.\n\n" +
		examples("onset secrets set stripe", "onset secrets set stripe < key.txt")
}

func (c *setSecretCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	value, err := c.value(ctx)
	switch {
	case err != nil:
		return err
	case value == "":
		return exit.Refusedf("the value is empty; send it on standard input, as in: onset secrets set %s < FILE", c.Name)
	case len(value) > data.MaxSize:
		return exit.Refusedf("the value is too long for a secret")
	case !utf8.ValidString(value):
		return exit.Refusedf("the value is not UTF-8 text; encode it first, for example with base64")
	}
	if err := client.AdminOf(api).SetSecret(ctx, c.Name, value); err != nil {
		return err
	}
	return printSecretChange(o, c.Name, "saved")
}

func (c *setSecretCommand) value(ctx context.Context) (string, error) {
	if terminal.IsTerminal(os.Stdin) {
		return terminal.AskSecretly(ctx, "Value of "+c.Name+": ")
	}
	value, err := io.ReadAll(io.LimitReader(os.Stdin, int64(data.MaxSize+len("\r\n")+1)))
	return strings.TrimSuffix(strings.TrimSuffix(string(value), "\n"), "\r"), err
}

type listSecretsCommand struct{}

func (listSecretsCommand) Help() string { return examples("onset secrets list") }

func (listSecretsCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	secrets, err := client.Collect(client.AdminOf(api).Secrets(ctx), 0)
	if err != nil {
		return err
	} else if len(secrets) == 0 && !o.JSON {
		terminal.Note("There are no secrets.")
	}
	cells := func(s client.Secret) []string { return []string{s.Name, terminal.FormatTime(s.UpdatedAt)} }
	return (&listing[client.Secret]{[]string{"SECRET", "UPDATED"}, cells, client.Secret.JSON}).print(o, secrets)
}

type deleteSecretCommand struct {
	Name string `arg:"" help:"The secret."`
}

func (deleteSecretCommand) Help() string { return examples("onset secrets delete stripe") }

func (c *deleteSecretCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	} else if err := client.AdminOf(api).DeleteSecret(ctx, c.Name); err != nil {
		return err
	}
	return printSecretChange(o, c.Name, "deleted")
}

func printSecretChange(o *options, name, change string) error {
	if o.JSON {
		return terminal.PrintJSON(struct {
			Name   string `json:"name"`
			Change string `json:"change"`
		}{name, change})
	}
	terminal.Say("The secret %s is %s.", name, change)
	return nil
}
