package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/outfile"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/audit"
	"github.com/onset-engine/onset/http/client"
)

type auditCommands struct {
	Export auditExportCommand `cmd:"" help:"Write the log as NDJSON or CSV."`
	Head   auditHeadCommand   `cmd:"" help:"Print the log's latest position and hash, to be kept elsewhere."`
	Verify auditVerifyCommand `cmd:"" help:"Check an NDJSON export against its hash chain, offline."`
}

type auditExportCommand struct {
	Output   string   `short:"o" placeholder:"FILE" help:"Write this file, which appears only once it is whole."`
	Format   string   `enum:",ndjson,csv" default:"" placeholder:"FORMAT" help:"ndjson, or csv, which is the default for a .csv file."`
	From     logPoint `placeholder:"WHEN" help:"A position, a time, a date, or how long ago; included."`
	To       logPoint `placeholder:"WHEN" help:"The end of the export, written like --from; included."`
	Type     []string `placeholder:"TYPE" help:"Event types or their groups, such as trigger.saved or run."`
	Actor    string   `placeholder:"NAME" help:"An actor in full, or a key's name or id."`
	Trigger  string   `placeholder:"NAME" help:"Only this trigger's events."`
	Workflow string   `placeholder:"NAME" help:"Only this workflow's events."`
	Record   string   `placeholder:"CONNECTION/TYPE/ID" help:"Only this record's events."`
	OfRun    string   `name:"run" placeholder:"ID" help:"Only this run's events."`
	Payloads bool     `help:"Include users' data."`
}

func (auditExportCommand) Help() string {
	return examples("onset audit export -o audit.ndjson", "onset audit export --from 7d --type trigger,workflow -o changes.csv",
		"onset audit export --record crm/client/42 --payloads")
}

func (c *auditExportCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	if c.Format == "" && strings.EqualFold(filepath.Ext(c.Output), ".csv") {
		c.Format = "csv"
	}
	filter := client.AuditFilter{
		Format: c.Format, From: string(c.From), To: string(c.To), Types: c.Type,
		Actor: c.Actor, Trigger: c.Trigger, Workflow: c.Workflow, Record: c.Record, Run: c.OfRun, Payloads: c.Payloads,
	}
	return outfile.Write(c.Output, func(w io.Writer) error {
		if cmp.Or(c.Output, terminal.StandardStream) != terminal.StandardStream {
			bar := terminal.ByteProgress("Exporting", terminal.UnknownTotal)
			defer bar.End()
			w = io.MultiWriter(w, bar)
		}
		return client.LogOf(api).ExportAudit(ctx, filter, w)
	})
}

type auditHeadCommand struct{}

func (auditHeadCommand) Help() string {
	return examples("onset audit head", "onset audit head --json > head.json")
}

func (auditHeadCommand) Run(ctx context.Context, o *options) error {
	api, err := o.connect()
	if err != nil {
		return err
	}
	head, err := client.LogOf(api).AuditHead(ctx)
	if err != nil {
		return err
	} else if o.JSON {
		return terminal.PrintJSON(head)
	}
	terminal.Say("%d:%s", head.Position, head.Hash)
	return nil
}

type auditVerifyCommand struct {
	File string  `arg:"" help:"An unfiltered NDJSON export; - is standard input."`
	Head *string `placeholder:"HASH" help:"A head kept from earlier: HASH, POSITION:HASH, or a file that holds what onset audit head printed."`
}

func (auditVerifyCommand) Help() string {
	return "It names the first position that was altered, dropped, reordered or cut off, and then exits with 7.\n" +
		"So it does for a payload that is missing without a payloads.blanked event, if the export reaches the head.\n\n" +
		examples("onset audit verify audit.ndjson", "onset audit verify audit.ndjson --head head.json")
}

func (c *auditVerifyCommand) Run(ctx context.Context, o *options) error {
	kept, err := parseHead(c.Head)
	if err != nil {
		return err
	}
	verified, err := c.verify(ctx, kept)
	if err != nil {
		return err
	} else if o.JSON {
		return terminal.PrintJSON(verified)
	}
	terminal.Say("Verified positions %d to %d: the chain is unbroken, and ends in %s.", verified.First, verified.Last, verified.Hash)
	if verified.Unproven > 0 {
		terminal.Say("Unproven: %s missing without a payloads.blanked event in this file. Verify a new export with no --to.", terminal.Counted(verified.Unproven, "payload is", "payloads are"))
	}
	if verified.Withheld > 0 {
		terminal.Say("Withheld: %s only in an owner's or an admin's export.", terminal.Counted(verified.Withheld, "result of a step is", "results of steps are"))
	}
	if verified.Anchor == nil {
		terminal.Say("Only a head kept from earlier (--head) shows that it was not rewritten as a whole.")
	} else {
		terminal.Say("It holds the head that was kept, so it is as it was then up to position %d.", *verified.Anchor)
	}
	return nil
}

func (c *auditVerifyCommand) verify(ctx context.Context, kept client.Head) (audit.Verified, error) {
	file, err := terminal.OpenInput(c.File)
	if err != nil {
		return audit.Verified{}, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	bar := terminal.ByteProgress("Verifying", terminal.SizeOf(file))
	defer bar.End()
	verified, err := audit.Verify(io.TeeReader(file, bar), kept.Hash)
	if err == nil && kept.Position != 0 && kept.Position != *verified.Anchor {
		err = fmt.Errorf("the head was kept for position %d, and its hash is that of position %d", kept.Position, *verified.Anchor)
	}
	if _, unreadable := errors.AsType[*os.PathError](err); err != nil && !unreadable {
		err = exit.WithCode(exit.Unverified, fmt.Errorf("%s: %w", c.File, err))
	}
	return verified, err
}

var headText = regexp.MustCompile(`^(?:(\d{1,18}):)?([0-9a-fA-F]{64})$`)

// parseHead reads the --head flag. It refuses an empty value, such as an unset shell variable, because that would
// check nothing.
func parseHead(given *string) (head client.Head, _ error) {
	if given == nil {
		return head, nil
	}
	text := *given
	if kept, err := os.ReadFile(text); err == nil {
		text = string(data.Text(kept))
	}
	if data.Decode([]byte(text), &head) == nil {
		text = fmt.Sprintf("%d:%s", head.Position, head.Hash)
	}
	parts := headText.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return head, exit.Usagef("--head: %.80q is not a HASH, a POSITION:HASH, or a file that holds one; onset audit head gives one", *given)
	}
	if strings.Trim(parts[2], "0") == "" {
		return head, exit.Usagef("--head: this is the hash of an empty log, which proves nothing")
	}
	head.Position, _ = strconv.ParseInt(parts[1], 10, 64)
	head.Hash = parts[2]
	return head, nil
}
