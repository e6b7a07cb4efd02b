// Package importer loads a file of records through the API, in batches. It checks the whole file first,
// and can resume an interrupted import without writing a record twice.
package importer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/client"
)

// Import is the import of one file. The file is read twice: first by Check, and then by Send.
type Import struct {
	API           *client.Client
	Type          data.RecordType
	Name          string
	File          io.ReadSeeker
	Format        string // csv, ndjson or json; if empty, the file's name and content decide
	Charset       data.Charset
	IDField       string
	Merge, Silent bool

	columns data.Columns

	// Check sets these fields.
	Records int
	sums    [][sha256.Size]byte // the hash of each batch
	digest  string              // the hash of all batches and of the import's options
}

// Check reads and validates the whole file, and sends no record.
func (im *Import) Check(ctx context.Context) error {
	if err := im.readDeclaration(ctx); err != nil {
		return err
	}
	whole := sha256.New()
	fmt.Fprintln(whole, im.Type, im.IDField, im.Merge, im.Silent)
	err := im.eachBatch(ctx, "Checking", im.rowChecker(), func(b *batch) error {
		sum := sha256.Sum256(b.Body)
		whole.Write(sum[:])
		im.Records, im.sums = im.Records+len(b.lines), append(im.sums, sum)
		return nil
	})
	if im.digest = fmt.Sprintf("%x", whole.Sum(nil)); err != nil {
		return fmt.Errorf("%w\nnothing was imported", exit.InFile(im.Name, err))
	}
	return nil
}

func (im *Import) readDeclaration(ctx context.Context) error {
	declared, err := im.API.Declaration(ctx, im.Type)
	im.columns = data.Columns{ID: im.IDField, Types: map[string]data.FieldType{}}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(declared.Fields)), declared.IgnoreFields, []string{declared.VersionField}) {
		im.columns.Types[name] = declared.Fields[name].Type
	}
	if client.HasCode(err, "forbidden") {
		terminal.Note("This key cannot read record types, so declared fields are checked only as each batch arrives.")
		return nil
	}
	return err
}

func (im *Import) rowChecker() func(data.JSON) error {
	id, names := data.ParsePath(im.IDField), slices.Sorted(maps.Keys(im.columns.Types))
	paths := make([]data.Path, len(names))
	for i, name := range names {
		paths[i] = data.ParsePath(name)
	}
	return func(record data.JSON) error {
		if _, err := data.IDOf(id.In(record)); err != nil {
			return refusal.Within(im.IDField, err)
		}
		for i, name := range names {
			if value, declared := paths[i].In(record), im.columns.Types[name]; !declared.Accepts(value) {
				return declared.Refuse(name, value, im.Type)
			}
		}
		return nil
	}
}

var errFileChanged = errors.New("the file changed after it was checked")

// Send writes the records that Check has read, and returns how many are stored. The function key returns the
// idempotency key for a batch's number. If the server has seen a key before, it repeats its answer and stores
// nothing.
func (im *Import) Send(ctx context.Context, key func(int) string) (total client.Counts, stored int, _ error) {
	var options []client.WriteOption
	if im.Silent {
		options = append(options, client.WithoutTriggers())
	}
	sent := 0
	err := im.eachBatch(ctx, "Importing", func(data.JSON) error { return nil }, func(b *batch) error {
		if sent == len(im.sums) || sha256.Sum256(b.Body) != im.sums[sent] {
			return errFileChanged
		}
		b.IDField, b.Merge = im.IDField, im.Merge
		counts, err := im.API.WriteBatch(client.WithIdempotencyKey(ctx, key(sent)), im.Type, b.Batch, options...)
		if err == nil {
			total, stored, sent = total.Plus(counts), stored+len(b.lines), sent+1
		}
		return b.locate(im.Name, err)
	})
	if err == nil && sent < len(im.sums) {
		err = errFileChanged
	}
	return total, stored, exit.InFile(im.Name, err)
}

// eachBatch reads the file from its start, checks each record, and calls use with each batch. It cuts the file at
// the same places every time.
func (im *Import) eachBatch(ctx context.Context, what string, check func(data.JSON) error, use func(*batch) error) error {
	size, err := im.File.Seek(0, io.SeekEnd)
	if _, rewindErr := im.File.Seek(0, io.SeekStart); err != nil || rewindErr != nil {
		return errors.Join(err, rewindErr)
	}
	bar := terminal.ByteProgress(what, size+1)
	defer bar.End()
	text := bufio.NewReaderSize(im.Charset.Reader(io.TeeReader(im.File, bar)), 64<<10)
	format, err := data.DetectFormat(cmp.Or(im.Format, filepath.Ext(im.Name)), text)
	if err != nil {
		return err
	}
	b := &batch{asCSV: format == data.CSV}
	for row, err := range data.Stream(format, text, im.columns) {
		if err == nil {
			err = refusal.OnLine(row.Line, check(row.Data))
		}
		if err == nil && b.isFull() {
			err = errors.Join(ctx.Err(), use(b))
			b = &batch{asCSV: b.asCSV}
		}
		if err != nil {
			return err
		}
		b.add(row)
	}
	if len(b.lines) == 0 {
		return nil
	}
	return use(b)
}
