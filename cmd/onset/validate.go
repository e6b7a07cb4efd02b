package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
)

type validateCommand struct {
	configFlags
	Strict bool `help:"Fail on a warning too."`
}

func (validateCommand) Help() string {
	return "It warns of a field that a declared record type lacks. It assumes that the secrets and accounts which the files name exist.\n\n" +
		examples("onset validate -f config/", "onset validate -f config/ --var-file production.yaml --strict")
}

func (c *validateCommand) Run(o *options) error {
	files, err := c.read()
	if err != nil {
		return err
	} else if files.IsEmpty() {
		return exit.Refusedf("the files define nothing; check their path")
	}
	valid, err := files.Validate()
	if err != nil {
		return err
	}
	if o.JSON {
		err = terminal.PrintJSON(valid)
	} else {
		printWarnings(valid.Warnings)
		terminal.Say("Checked %s%s, %s and %s: no mistakes, %s.",
			terminal.If(len(files.Connections) > 0, terminal.Counted(len(files.Connections), "connection", "connections")+", "), terminal.Counted(len(files.RecordTypes), "record type", "record types"),
			terminal.Counted(len(files.Workflows), "workflow", "workflows"), terminal.Counted(len(files.Triggers), "trigger", "triggers"),
			terminal.Counted(len(valid.Warnings), "warning", "warnings"))
		sayNeeded("Secrets", valid.Needs.Secrets)
		sayNeeded("Accounts", slices.Sorted(maps.Keys(valid.Needs.Accounts)))
	}
	if err == nil && c.Strict && len(valid.Warnings) > 0 {
		return exit.Refusedf("with --strict, a warning counts as a mistake")
	}
	return err
}

func sayNeeded(what string, names []string) {
	if len(names) > 0 {
		terminal.Say("%s that the workspace must have: %s.", what, strings.Join(names, ", "))
	}
}
