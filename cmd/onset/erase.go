package main

import (
	"context"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type eraseCommand struct {
	Record    string `arg:"" optional:"" name:"connection/type/id" help:"The record."`
	RunID     string `name:"run" xor:"run" placeholder:"ID" help:"Erase this run's data instead."`
	Workspace string `xor:"run,dry" placeholder:"NAME" help:"Erase all data of this deleted workspace instead."`
	DryRun    bool   `xor:"dry" help:"Only count."`
	Lift      bool   `xor:"run,dry" help:"Let an erased record's id be written again."`
}

func (eraseCommand) Help() string {
	return "Writes to an erased record are suppressed until that is lifted. Backups keep the data until they expire.\n\n" +
		examples("onset erase crm/client/42 --dry-run", "onset erase crm/client/42", "onset erase crm/client/42 --lift", "onset erase --run 01a2b3c4-0000-7000-8000-10000000002a",
			"onset erase --workspace staging")
}

func (c *eraseCommand) Run(ctx context.Context, o *options) error {
	ref, err := data.ParseReference(c.Record)
	if (c.Record == "") == (c.RunID+c.Workspace == "") {
		return exit.Usagef("name either a record, as CONNECTION/TYPE/ID, or a run with --run, or a deleted workspace with --workspace")
	} else if err != nil && c.Record != "" {
		return err
	}
	api, err := o.connect()
	switch {
	case err != nil:
		return err
	case c.Lift:
		return lift(ctx, o, api, ref)
	case c.Workspace != "":
		return c.eraseWorkspace(ctx, o, api)
	}
	task, err := c.start(ctx, api, ref)
	if err != nil {
		return err
	}
	return awaitTask(ctx, o, api, task, "Erasing", c.report)
}

func (c *eraseCommand) eraseWorkspace(ctx context.Context, o *options, api *client.Client) error {
	task, err := client.AdminOf(api).EraseWorkspace(ctx, c.Workspace)
	if err != nil {
		return err
	}
	wait := func(watch func(client.Task)) (client.Task, error) {
		return client.AdminOf(api).WaitWorkspaceErasure(ctx, c.Workspace, watch)
	}
	return awaitTaskBy(ctx, o, api, task.ID, "Erasing", wait, c.report)
}

func (c *eraseCommand) start(ctx context.Context, api *client.Client, ref data.Reference) (string, error) {
	if c.RunID != "" {
		return api.EraseRun(ctx, c.RunID, c.DryRun)
	}
	return api.EraseRecord(ctx, ref, c.DryRun)
}

func (c *eraseCommand) report(p client.Progress) {
	if c.DryRun {
		terminal.Say("Would erase the data of %s.", terminal.Counted(p.Affected, "event", "events"))
		return
	}
	terminal.Say("Erased the data of %s.%s", terminal.Counted(p.Affected, "event", "events"), terminal.If(c.Record != "", " Writes to this id are suppressed until --lift."))
}

func lift(ctx context.Context, o *options, api *client.Client, ref data.Reference) error {
	if err := api.Readmit(ctx, ref); err != nil {
		return err
	} else if o.JSON {
		return terminal.PrintJSON(struct {
			Lifted data.Reference `json:"lifted"`
		}{ref})
	}
	terminal.Say("%s can be written again.", ref)
	return nil
}
