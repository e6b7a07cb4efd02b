package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/onset-engine/onset/eventstore/privatepg"
)

type restoreCommand struct {
	databaseFlag
	File string `arg:"" help:"A file that onset backup wrote."`
}

func (restoreCommand) Help() string {
	return "It is one transaction, and never replaces a log. Serving the result takes the secret key that the backup was made under.\n\n" +
		examples("onset restore onset.dump --data-dir /srv/onset-new", "onset restore onset.dump --database-url postgres://onset@db/empty")
}

func (c *restoreCommand) Run(ctx context.Context, o *options) (err error) {
	if c.usesAPI(o) {
		return usageError("a restore works on the database, and not through ONSET_URL; name it with --data-dir or --database-url")
	} else if err := checkBackup(ctx, c.File); err != nil {
		return err
	}
	db := database{url: c.DatabaseURL}
	if db.url != "" {
		err = db.restore(ctx, c.File)
	} else if db.dir, err = dataDirOr(o.DataDir); err == nil {
		err = db.startAndRestore(ctx, c.File)
	}
	if err != nil {
		return err
	} else if o.JSON {
		return printJSON(archived{c.File, db.secretKeyPlace()})
	}
	note("Restored %s. Before onset serve, put back the secret key that it was made under: %s.", c.File, db.secretKeyPlace())
	note("Work that was pending at the backup goes on. Repeat any erasure that came after it.")
	return nil
}

// checkBackup comes first, so that a wrong file leaves no new cluster behind.
func checkBackup(ctx context.Context, file string) error {
	if _, err := os.Stat(file); err != nil {
		return err
	}
	list, err := database{}.tool(ctx, "pg_restore", "--list", "--", file)
	if err != nil {
		return err
	}
	var contents strings.Builder
	list.Stdout = &contents
	if err := runQuietly(list); err != nil {
		return refused("%s is not a file that onset backup wrote: %w", file, err)
	} else if !strings.Contains(contents.String(), "TABLE DATA onset events") {
		return refused("%s is a dump that holds no Onset log", file)
	}
	return nil
}

func (db database) startAndRestore(ctx context.Context, file string) error {
	postgres, err := privatepg.Start(ctx, string(db.dir), privatepg.Options{})
	if errors.Is(err, privatepg.ErrLocked) {
		return refused("a server is running on %s; restore into a new --data-dir", db.dir)
	} else if err != nil {
		return err
	}
	db.url = postgres.URL()
	return errors.Join(db.restore(ctx, file), postgres.Stop())
}

const (
	// holdOffServers takes the lock under which a starting server migrates.
	holdOffServers = `SELECT pg_advisory_lock(hashtext('onset.migrations'))`
	hasSchema      = `SELECT to_regnamespace('onset') IS NOT NULL`
)

func (db database) restore(ctx context.Context, file string) error {
	conn, err := db.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, holdOffServers); err != nil {
		return err
	}
	if holds, err := holdsLog(ctx, conn); err != nil {
		return err
	} else if holds {
		return refused("this database holds an Onset log already, which a restore never replaces; use a new --data-dir or an empty database")
	}
	var prepared bool
	if err := conn.QueryRow(ctx, hasSchema).Scan(&prepared); err != nil {
		return err
	}
	args := []string{"--single-transaction", "--no-owner", "--no-privileges"}
	if prepared {
		args = append(args, "--schema=onset", "--clean", "--if-exists")
	}
	if err := db.runTool(ctx, nil, "pg_restore", append(args, "--", file)...); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	return nil
}
