package main

import (
	"context"
	"errors"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/onset-engine/onset/http/client"
)

type applyCommand struct {
	File   []string `short:"f" required:"" sep:"none" placeholder:"FILE|DIR" help:"A YAML file, or a folder of them; - is standard input. Repeatable."`
	DryRun bool     `help:"Check everything and show the difference, changing nothing."`
	Prune  bool     `help:"Delete the record types, workflows and triggers that the files do not name."`
}

func (applyCommand) Help() string {
	return "Changed workflows are published and their triggers saved, all or nothing.\n\n" +
		examples("onset apply -f onset.yaml --dry-run", "onset apply -f config/ --prune")
}

func (c *applyCommand) Run(ctx context.Context, o *options) error {
	files, err := readDefinitions(c.File)
	if err != nil {
		return err
	} else if files.isEmpty() && c.Prune {
		return refused("the files define nothing, so --prune would delete everything; check their path")
	}
	api, err := o.connect()
	if err != nil {
		return err
	}
	applied, err := files.apply(ctx, api, client.ApplyOptions{DryRun: c.DryRun, Prune: c.Prune})
	if err != nil {
		return err
	} else if o.JSON {
		return printJSON(applied.JSON())
	}
	return printApplied(applied, c.DryRun)
}

func (d *definitions) apply(ctx context.Context, api *client.Client, o client.ApplyOptions) (client.Applied, error) {
	applied, err := api.Apply(ctx, d.Configuration, o)
	return applied, d.explain(err)
}

func printApplied(applied client.Applied, dryRun bool) error {
	for _, change := range applied.Changes {
		say("%s %s: %s%s", strings.ReplaceAll(change.Kind, "_", " "), change.Name, onlyIf(dryRun, "would be "), change.Change)
		if err := printDifference(change); err != nil {
			return err
		}
	}
	say("%s, %d unchanged.%s", counted(len(applied.Changes), "change", "changes"), applied.Unchanged, onlyIf(dryRun, " This was a dry run."))
	return nil
}

func printDifference(change client.Change) error {
	before, beforeErr := toYAML(change.Before)
	after, afterErr := toYAML(change.After)
	const header = 3 // two labels, and the place of the first hunk
	lines := strings.Split(udiff.Unified("before", "after", string(before), string(after)), "\n")
	for _, line := range lines[min(header, len(lines)):] {
		say("%s%s", onlyIf(line != "", "  "), line)
	}
	return errors.Join(beforeErr, afterErr)
}
