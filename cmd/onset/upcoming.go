package main

import (
	"cmp"
	"context"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

type upcomingCommand struct {
	Trigger string `placeholder:"NAME" help:"Only this trigger's."`
	Record  string `placeholder:"CONNECTION/TYPE/ID" help:"Only this record's."`
	Limit   uint16 `short:"n" default:"100" help:"Show this many of the soonest; 0 shows all."`
}

func (upcomingCommand) Help() string {
	return "It lists timers, the next slot of each schedule, delayed runs, and runs at a step that has a deadline.\n\n" +
		examples("onset upcoming", "onset upcoming --record shop/sale/1042 --json")
}

func (c *upcomingCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	table := &listing[client.Upcoming]{[]string{"DUE", "KIND", "WORKFLOW", "TRIGGER", "DETAIL"}, upcomingCells, client.Upcoming.JSON}
	return table.printFirst(o, api.Upcoming(ctx, client.UpcomingFilter{Trigger: c.Trigger, Record: c.Record}), int(c.Limit), "Nothing is due.")
}

func upcomingCells(u client.Upcoming) []string {
	detail := terminal.Join("  ", terminal.If(u.Run != "", "run "+u.Run), terminal.If(u.Step != "", "step "+u.Step), terminal.If(u.Member != "", "member "+u.Member))
	if u.Record != nil {
		detail = terminal.Join("  ", terminal.Shorten(u.Record.String(), 60), detail)
	}
	return []string{terminal.FormatTime(u.At), u.Kind, u.Workflow, cmp.Or(u.Trigger, "-"), detail}
}
