package main

import (
	"context"
	"io"
	"os"

	"github.com/onset-engine/onset/cmd/onset/database"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/outfile"
	"github.com/onset-engine/onset/cmd/onset/terminal"
)

type backupCommand struct {
	databaseFlag
	File string `arg:"" help:"Where to write it, in the format of pg_dump; - is standard output."`
}

func (backupCommand) Help() string {
	return "The server can go on running. The backup does not hold the secret key, without which it cannot be served.\n\n" +
		examples("onset backup onset.dump", "onset backup onset.dump --data-dir /srv/onset")
}

// backupResult is what backup and restore print with --json.
type backupResult struct {
	File      string `json:"file"`
	SecretKey string `json:"secret_key"` // where the secret key is, or where it must be put
}

func (c *backupCommand) Run(ctx context.Context, o *options) error {
	if c.File == terminal.StandardStream && (terminal.IsTerminal(os.Stdout) || o.JSON) {
		return exit.Usagef("a backup is not text; name a file, or send it to a pipe without --json")
	}
	return c.withDatabase(ctx, o, func(db database.Database) error {
		if err := outfile.Write(c.File, func(w io.Writer) error { return db.Dump(ctx, w) }); err != nil {
			return err
		} else if o.JSON {
			return terminal.PrintJSON(backupResult{c.File, db.SecretKeyLocation()})
		}
		terminal.Note("Wrote %s. It holds users' data, also any that is erased later.", c.File)
		terminal.Note("Keep the secret key too, apart from it: %s. The backup cannot be served without it.", db.SecretKeyLocation())
		return nil
	})
}
