package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type timelineCommand struct {
	Record    string `arg:"" name:"connection/type/id" help:"The record."`
	Referrers bool   `help:"Also show what happened to the records that refer to it."`
	Scenario  bool   `help:"Print the timeline as a scenario for onset test. --limit then counts activities."`
	followFlags
}

func (timelineCommand) Help() string {
	return "The latest entry is printed last.\n\n" + examples("onset timeline shop/sale/1042", "onset timeline shop/sale/1042 --follow --json",
		"onset timeline shop/sale/1042 --scenario > tests/sale-1042.yaml")
}

func (c *timelineCommand) Run(ctx context.Context, o *options) error {
	ref, err := data.ParseReference(c.Record)
	if err != nil {
		return err
	}
	if c.Scenario && (c.Follow || c.Referrers) {
		return exit.Usagef("--scenario goes with neither --follow nor --referrers")
	}
	api, err := o.connect()
	if err != nil {
		return err
	} else if c.Scenario {
		return printScenario(ctx, o, api, ref, int(c.Limit))
	}
	tail := timelineTail{read: api.Timeline, ref: ref, listing: listing[client.Entry]{[]string{"AT", "BY", "WHAT", "DETAIL"}, entryCells, client.Entry.JSON}}
	if c.Referrers {
		tail.read, tail.header = api.TimelineWithReferrers, slices.Insert(tail.header, 1, "RECORD")
		tail.cells = func(e client.Entry) []string {
			return slices.Insert(entryCells(e), 1, terminal.Shorten(cmp.Or(e.Referrer, &client.Referrer{Reference: ref}).String(), 60))
		}
	}
	switch err := tail.show(ctx, o, int(c.Limit)); {
	case err != nil:
		return err
	case c.Follow:
		return follow(ctx, func() error { return tail.show(ctx, o, 0) })
	case tail.shown == 0:
		return noActivity(ref)
	}
	return nil
}

// timelineTail prints the entries that it has not printed yet.
type timelineTail struct {
	listing[client.Entry]
	read  func(context.Context, data.Reference) iter.Seq2[client.Entry, error]
	ref   data.Reference
	shown int64 // the position of the latest
}

func (t *timelineTail) show(ctx context.Context, o *options, limit int) error {
	var entries []client.Entry
	for entry, err := range t.read(ctx, t.ref) {
		if err != nil {
			return err
		} else if entry.Position <= t.shown {
			break
		}
		if len(entries) == limit && limit > 0 {
			terminal.Note("There are earlier entries; --limit 0 shows all.")
			break
		}
		entries = append(entries, entry)
	}
	if len(entries) > 0 {
		t.shown = entries[0].Position
	}
	slices.Reverse(entries)
	return t.print(o, entries)
}

func entryCells(e client.Entry) []string {
	if e.Kind == "activity" {
		return []string{terminal.FormatTime(e.At), e.Actor, e.Change + terminal.If(e.Silent, " (silent)"), terminal.Join("  ", "activity "+e.Activity, changesText(e))}
	}
	return []string{terminal.FormatTime(e.At), "trigger:" + e.Trigger, terminal.Join(" ", e.Status, e.Label), outcomeText(e)}
}

func outcomeText(e client.Entry) string {
	runs := terminal.If(len(e.Runs) > 0, terminal.Counted(len(e.Runs), "run", "runs"))
	if len(e.Runs) == 1 {
		runs = "run " + e.Runs[0]
	}
	return terminal.Join("  ", runs, timerText(e), terminal.Shorten(terminal.Join(": ", e.Reason, firstLine(e.Message)), 160), terminal.If(e.Erased, "(erased)"))
}

// timerText says when the timer behind an entry is due or was due, and what moved it, called it off or cancelled its run.
func timerText(e client.Entry) string {
	switch {
	case e.Status == "scheduled":
		return "due " + terminal.FormatTime(e.Until) + terminal.If(!e.Was.IsZero() && !e.Was.Equal(e.Until), ", moved from "+terminal.FormatTime(e.Was))
	case !e.Was.IsZero():
		return "called off the timer for " + terminal.FormatTime(e.Was) + terminal.If(e.By != "", " by activity "+e.By)
	case e.By != "":
		return "by activity " + e.By
	}
	return terminal.If(!e.Due.IsZero(), "was due "+terminal.FormatTime(e.Due))
}

func changesText(e client.Entry) string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(e.Changes)) {
		from, to := terminal.Shorten(e.Changes[name].From.String(), 40), terminal.Shorten(e.Changes[name].To.String(), 40)
		fields = append(fields, fmt.Sprintf("%s: %s%s", name, terminal.If(e.Change != "created", from+" → "), to))
	}
	return cmp.Or(terminal.If(e.Erased, "(erased)"), terminal.Shorten(strings.Join(fields, ", "), 100))
}
