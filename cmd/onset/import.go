package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/importer"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type importCommand struct {
	Type       string `arg:"" name:"connection/type" help:"The type of the records."`
	File       string `arg:"" help:"CSV, NDJSON or a JSON array; - is standard input."`
	ID         string `default:"id" placeholder:"FIELD" help:"The field that holds each record's id. Default: id."`
	Merge      bool   `help:"Merge each record into the stored one, instead of replacing that."`
	NoTriggers bool   `help:"Fire no trigger, as for loading history."`
	Format     string `enum:",csv,ndjson,json" default:"" placeholder:"FORMAT" help:"csv, ndjson or json. Default: by the file's name and first character."`
	Encoding   string `placeholder:"NAME" help:"The file's encoding, such as windows-1252. Default: UTF-8, or what a byte order mark names."`
	DryRun     bool   `help:"Only check the file."`
	Restart    bool   `help:"Send everything anew, instead of finishing an import of this file that broke off."`
}

func (importCommand) Help() string {
	return "The whole file is checked before any of it is sent. After a break, the same command goes on without doubling anything. " +
		"CSV cells stay text unless the record type declares otherwise.\n\n" +
		examples("onset import shop/sale sales.csv", "onset import crm/client clients.ndjson --id email --merge", "gunzip < 2026.csv.gz | onset import shop/sale - --no-triggers")
}

// importResult is what an import did. The counts include earlier attempts at the same import.
type importResult struct {
	Records int `json:"records"`
	client.Counts
}

func (c *importCommand) Run(ctx context.Context, o *options) error {
	of, err := data.ParseRecordType(c.Type)
	if err != nil {
		return err
	}
	charset, err := data.ParseCharset(c.Encoding)
	if err != nil {
		return exit.Usagef("--encoding: %v", err)
	}
	api, err := o.connect()
	if err != nil {
		return err
	}
	file, err := openRereadable(ctx, c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	job := &importer.Import{API: api, Type: of, Name: c.File, File: file, Format: c.Format, Charset: charset, IDField: c.ID, Merge: c.Merge, Silent: c.NoTriggers}
	if err := job.Check(ctx); err != nil {
		return err
	}
	if c.DryRun || job.Records == 0 {
		return importResult{Records: job.Records}.print(o, c.DryRun)
	}
	api.Patience = longPatience
	return c.send(ctx, o, job)
}

// send imports the file. It ends the round only after it has printed the result, so a user who saw no result can
// safely run the command again.
func (c *importCommand) send(ctx context.Context, o *options, job *importer.Import) error {
	round, err := job.OpenRound(ctx, c.Restart)
	if err != nil {
		return err
	}
	counts, stored, err := job.Send(ctx, round.BatchKey)
	if err != nil {
		return fmt.Errorf("%w\nthe first %d of %d records are stored; the same command on the same file goes on from there", err, stored, job.Records)
	} else if err := (importResult{job.Records, counts}).print(o, false); err != nil {
		return err
	} else if err := round.End(context.WithoutCancel(ctx)); err != nil {
		terminal.Note("Every record is stored, but the import's end may not be: %v. To send this file anew, use --restart.", err)
	}
	return nil
}

func (r importResult) print(o *options, dryRun bool) error {
	records := terminal.Counted(r.Records, "record", "records")
	switch {
	case o.JSON:
		return terminal.PrintJSON(r)
	case dryRun:
		terminal.Say("Checked %s, and sent none.", records)
	default:
		terminal.Say("Imported %s: %s.", records, terminal.Join(", ", fmt.Sprintf("%d created, %d updated, %d unchanged", r.Created, r.Updated, r.Unchanged),
			terminal.If(r.Stale > 0, fmt.Sprint(r.Stale, " stale")), terminal.If(r.Suppressed > 0, fmt.Sprint(r.Suppressed, " suppressed"))))
	}
	return nil
}

// openRereadable opens a file that can be read twice, as an import does. It copies a pipe to an unlinked temporary
// file.
func openRereadable(ctx context.Context, name string) (*os.File, error) {
	file, err := terminal.OpenInput(name)
	if err != nil || terminal.SizeOf(file) != terminal.UnknownTotal {
		return file, err
	}
	defer file.Close()
	spool, err := os.CreateTemp("", "onset-import-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(spool.Name())
	copied := make(chan error, 1)
	go func() { // A read from a terminal cannot be interrupted.
		_, err := io.Copy(spool, io.MultiReader(file))
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_ = spool.Close()
		return nil, err
	}
	return spool, nil
}
