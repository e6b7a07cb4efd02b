package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/privatepg"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/projections"
)

// Dump writes a backup.
func (db Database) Dump(ctx context.Context, w io.Writer) error {
	bar := terminal.ByteProgress("Backing up", terminal.UnknownTotal)
	defer bar.End()
	return db.runTool(ctx, io.MultiWriter(w, bar), "pg_dump", "--format=custom", "--schema=onset", "--no-owner", "--no-privileges")
}

// logInDump finds the log in the contents of a backup. Format 1 has it in the table events.
var logInDump = regexp.MustCompile(`TABLE DATA onset (blocks|events) `)

// CheckBackup checks that the file is a backup of Onset. It runs first, so that a wrong file leaves no new cluster
// behind.
func CheckBackup(ctx context.Context, file string) error {
	if _, err := os.Stat(file); err != nil {
		return err
	}
	list, err := Database{}.tool(ctx, "pg_restore", "--list", "--", file)
	if err != nil {
		return err
	}
	var contents strings.Builder
	list.Stdout = &contents
	if err := runQuietly(list); err != nil {
		return exit.Refusedf("%s is not a file that onset backup wrote: %w", file, err)
	} else if !logInDump.MatchString(contents.String()) {
		return exit.Refusedf("%s is a dump that holds no Onset log", file)
	}
	return nil
}

// StartAndRestore is like Restore, for the private PostgreSQL of the database's directory.
func (db Database) StartAndRestore(ctx context.Context, file string) error {
	postgres, err := privatepg.Start(ctx, string(db.Dir), privatepg.Options{})
	if errors.Is(err, privatepg.ErrLocked) {
		return exit.Refusedf("a server is running on %s; restore into a new --data-dir", db.Dir)
	} else if err != nil {
		return err
	}
	db.URL = postgres.URL()
	return errors.Join(db.Restore(ctx, file), postgres.Stop())
}

const (
	// lockMigrations takes the lock that a starting server needs for its migrations, so that no server starts.
	lockMigrations = `SELECT pg_advisory_lock(hashtext('onset.migrations'))`
	hasSchema      = `SELECT to_regnamespace('onset') IS NOT NULL`
	// dropEmptyTables removes what migrations have made, because a backup of an older format does not replace it all.
	dropEmptyTables = `
DO $$
DECLARE name text;
BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'onset' LOOP
        EXECUTE format('DROP TABLE onset.%I', name);
    END LOOP;
END $$`
)

// Restore loads a backup into a database that holds no log.
func (db Database) Restore(ctx context.Context, file string) error {
	if err := db.load(ctx, file); err != nil {
		return err
	}
	store, err := db.OpenStore(ctx)
	if err == nil {
		defer store.Close()
		err = auth.EndAllSessions(ctx, store)
	}
	if err != nil {
		return fmt.Errorf("the backup was restored and its sessions no longer work, but the log does not say that they ended: %w", err)
	} else if err := projections.Upgrade(ctx, store, eventstore.KindView); err != nil {
		return fmt.Errorf("the backup was restored, and onset serve will finish upgrading its views: %w", err)
	}
	return nil
}

// load restores the backup, and invalidates its sessions before any server can start on the database.
func (db Database) load(ctx context.Context, file string) error {
	conn, err := db.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, lockMigrations); err != nil {
		return err
	}
	if holds, err := holdsLog(ctx, conn); err != nil {
		return err
	} else if holds {
		return exit.Refusedf("this database holds an Onset log already, which a restore never replaces; use a new --data-dir or an empty database")
	}
	var prepared bool
	if err := conn.QueryRow(ctx, hasSchema).Scan(&prepared); err != nil {
		return err
	}
	args := []string{"--single-transaction", "--no-owner", "--no-privileges"}
	if prepared {
		if _, err := conn.Exec(ctx, dropEmptyTables); err != nil {
			return err
		}
		args = append(args, "--schema=onset", "--clean", "--if-exists")
	}
	if err := db.runTool(ctx, nil, "pg_restore", append(args, "--", file)...); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	return auth.VoidSessionTokens(ctx, conn)
}
