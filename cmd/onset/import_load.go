package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/client"
)

// load is the import of one file, which it reads twice: to check, and to send.
type load struct {
	api           *client.Client
	of            data.RecordType
	name          string
	file          io.ReadSeeker
	format        string // empty for the name and the content to decide
	idField       string
	merge, silent bool

	columns data.Columns

	// What the check found.
	records int
	sums    [][sha256.Size]byte // of each batch
	digest  string              // of all that is to be sent, and how
}

func (l *load) check(ctx context.Context) error {
	if err := l.readDeclaration(ctx); err != nil {
		return err
	}
	whole := sha256.New()
	fmt.Fprintln(whole, l.of, l.idField, l.merge, l.silent)
	err := l.eachBatch(ctx, "Checking", l.rowChecker(), func(b *batch) error {
		sum := sha256.Sum256(b.Body)
		whole.Write(sum[:])
		l.records, l.sums = l.records+len(b.lines), append(l.sums, sum)
		return nil
	})
	if l.digest = fmt.Sprintf("%x", whole.Sum(nil)); err != nil {
		return fmt.Errorf("%w\nnothing was imported", inFile(l.name, err))
	}
	return nil
}

func (l *load) readDeclaration(ctx context.Context) error {
	declared, err := l.api.Declaration(ctx, l.of)
	l.columns = data.Columns{ID: l.idField, Types: map[string]data.FieldType{}}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(declared.Fields)), declared.IgnoreFields, []string{declared.VersionField}) {
		l.columns.Types[name] = declared.Fields[name].Type
	}
	if client.HasCode(err, "forbidden") {
		note("This key cannot read record types, so declared fields are checked only as each batch arrives.")
		return nil
	}
	return err
}

func (l *load) rowChecker() func(data.JSON) error {
	id, names := data.ParsePath(l.idField), slices.Sorted(maps.Keys(l.columns.Types))
	paths := make([]data.Path, len(names))
	for i, name := range names {
		paths[i] = data.ParsePath(name)
	}
	return func(record data.JSON) error {
		if _, err := data.IDOf(id.In(record)); err != nil {
			return refusal.Within(l.idField, err)
		}
		for i, name := range names {
			if value, declared := paths[i].In(record), l.columns.Types[name]; !declared.Accepts(value) {
				return refusal.Field(name, "is %s, and %s declares it as %s", data.Describe(value), l.of, declared)
			}
		}
		return nil
	}
}

var errFileChanged = errors.New("the file changed after it was checked")

// send gives each batch a key by its number. The server answers one that it has
// seen as it did before, and stores nothing.
func (l *load) send(ctx context.Context, key func(int) string) (total client.Counts, stored int, _ error) {
	var options []client.WriteOption
	if l.silent {
		options = append(options, client.WithoutTriggers())
	}
	sent := 0
	err := l.eachBatch(ctx, "Importing", func(data.JSON) error { return nil }, func(b *batch) error {
		if sent == len(l.sums) || sha256.Sum256(b.Body) != l.sums[sent] {
			return errFileChanged
		}
		b.IDField, b.Merge = l.idField, l.merge
		counts, err := l.api.WriteBatch(client.WithIdempotencyKey(ctx, key(sent)), l.of, b.Batch, options...)
		if err == nil {
			total, stored, sent = total.Plus(counts), stored+len(b.lines), sent+1
		}
		return b.locate(l.name, err)
	})
	if err == nil && sent < len(l.sums) {
		err = errFileChanged
	}
	return total, stored, inFile(l.name, err)
}

// eachBatch cuts the file in the same places every time.
func (l *load) eachBatch(ctx context.Context, what string, check func(data.JSON) error, use func(*batch) error) error {
	size, err := l.file.Seek(0, io.SeekEnd)
	if _, rewindErr := l.file.Seek(0, io.SeekStart); err != nil || rewindErr != nil {
		return errors.Join(err, rewindErr)
	}
	bar := byteProgress(what, size+1)
	defer bar.end()
	text := bufio.NewReaderSize(data.TextReader(io.TeeReader(l.file, bar)), 64<<10)
	format, err := l.detectFormat(text)
	if err != nil {
		return err
	}
	b := &batch{asCSV: format == data.CSV}
	for row, err := range data.Stream(format, text, l.columns) {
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

// detectFormat lets the content decide between the kinds of JSON, as both go by .json.
func (l *load) detectFormat(text *bufio.Reader) (data.Format, error) {
	start, _ := text.Peek(text.Size())
	start = bytes.TrimSpace(start)
	named := l.format
	if named == "" {
		named = strings.TrimPrefix(strings.ToLower(filepath.Ext(l.name)), ".")
	}
	firstLine, _, several := bytes.Cut(start, []byte("\n"))
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return 0, refusal.ErrMalformed.Because("this is a workbook or a compressed file; save it as CSV, or unpack it")
	case named == "csv", named == "tsv":
		return data.CSV, nil
	case bytes.HasPrefix(start, []byte("[")):
		return data.Array, nil
	case several && string(bytes.TrimSpace(firstLine)) == "{":
		return 0, refusal.ErrInvalid.Because("this is an object over several lines; write an array of records, or one record a line")
	case bytes.HasPrefix(start, []byte("{")), strings.Contains(named, "json"):
		return data.NDJSON, nil
	}
	return data.CSV, nil
}
