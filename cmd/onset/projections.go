package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/http/client"
	"github.com/onset-engine/onset/projections"
)

type projectionsCommands struct {
	List    listProjectionsCommand   `cmd:"" help:"Show each projection's version, position, lag and error."`
	Rebuild rebuildCommand           `cmd:"" help:"Build projections again from the log, and repair any difference in the live tables."`
	Verify  verifyProjectionsCommand `cmd:"" help:"Compare the live tables with the log, and name the first difference."`
}

type listProjectionsCommand struct{ databaseFlag }

func (listProjectionsCommand) Help() string {
	return examples("onset projections list", "onset projections list --data-dir /srv/onset --json")
}

// checkpointRow is one row of `onset projections list`. Workspace is set only when the rows come from the
// database, which lists all workspaces.
type checkpointRow struct {
	Workspace *event.WorkspaceID `json:"workspace,omitzero"`
	client.Checkpoint
}

func (c *listProjectionsCommand) Run(ctx context.Context, o *options) error {
	read, header := c.fromDatabase, []string{"WORKSPACE", "NAME", "KIND", "VERSION", "POSITION", "LAG", "ERROR"}
	if c.usesAPI(o) {
		read, header = c.fromAPI, header[1:]
	}
	rows, err := read(ctx, o)
	if err != nil {
		return err
	}
	return (&listing[checkpointRow]{header: header, cells: checkpointRow.cells}).print(o, rows)
}

func (s checkpointRow) cells() []string {
	cells := []string{s.Name, s.Kind, fmt.Sprint(s.Version), fmt.Sprint(s.Position), fmt.Sprint(s.Lag), *cmp.Or(s.Error, new(""))}
	if s.Workspace != nil {
		return slices.Insert(cells, 0, fmt.Sprint(*s.Workspace))
	}
	return cells
}

func (*listProjectionsCommand) fromAPI(ctx context.Context, o *options) (rows []checkpointRow, _ error) {
	api, err := o.connect()
	if err != nil {
		return nil, err
	}
	checkpoints, err := client.LogOf(api).Projections(ctx)
	for _, checkpoint := range checkpoints {
		rows = append(rows, checkpointRow{Checkpoint: checkpoint})
	}
	return rows, err
}

func (c *listProjectionsCommand) fromDatabase(ctx context.Context, o *options) (rows []checkpointRow, err error) {
	err = c.eachWorkspace(ctx, o, func(store *eventstore.Store, workspace event.WorkspaceID) error {
		found, err := store.Progress(ctx, store.Pool, workspace)
		for _, p := range found.Checkpoints {
			checkpoint := client.Checkpoint{Name: p.Name, Kind: p.Kind, Version: p.Version, Position: p.Position, Lag: p.Lag, Error: p.Error}
			rows = append(rows, checkpointRow{&workspace, checkpoint})
		}
		return err
	})
	return rows, err
}

func (f databaseFlag) eachWorkspace(ctx context.Context, o *options, use func(*eventstore.Store, event.WorkspaceID) error) error {
	return f.withStore(ctx, o, func(store *eventstore.Store) error {
		workspaces, err := store.Workspaces(ctx)
		for i := 0; err == nil && i < len(workspaces); i++ {
			err = use(store, workspaces[i])
		}
		return err
	})
}

type rebuildCommand struct {
	databaseFlag
	Names []string `arg:"" optional:"" name:"name" help:"Projections, as onset projections list names them."`
	All   bool     `help:"Rebuild every projection."`
}

func (rebuildCommand) Help() string {
	return "A rebuild starts no run and calls nothing outward. Interrupting it leaves the live data whole.\n\n" +
		examples("onset projections rebuild timeline runs", "onset projections rebuild --all --data-dir /srv/onset")
}

func (c *rebuildCommand) Run(ctx context.Context, o *options) error {
	if c.All == (len(c.Names) > 0) {
		return exit.Usagef("name the projections to rebuild, or give --all")
	}
	findings, err := c.fold(ctx, o, "Rebuilding", client.Rebuild{Names: c.Names, Repair: true})
	if err != nil {
		return fmt.Errorf("the rebuild did not finish, and can be run again: %w", err)
	}
	return printFindings(o, findings, "repaired")
}

type verifyProjectionsCommand struct {
	databaseFlag
	Names []string `arg:"" optional:"" name:"name" help:"Default: all."`
}

func (verifyProjectionsCommand) Help() string {
	return "It changes nothing, and exits with 7 on a difference.\n\n" + examples("onset projections verify", "onset projections verify records --data-dir /srv/onset")
}

func (c *verifyProjectionsCommand) Run(ctx context.Context, o *options) error {
	findings, err := c.fold(ctx, o, "Verifying", client.Rebuild{Names: c.Names})
	if err == nil {
		err = printFindings(o, findings, "differs")
	}
	if i := slices.IndexFunc(findings, func(f client.Finding) bool { return f.Difference != "" }); err == nil && i >= 0 {
		f := findings[i]
		return exit.WithCode(exit.Unverified, fmt.Errorf("%s in workspace %d is not what the log gives: %s\nrepair it with: onset projections rebuild %[1]s", f.Projection, f.Workspace, f.Difference))
	}
	return err
}

func (f databaseFlag) fold(ctx context.Context, o *options, what string, job client.Rebuild) (findings []client.Finding, err error) {
	bar := terminal.NewProgress(what, 1)
	defer bar.End()
	if job.Progress = bar.Update; f.usesAPI(o) {
		api, err := o.connect()
		if err != nil {
			return nil, err
		}
		return client.LogOf(api).Rebuild(ctx, job)
	}
	err = f.eachWorkspace(ctx, o, func(store *eventstore.Store, workspace event.WorkspaceID) error {
		found, err := projections.Rebuild(ctx, store, projections.Job{Workspace: workspace, Names: job.Names, Repair: job.Repair, Progress: job.Progress})
		for _, f := range found {
			findings = append(findings, client.Finding{Workspace: int(f.Workspace), Projection: f.Projection, Position: f.Position, Difference: f.Difference})
		}
		return err
	})
	return findings, err
}

func printFindings(o *options, findings []client.Finding, label string) error {
	return (&listing[client.Finding]{header: []string{"WORKSPACE", "PROJECTION", "POSITION", "RESULT"}, cells: func(f client.Finding) []string {
		result := "matches the log"
		if f.Difference != "" {
			result = label + ": " + terminal.Shorten(f.Difference, 100)
		}
		return []string{fmt.Sprint(f.Workspace), f.Projection, fmt.Sprint(f.Position), result}
	}}).print(o, findings)
}
