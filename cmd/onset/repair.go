package main

import (
	"cmp"
	"context"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

// runChoice names the runs that cancel, retry or rerun acts on.
type runChoice struct {
	ID string `arg:"" optional:"" help:"One run. Without it, the filters choose the runs."`
	runFilterFlags
	DryRun bool `help:"Only count."`
}

// connect checks the choice, and returns a client.
func (c runChoice) connect(o *options, needsFilter bool) (*client.Client, error) {
	switch filtered := c.filter() != (client.RunFilter{}); {
	case c.ID != "" && (filtered || c.DryRun):
		return nil, exit.Usagef("the filters and --dry-run are for many runs, and not for one run's id")
	case c.ID == "" && !filtered && needsFilter:
		return nil, exit.Usagef("name a run, or choose runs with a filter such as --workflow, --status or --incident")
	}
	return o.connect()
}

func (c runChoice) bulk() client.BulkChoice {
	return client.BulkChoice{RunFilter: c.filter(), DryRun: c.DryRun}
}

// printRunChange prints the run that a command has changed or started.
func printRunChange(o *options, r client.Run, format string) error {
	if o.JSON {
		return terminal.PrintJSON(r.JSON())
	}
	terminal.Say(format, r.ID)
	return nil
}

type cancelCommand struct{ runChoice }

func (cancelCommand) Help() string {
	return "What the runs' steps have done stays done.\n\n" +
		examples("onset cancel 01a2b3c4-0000-7000-8000-10000000002a", "onset cancel --workflow invoice --from 2h --dry-run")
}

func (c *cancelCommand) Run(ctx context.Context, o *options) error {
	api, err := c.connect(o, true)
	if err != nil {
		return err
	} else if c.ID != "" {
		r, err := api.CancelRun(ctx, c.ID)
		if err != nil {
			return err
		}
		return printRunChange(o, r, "Cancelled the run %s.")
	}
	task, err := api.CancelRuns(ctx, c.bulk())
	if err != nil {
		return err
	}
	return awaitTask(ctx, o, api, task, "Cancelling", func(p client.Progress) {
		terminal.Say("%s %s.", tense(c.DryRun, "Would cancel", "Cancelled"), terminal.Counted(p.Outcomes.Cancelled, "run", "runs"))
		reportRest(task, p, c.DryRun)
	})
}

type retryCommand struct {
	runChoice
	Published bool   `xor:"version" help:"Go on with the workflow's published version. Steps are matched by their ids."`
	Version   string `xor:"version" placeholder:"same|published" help:"--version published is another way to write --published."`
}

func (retryCommand) Help() string {
	return "A run goes on at the step that failed, and keeps its delivery ids. Without an id or a filter, every failed run is retried.\n\n" +
		examples("onset retry 01a2b3c4-0000-7000-8000-10000000002a", "onset retry --workflow invoice --published --dry-run")
}

func (c *retryCommand) Run(ctx context.Context, o *options) error {
	version := client.RetryVersion(cmp.Or(terminal.If(c.Published, string(client.PublishedVersion)), c.Version))
	if version != "" && version != client.SameVersion && version != client.PublishedVersion {
		return exit.Usagef("--version is same or published")
	}
	api, err := c.connect(o, false)
	if err != nil {
		return err
	} else if c.ID != "" {
		r, err := api.Retry(ctx, c.ID, version)
		if err != nil {
			return err
		}
		return printRunChange(o, r, "Retrying the run. See how it ends: onset runs %s --follow")
	}
	task, err := api.RetryRuns(ctx, c.bulk(), version)
	if err != nil {
		return err
	}
	return awaitTask(ctx, o, api, task, "Retrying", func(p client.Progress) {
		terminal.Say("%s %s.", tense(c.DryRun, "Would retry", "Retried"), terminal.Counted(p.Runs, "run", "runs"))
		reportRest(task, p, c.DryRun)
	})
}

type rerunCommand struct {
	runChoice
	Yes bool `short:"y" help:"Do not ask before delivering again."`
}

func (rerunCommand) Help() string {
	return "Each new run has the saved input, the published version and new delivery ids.\n\n" +
		examples("onset rerun 01a2b3c4-0000-7000-8000-10000000002a", "onset rerun --trigger sold --status skipped --dry-run")
}

func (c *rerunCommand) Run(ctx context.Context, o *options) error {
	api, err := c.connect(o, true)
	if err != nil {
		return err
	} else if err := c.confirm(ctx, api); err != nil {
		return err
	} else if c.ID != "" {
		r, err := api.Rerun(ctx, c.ID)
		if err != nil {
			return err
		}
		return printRunChange(o, r, "Started 1 run. See how it ends: onset runs %s --follow")
	}
	task, err := api.RerunRuns(ctx, c.bulk())
	if err != nil {
		return err
	}
	return awaitTask(ctx, o, api, task, "Rerunning", func(p client.Progress) {
		terminal.Say("%s %s.", tense(c.DryRun, "Would start", "Started"), terminal.Counted(p.Runs, "run", "runs"))
		reportRest(task, p, c.DryRun)
	})
}

// confirm says how many runs would deliver again. On a terminal, it then asks whether to go on.
func (c *rerunCommand) confirm(ctx context.Context, api *client.Client) error {
	if c.DryRun {
		return nil
	}
	repeats, err := c.repeats(ctx, api)
	if err != nil || repeats == 0 {
		return err
	}
	terminal.Note("%s", repeatWarning(repeats))
	if !c.Yes && terminal.IsInteractive() && !terminal.Confirm(ctx, "Rerun anyway?") {
		return exit.Refusedf("nothing was rerun")
	}
	return nil
}

func (c *rerunCommand) repeats(ctx context.Context, api *client.Client) (int64, error) {
	if c.ID == "" {
		task, err := api.RerunRuns(ctx, client.BulkChoice{RunFilter: c.filter(), DryRun: true})
		if err != nil {
			return 0, err
		}
		return awaitRepeats(ctx, api, task)
	}
	r, err := api.Run(ctx, c.ID)
	if !r.StartedAt.IsZero() || r.IsOpen() || r.Rerun != "" || r.Reason == "debounced" {
		return 1, err
	}
	return 0, err
}
