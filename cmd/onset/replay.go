package main

import (
	"context"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

type replayCommand struct {
	Trigger  string `arg:"" help:"The trigger, whose current rules apply."`
	Activity string `arg:"" optional:"" help:"Only this activity, or the call that this run belongs to; CONNECTION/TYPE/ID is a record's latest activity."`
	periodFlags
	Outcomes []string `placeholder:"STATUS" help:"Only activities whose latest status is one of these. Default: discarded, expired, skipped, errored, counted and not_selected. Also executed, held and requeued."`
	Force    bool     `help:"Fire even if the trigger's unique key has already fired."`
	Rate     float64  `placeholder:"N" help:"At most this many activities a second."`
	DryRun   bool     `help:"Only count."`
}

func (replayCommand) Help() string {
	return examples("onset replay invoice --from 3d --dry-run", "onset replay invoice --outcomes discarded,errored --rate 50", "onset replay invoice shop/sale/1042")
}

func (c *replayCommand) Run(ctx context.Context, o *options) error {
	if c.Activity != "" && (c.Outcomes != nil || c.Rate != 0 || c.period() != client.Period{}) {
		return exit.Usagef("--from, --to, --outcomes and --rate are for a range, and not for one activity")
	}
	api, err := o.connect()
	if err != nil {
		return err
	}
	task, err := c.start(ctx, api)
	if err != nil {
		return err
	}
	queued, err := api.Task(ctx, task)
	if err != nil {
		return err
	}
	return awaitTask(ctx, o, api, task, "Replaying", func(p client.Progress) {
		taken := terminal.Counted(p.Affected, "activity", "activities")
		if queued.Kind == "call_replay" {
			taken = terminal.Counted(p.Affected, "call", "calls")
		}
		terminal.Say("%s %s, %s %s.", tense(c.DryRun, "Would replay", "Replayed"), taken, tense(c.DryRun, "and start", "and started"), terminal.Counted(p.Runs, "run", "runs"))
		reportRest(task, p, c.DryRun)
	})
}

// start begins the task. It first warns of runs that would deliver again, but asks no question, because such a replay has to be
// asked for by name.
func (c *replayCommand) start(ctx context.Context, api *client.Client) (string, error) {
	if c.Activity == "" {
		choice := client.ReplayChoice{Period: c.period(), Outcomes: c.Outcomes, IncludeSilent: c.IncludeSilent, Force: c.Force, DryRun: c.DryRun, Rate: c.Rate}
		if err := c.warnOfRange(ctx, api, choice); err != nil {
			return "", err
		}
		return api.Replay(ctx, c.Trigger, choice)
	}
	activity, err := findActivity(ctx, api, c.Activity)
	if err != nil {
		return "", err
	} else if c.DryRun {
		return api.RehearseReplay(ctx, activity, c.Trigger, c.Force)
	}
	// An activity that cannot be explained is left to the replay, whose refusal is the more useful one.
	if e, err := api.Explain(ctx, activity, c.Trigger); err == nil && e.RunsStarted() > 0 {
		terminal.Note("Warning: this has already started %s, so the replay may deliver again, under new delivery ids.", terminal.Counted(e.RunsStarted(), "run", "runs"))
	}
	return api.ReplayActivity(ctx, activity, c.Trigger, c.Force)
}

func (c *replayCommand) warnOfRange(ctx context.Context, api *client.Client, choice client.ReplayChoice) error {
	if c.DryRun || c.Outcomes == nil {
		return nil // By default, a replay takes only what has never had a run.
	}
	choice.DryRun = true
	task, err := api.Replay(ctx, c.Trigger, choice)
	if err != nil {
		return err
	}
	repeats, err := awaitRepeats(ctx, api, task)
	if repeats > 0 {
		terminal.Note("%s", repeatWarning(repeats))
	}
	return err
}
