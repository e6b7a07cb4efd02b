// Package connectioncommand has the subcommands of onset connections.
package connectioncommand

import (
	"context"
	"fmt"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

// Server is what the commands need of the program's own options.
type Server struct {
	client.Connections
	JSON bool
}

// Commands are the subcommands.
type Commands struct {
	List   listCommand   `cmd:"" default:"1" help:"List the connections, with their status and lag."`
	Check  checkCommand  `cmd:"" help:"Ask a connection's source what is missing, and print the fixes."`
	Wait   waitCommand   `cmd:"" help:"Wait until a connection has loaded its source, and follows its changes."`
	Pause  pauseCommand  `cmd:"" help:"Stop reading a connection's source."`
	Resume resumeCommand `cmd:"" help:"Go on reading a connection's source."`
	Resync resyncCommand `cmd:"" help:"Read a connection's source whole again."`
}

type named struct {
	Name string `arg:"" help:"The connection."`
}

// report prints a connection as JSON, or else the sentence that begins with its name.
func (s Server) report(c client.Connection, err error, predicate string) error {
	if err != nil {
		return err
	} else if s.JSON {
		return terminal.PrintJSON(c.JSON())
	}
	terminal.Say("The connection %s %s.", c.Name, predicate)
	return nil
}

type listCommand struct{}

func (listCommand) Help() string {
	return terminal.Examples("onset connections list", "onset connections list --json")
}

func (listCommand) Run(ctx context.Context, s Server) error {
	rows := [][]string{{"CONNECTION", "KIND", "STATUS", "LAG", "SET ASIDE", "DETAIL"}}
	for c, err := range s.List(ctx) {
		if err == nil && s.JSON {
			err = terminal.PrintJSON(c.JSON())
		}
		if err != nil {
			return err
		}
		rows = append(rows, []string{c.Name, c.Kind, c.Status, lagOf(c), fmt.Sprint(c.SetAside), terminal.Shorten(terminal.Join("; ", c.LastError, progressOf(c), c.Server), 200)})
	}
	switch {
	case s.JSON:
		return nil
	case len(rows) == 1:
		terminal.Note("No connection is declared.")
		return nil
	}
	_, err := fmt.Print(terminal.Table(rows))
	return err
}

func lagOf(c client.Connection) string {
	if c.Status != "streaming" && c.Lag == (client.Lag{}) {
		return "-"
	}
	return terminal.Join(", ", fmt.Sprintf("%.1fs", c.Lag.Seconds),
		terminal.If(c.Lag.Messages > 0, terminal.Counted(c.Lag.Messages, "message", "messages")),
		terminal.If(c.Lag.Bytes > 0, terminal.Counted(c.Lag.Bytes, "byte", "bytes")))
}

func progressOf(c client.Connection) string {
	if c.Snapshot == nil {
		return c.Waiting
	}
	return terminal.Join("; ", terminal.Counted(c.Snapshot.Rows, "row", "rows")+" read", c.Waiting)
}

type checkCommand struct{ named }

func (checkCommand) Help() string {
	return "It changes nothing, and fails if it finds a problem.\n\n" + terminal.Examples("onset connections check shop")
}

func (c *checkCommand) Run(ctx context.Context, s Server) error {
	checked, err := s.Check(ctx, c.Name, nil)
	switch {
	case err != nil:
		return err
	case s.JSON:
		err = terminal.PrintJSON(checked.JSON())
	case checked.OK:
		terminal.Say("The check found no problem.")
	default:
		for _, problem := range checked.Problems {
			if terminal.Say("%s", problem.Message); problem.Fix != "" {
				terminal.Say("    %s", problem.Fix)
			}
		}
	}
	if err == nil && !checked.OK {
		return exit.Refusedf("the check found %s", terminal.Counted(len(checked.Problems), "problem", "problems"))
	}
	return err
}

type pauseCommand struct{ named }

func (pauseCommand) Help() string {
	return "A PostgreSQL source keeps its write-ahead log for a paused connection, which can fill its disk.\n\n" + terminal.Examples("onset connections pause shop")
}

func (c *pauseCommand) Run(ctx context.Context, s Server) error {
	paused, err := s.Pause(ctx, c.Name)
	return s.report(paused, err, "is paused"+terminal.If(paused.Kind == "postgres", ", and its database keeps the write-ahead log for it until it is resumed"))
}

type resumeCommand struct{ named }

func (resumeCommand) Help() string { return terminal.Examples("onset connections resume shop") }

func (c *resumeCommand) Run(ctx context.Context, s Server) error {
	resumed, err := s.Resume(ctx, c.Name)
	return s.report(resumed, err, "is resumed"+terminal.If(resumed.SetAside > 0, ", and has "+terminal.Counted(resumed.SetAside, "message", "messages")+" set aside"))
}

type resyncCommand struct {
	named
	Force bool `help:"Delete the records that the source no longer has, even if they are over a tenth of their type."`
}

func (resyncCommand) Help() string {
	return "What differs from the records can fire triggers.\n\n" + terminal.Examples("onset connections resync shop && onset connections wait shop")
}

func (c *resyncCommand) Run(ctx context.Context, s Server) error {
	asked, err := s.Resync(ctx, c.Name, c.Force)
	return s.report(asked, err, "will read its source whole again"+terminal.If(asked.Status == "paused", ", once it is resumed"))
}
