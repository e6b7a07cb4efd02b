// Package plan reports what applying a configuration changes, and what its triggers would have decided about the past.
package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/yamljson"
	"github.com/onset-engine/onset/http/client"
)

// Plan is what an application changed, or what a dry run would change.
type Plan struct {
	Warnings []configfile.Warning

	applied   client.Applied
	dryRun    bool
	files     *configfile.Definitions
	backtests []backtest
}

// Apply applies the files, or only tries them.
func Apply(ctx context.Context, api *client.Client, files *configfile.Definitions, o client.ApplyOptions) (*Plan, error) {
	applied, err := files.Apply(ctx, api, o)
	return &Plan{Warnings: files.Warnings(applied.Warnings), applied: applied, dryRun: o.DryRun, files: files}, err
}

// JSON returns the server's reply, with the places of the warnings and with the backtests.
func (p *Plan) JSON() data.JSON {
	return data.Encode(struct {
		Reply     data.JSON            `json:",embed"`
		Warnings  []configfile.Warning `json:"warnings,omitempty"`
		Backtests []backtest           `json:"backtests,omitempty"`
	}{data.Without(p.applied.JSON(), func(name string) bool { return name == "warnings" }), p.Warnings, p.backtests})
}

func (p *Plan) tense(would, did string) string {
	if p.dryRun {
		return would
	}
	return did
}

func kindOf(change client.Change) string { return strings.ReplaceAll(change.Kind, "_", " ") }

// verbOf says what becomes of a definition.
func verbOf(change client.Change) string {
	switch {
	case change.RenamedFrom == "":
		return change.Change
	case data.Equal(change.Before, change.After):
		return "renamed from " + change.RenamedFrom
	}
	return "updated, and renamed from " + change.RenamedFrom
}

func (p *Plan) summary() string {
	return fmt.Sprintf("%s, %d unchanged.%s", terminal.Counted(len(p.applied.Changes), "change", "changes"), p.applied.Unchanged, p.tense(" This was a dry run.", ""))
}

// ends says in words what a deletion ends.
func (p *Plan) ends(e client.Ends) []string {
	part := func(holds bool, text string) string { return terminal.If(holds, p.tense("would end ", "ended ")+text) }
	return slices.DeleteFunc([]string{
		part(e.Timers > 0, terminal.Counted(e.Timers, "timer", "timers")),
		part(e.Waits > 0, terminal.Counted(e.Waits, "wait", "waits")+" of requeued activities"),
		part(e.HeldRuns > 0, terminal.Counted(e.HeldRuns, "run", "runs")+" held by its pause"),
		part(e.Tasks > 0, terminal.Counted(e.Tasks, "unfinished replay or backfill", "unfinished replays or backfills")),
		part(e.Sources > 0, terminal.Counted(e.Sources, "source", "sources")+", with what has happened since the last poll"),
		part(e.Setups > 0, "its work for "+terminal.Counted(e.Setups, "setup", "setups")+" of members"),
		part(e.Schedule, "its schedule"),
		part(e.Address, "its URL, with any token or links"),
		part(e.UniqueKeys, "its memory of what has fired once"),
		terminal.If(e.Slot, p.tense("would drop", "drops")+" its replication slot, and any publication that Onset made; its records stay"),
		part(e.SetAside > 0, terminal.Counted(e.SetAside, "message that is", "messages that are")+" set aside"),
		part(e.Draft, "an edit that has not been published"),
	}, func(text string) bool { return text == "" })
}

// reminders says which triggers will not fire although the files define them. The function code formats a name or a command.
func (p *Plan) reminders(code func(string) string) (sentences []string) {
	for _, name := range p.applied.NeedsToken {
		subject := "API trigger " + code(name)
		if webhook, found := strings.CutPrefix(name, "connections/"); found {
			subject = "connection " + code(webhook)
		}
		sentences = append(sentences, fmt.Sprintf("The %s %s no token, so nobody can call it. Make one with %s.", subject, p.tense("would have", "has"), code("onset token "+name)))
	}
	for _, name := range p.applied.LeftOff {
		sentences = append(sentences, fmt.Sprintf("The trigger %s stays switched off. To switch it on, write %s.", code(name), code("enabled: true")))
	}
	return sentences
}

// difference returns the lines of a unified diff of a definition.
func difference(change client.Change) ([]string, error) {
	before, beforeErr := yamljson.ToYAML(change.Before)
	after, afterErr := yamljson.ToYAML(change.After)
	const header = 3 // the lines of the two labels, and of the first hunk's position
	lines := strings.Split(strings.TrimSuffix(udiff.Unified("before", "after", string(before), string(after)), "\n"), "\n")
	return lines[min(header, len(lines)):], errors.Join(beforeErr, afterErr)
}
