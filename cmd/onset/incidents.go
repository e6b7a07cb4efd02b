package main

import (
	"context"
	"slices"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

type incidentsCommand struct {
	Resolved bool   `help:"List the resolved incidents instead of the open ones."`
	Limit    uint16 `short:"n" default:"100" help:"Show this many of the latest; 0 shows all."`
}

func (incidentsCommand) Help() string {
	return "To list the runs that an incident affected, use onset runs --incident ID.\n\n" + examples("onset incidents", "onset incidents --resolved --json")
}

func (c *incidentsCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	incidents, err := client.Collect(client.IncidentsOf(api).List(ctx, c.Resolved), int(c.Limit))
	if slices.Reverse(incidents); err != nil {
		return err
	}
	table := &listing[client.Incident]{[]string{"INCIDENT", "OPENED", "RESOLVED", "KIND", "SUBJECT", "MESSAGE"}, incidentCells, client.Incident.JSON}
	switch err := table.print(o, incidents); {
	case err != nil || o.JSON:
		return err
	case len(incidents) > 0:
		terminal.Note("List the affected runs with: onset runs --incident ID")
	case c.Resolved:
		terminal.Note("No incident has been resolved.")
	default:
		terminal.Note("No incident is open.")
	}
	return nil
}

func incidentCells(i client.Incident) []string {
	resolved := "-"
	if !i.ResolvedAt.IsZero() {
		resolved = terminal.FormatTime(i.ResolvedAt)
	}
	return []string{i.ID, terminal.FormatTime(i.OpenedAt), resolved, i.Kind, terminal.Shorten(i.Subject, 60), terminal.Shorten(i.Message, 200)}
}
