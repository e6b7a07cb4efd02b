package main

import (
	"context"
	"fmt"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/http/client"
)

func tense(dryRun bool, would, did string) string {
	if dryRun {
		return would
	}
	return did
}

// reportRest follows the first line of a task's report. It says what became of everything that the task took, and how to
// list the task's runs.
func reportRest(task string, p client.Progress, dryRun bool) {
	o := p.Outcomes
	part := func(n int64, outcome string) string { return terminal.If(n > 0, fmt.Sprint(n, " ", outcome)) }
	if outcomes := terminal.Join(", ", part(o.Executed, "executed"), part(o.Held, "held"), part(o.Cancelled, "cancelled"), part(o.Discarded, "discarded"),
		part(o.Scheduled, "scheduled"), part(o.Counted, "counted"), part(o.Requeued, "requeued"), part(o.Expired, "expired"), part(o.Skipped, "skipped"), part(o.Errored, "errored")); outcomes != "" {
		terminal.Say("Outcomes: %s.", outcomes)
	}
	for _, r := range p.Reasons {
		terminal.Say("  %d %s", r.Count, terminal.Join(": ", r.Reason, reason.Code(r.Reason).Text()))
	}
	if p.Repeats > 0 {
		terminal.Say("%s", repeatWarning(p.Repeats))
	}
	if !dryRun && p.Runs+o.Cancelled > 0 {
		terminal.Say("List the runs: onset runs --task %s", task)
	}
}

func repeatWarning(repeats int64) string {
	return "Warning: " + terminal.Counted(repeats, "run", "runs") + " may deliver again what an earlier run delivered, under new delivery ids."
}

// awaitRepeats waits for a dry run, and returns how many of its runs would deliver again.
func awaitRepeats(ctx context.Context, api *client.Client, dryRun string) (repeats int64, _ error) {
	err := awaitTask(ctx, &options{}, api, dryRun, "Counting", func(p client.Progress) { repeats = p.Repeats })
	return repeats, err
}
