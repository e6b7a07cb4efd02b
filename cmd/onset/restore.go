package main

import (
	"context"

	"github.com/onset-engine/onset/cmd/onset/database"
	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
)

type restoreCommand struct {
	databaseFlag
	File string `arg:"" help:"A file that onset backup wrote."`
}

func (restoreCommand) Help() string {
	return "It is one transaction, and never replaces a log. Serving the result takes the secret key that the backup was made under.\n" +
		"It ends every session and sign-in link. Keys that were revoked and data that was erased after the backup are back.\n\n" +
		examples("onset restore onset.dump --data-dir /srv/onset-new", "onset restore onset.dump --database-url postgres://onset@db/empty")
}

func (c *restoreCommand) Run(ctx context.Context, o *options) (err error) {
	if c.usesAPI(o) {
		return exit.Usagef("a restore works on the database, and not through ONSET_URL; name it with --data-dir or --database-url")
	} else if err := database.CheckBackup(ctx, c.File); err != nil {
		return err
	}
	db := database.Database{URL: c.DatabaseURL}
	if db.URL != "" {
		err = db.Restore(ctx, c.File)
	} else if db.Dir, err = datadir.OrDefault(o.DataDir); err == nil {
		err = db.StartAndRestore(ctx, c.File)
	}
	if err != nil {
		return err
	} else if o.JSON {
		return terminal.PrintJSON(restoreResult{backupResult{c.File, db.SecretKeyLocation()}, restoreWarnings})
	}
	terminal.Note("Restored %s. Before onset serve, put back the secret key that it was made under: %s.", c.File, db.SecretKeyLocation())
	terminal.Note("Work that was pending at the backup goes on. Every session and sign-in link has ended.")
	for _, warning := range restoreWarnings {
		terminal.Note("%s", warning)
	}
	return nil
}

// restoreWarnings name the changes that a restore undoes, and that it cannot detect.
var restoreWarnings = []string{
	"Keys that were revoked after the backup are back, and so are removed members, old passwords and triggers' old tokens and links. Revoke or change them again.",
	"Data that was erased after the backup is back. Repeat those erasures.",
}

// restoreResult is what restore prints with --json.
type restoreResult struct {
	Backup   backupResult `json:",embed"`
	Warnings []string     `json:"warnings"`
}
