package main

import (
	"context"

	"github.com/onset-engine/onset/cmd/onset/outfile"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/yamljson"
)

type exportCommand struct {
	Output string `short:"o" placeholder:"FILE" help:"Write this file, and not standard output."`
}

func (exportCommand) Help() string {
	return "Secrets appear by name alone.\n\n" + examples("onset export", "onset export -o onset.yaml")
}

func (c *exportCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	configuration, err := api.Configuration(ctx)
	if err != nil {
		return err
	}
	return writeDocument(o, c.Output, configuration.JSON())
}

// writeDocument writes a document as YAML, or with --json as JSON.
func writeDocument(o *options, file string, document data.JSON) (err error) {
	text := []byte(terminal.Printable(string(document)) + "\n")
	if !o.JSON {
		if text, err = yamljson.ToYAML(document); err != nil {
			return err
		}
	}
	return outfile.Write(file, outfile.Content(text))
}
