package main

import (
	"cmp"
	"context"
	"time"

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/plan"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

// configFlags name the files of a configuration, and set their variables.
type configFlags struct {
	File []string `short:"f" required:"" sep:"none" placeholder:"FILE|DIR" help:"A YAML file, or a folder of them; - is standard input. Repeatable."`
	configfile.Values
}

func (f configFlags) read() (*configfile.Definitions, error) {
	return configfile.Read(f.File, f.Values)
}

type applyCommand struct {
	configFlags
	DryRun   bool   `help:"Check everything and show the difference, changing nothing."`
	Prune    bool   `help:"Delete the connections, record types, workflows and triggers that the files do not name."`
	Backtest moment `placeholder:"WHEN" help:"With --dry-run, show what each changed trigger would have gained and lost since a time, a date, or how long ago, such as 7d."`
	plan.Gate
	Format string `enum:"text,markdown" default:"text" help:"Print the plan as text, or as markdown for a pull request."`
}

func (applyCommand) Help() string {
	return "Changed workflows are published and their triggers saved, all or nothing.\n\n" +
		examples("onset apply -f onset.yaml --dry-run", "onset apply -f config/ --var-file production.yaml --prune",
			"onset apply -f config/ --dry-run --backtest 7d --format markdown")
}

func (c *applyCommand) Run(ctx context.Context, o *options) error {
	since := time.Time(c.Backtest)
	switch {
	case !since.IsZero() && !c.DryRun:
		return exit.Usagef("--backtest needs --dry-run")
	case c.FailOn != nil && since.IsZero():
		return exit.Usagef("--fail-on needs --backtest")
	case o.JSON && c.Format != "text":
		return exit.Usagef("choose either --json or --format")
	}
	files, err := c.read()
	if err != nil {
		return err
	} else if files.IsEmpty() && c.Prune {
		return exit.Refusedf("the files define nothing, so --prune would delete everything; check their path")
	}
	api, err := o.connect()
	if err != nil {
		return err
	}
	p, err := plan.Apply(ctx, api, files, client.ApplyOptions{DryRun: c.DryRun, Prune: c.Prune})
	if err == nil && !since.IsZero() {
		err = p.Backtest(ctx, api, since)
	}
	if err != nil {
		return err
	}
	return cmp.Or(c.print(o, p), c.CheckAll(p))
}

func (c *applyCommand) print(o *options, p *plan.Plan) error {
	if o.JSON {
		return terminal.PrintJSON(p.JSON())
	} else if c.Format == "markdown" {
		return terminal.PrintDocument(p.WriteMarkdown)
	}
	printWarnings(p.Warnings)
	return terminal.PrintDocument(p.WriteText)
}

func printWarnings(warnings []configfile.Warning) {
	for _, warning := range warnings {
		terminal.Note("%s", warning)
	}
}
