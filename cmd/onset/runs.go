package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

type runsCommand struct {
	ID string `arg:"" optional:"" help:"Show this run, its steps and their attempts; with --follow, once it has ended."`
	runFilterFlags
	followFlags
}

func (runsCommand) Help() string {
	return "The latest run is printed last. With --follow, a run is printed again when its status changes.\n\n" +
		examples("onset runs --status failed", "onset runs --workflow invoice --follow", "onset runs --from 2h --record shop/sale/1042", "onset runs 01a2b3c4-0000-7000-8000-10000000002a")
}

func (c *runsCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	} else if c.ID != "" {
		return c.showOne(ctx, o, api)
	}
	filter := c.filter()
	table := &listing[client.Run]{[]string{"RUN", "CREATED", "WORKFLOW", "TRIGGER", "STATUS", "DETAIL"}, runCells, client.Run.JSON}
	tail := runsTail{api: api, filter: filter}
	if c.Follow {
		if _, err := tail.changed(ctx); err != nil {
			return err
		}
	}
	runs, err := client.Collect(api.Runs(ctx, filter), int(c.Limit))
	if slices.Reverse(runs); err != nil {
		return err
	} else if len(runs) == 0 && !o.JSON {
		terminal.Note("No run matches.")
	}
	if err := table.print(o, runs); err != nil || !c.Follow {
		return err
	}
	tail.remember(runs)
	return follow(ctx, func() error {
		runs, err := tail.changed(ctx)
		return cmp.Or(err, table.print(o, runs))
	})
}

func runCells(r client.Run) []string {
	detail := cmp.Or(firstLine(r.Message), r.Reason)
	for _, step := range r.Steps {
		if waits := waitText(step); waits != "" {
			detail = r.Reason + " at " + step.ID + ": " + waits
		}
		detail = cmp.Or(detail, step.Error)
	}
	if r.Reason == "delayed" && !r.HeldUntil.IsZero() {
		detail = "delayed until " + terminal.FormatTime(r.HeldUntil)
	}
	if r.Cause.Record != nil {
		detail = terminal.Join("  ", r.Cause.Record.String(), detail)
	}
	return []string{r.ID, terminal.FormatTime(r.CreatedAt), r.Workflow, cmp.Or(r.Trigger, "-"), r.Status, terminal.Shorten(detail, 120)}
}

// watchedRuns is how many of the latest runs are watched for a change of status.
const watchedRuns = 1000

// runsTail finds the runs that are new or have changed since the last poll. It reads runs of every status, because
// a run can change to the status that the filter asks for. Run ids sort by age.
type runsTail struct {
	api        *client.Client
	filter     client.RunFilter
	statuses   map[string]string // the status of each run at the last poll, by id
	newest     string
	oldestOpen string // no run with a lower id is open
}

func (t *runsTail) remember(runs []client.Run) {
	for _, r := range runs {
		t.statuses[r.ID] = r.Status
	}
}

func (t *runsTail) changed(ctx context.Context) (changed []client.Run, _ error) {
	next := runsTail{api: t.api, filter: t.filter, statuses: map[string]string{}, newest: t.newest}
	anyStatus := t.filter
	anyStatus.Status = ""
	for r, err := range t.api.Runs(ctx, anyStatus) {
		if err != nil {
			return nil, err
		} else if known := t.statuses == nil || r.ID <= t.newest; r.ID < t.oldestOpen || known && len(next.statuses) >= watchedRuns {
			break
		}
		if t.statuses[r.ID] != r.Status && cmp.Or(t.filter.Status, r.Status) == r.Status {
			changed = append(changed, r)
		}
		if next.statuses[r.ID], next.newest = r.Status, max(next.newest, r.ID); r.IsOpen() || next.oldestOpen == "" {
			next.oldestOpen = r.ID
		}
	}
	*t = next
	slices.Reverse(changed)
	return changed, nil
}

func (c *runsCommand) showOne(ctx context.Context, o *options, api *client.Client) error {
	r, err := api.Run(ctx, c.ID)
	if err == nil && c.Follow {
		r, err = api.WaitRun(ctx, c.ID)
	}
	if err != nil {
		return err
	} else if o.JSON {
		return terminal.PrintJSON(r.JSON())
	}
	terminal.Say("Run %s of %s, version %d: %s", r.ID, r.Workflow, r.Version, terminal.Join(": ", r.Status, r.Reason, firstLine(r.Message)))
	terminal.Say("Created  %s%s", terminal.FormatTime(r.CreatedAt), terminal.If(r.Trigger != "", " by the trigger "+r.Trigger))
	if r.Reason == "delayed" && !r.HeldUntil.IsZero() {
		terminal.Say("Begins   %s", terminal.FormatTime(r.HeldUntil))
	}
	if r.Rerun != "" {
		terminal.Say("Rerun    as %s", r.Rerun)
	}
	terminal.Say("Input    %s", cmp.Or(terminal.If(r.Erased, "(erased)"), terminal.Shorten(r.Input.String(), 400)))
	terminal.Say("")
	if err := (&listing[client.RunStep]{header: []string{"STEP", "KIND", "STATUS", "ATTEMPTS", "RESULT"}, cells: stepCells}).print(o, r.Steps); err != nil {
		return err
	}
	return c.showAttempts(ctx, api)
}

func stepCells(s client.RunStep) []string {
	return []string{s.ID, s.Kind, s.Status, fmt.Sprint(len(s.Attempts), terminal.If(s.MoreAttempts, "+")), terminal.Shorten(cmp.Or(firstLine(s.Error), waitText(s), terminal.If(s.Output.Kind() != 'n', s.Output.String())), 200)}
}

// waitText says until when a step waits, and what it asks. It is empty once the step has ended.
func waitText(s client.RunStep) string {
	return terminal.If(s.Status == "running", terminal.Join("  ", terminal.If(!s.Until.IsZero(), "until "+terminal.FormatTime(s.Until)), oneLine(s.Message)))
}

// showAttempts prints as many of the run's latest attempts as --limit allows, with what each sent.
func (c *runsCommand) showAttempts(ctx context.Context, api *client.Client) error {
	var attempts []client.Attempt
	for a, err := range api.Attempts(ctx, c.ID, "") {
		if err != nil {
			return err
		} else if len(attempts) == int(c.Limit) && c.Limit > 0 {
			terminal.Note("There are earlier attempts; --limit 0 shows all.")
			break
		}
		attempts = append(attempts, a)
	}
	for _, a := range slices.Backward(attempts) {
		terminal.Say("")
		terminal.Say("Attempt %d of %s at %s: %s", a.Attempt, a.Step, terminal.FormatTime(a.StartedAt), terminal.Join(": ", a.Status, terminal.Shorten(firstLine(a.Error), 200)))
		if _, rest, more := strings.Cut(a.Error, "\n"); more {
			for line := range strings.Lines(strings.Trim(rest, "\n")) {
				terminal.Say("  %s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
			}
		}
		if sent := a.Request; sent != nil {
			if terminal.Say("  %s %s", sent.Method, sent.URL); sent.Body != "" {
				terminal.Say("  %s%s", sent.Body, terminal.If(sent.Truncated, " (cut at 8 KiB)"))
			}
		}
	}
	return nil
}
