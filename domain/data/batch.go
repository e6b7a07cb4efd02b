package data

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/onset-engine/onset/domain/refusal"
)

// Row is one record of a batch, with the line on which it begins.
type Row struct {
	Line int
	Data JSON
}

// Rows yields a batch's records in order, and stops at the first error.
type Rows = iter.Seq2[Row, error]

// Format is how a batch is written.
type Format int

// The formats.
const (
	NDJSON Format = iota
	Array
	CSV
)

// Text drops a byte order mark, and decodes the encoding that it names.
func Text(raw []byte) []byte {
	if len(raw) == 0 || raw[0] < utf8.RuneSelf {
		return raw // no mark begins like this, so spare the copy
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw) // what cannot be decoded is replaced
	return text
}

// TextReader is Text for a stream.
func TextReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read reads a batch. Only CSV needs to know the columns.
func Read(format Format, raw []byte, columns Columns) Rows {
	switch text := Text(raw); format {
	case Array:
		return elements(text)
	case CSV:
		return csvRows(text, columns)
	default:
		return lines(text)
	}
}

// lines passes over the blank ones.
func lines(text []byte) Rows {
	return func(yield func(Row, error) bool) {
		number := 0
		for line := range bytes.Lines(text) {
			number++
			if line = bytes.TrimSpace(line); len(line) == 0 {
				continue
			}
			record, err := CleanObject(line)
			if !yield(Row{number, record}, refusal.OnLine(number, err)) || err != nil {
				return
			}
		}
	}
}

func elements(text []byte) Rows {
	return func(yield func(Row, error) bool) {
		if err := readElements(text, yield); err != nil {
			yield(Row{}, err)
		}
	}
}

func readElements(text []byte, yield func(Row, error) bool) error {
	array := jsontext.NewDecoder(bytes.NewBuffer(text))
	if array.PeekKind() != '[' {
		return refusal.OnLine(1, refusal.ErrInvalid.Because("expected a JSON array of records; send one record a line as application/x-ndjson, or PUT a single record"))
	}
	_, _ = array.ReadToken()
	line, counted := 1, 0
	for array.PeekKind() != ']' {
		raw, err := array.ReadValue()
		if err != nil {
			return explain(text, err)
		}
		start := int(array.InputOffset()) - len(raw)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		record, err := CleanObject(raw)
		if err != nil {
			return refusal.OnLine(line, err)
		}
		if !yield(Row{line, record}, nil) {
			return nil
		}
	}
	_, _ = array.ReadToken()
	if _, err := array.ReadToken(); !errors.Is(err, io.EOF) {
		return refusal.OnLine(lineAt(text, int(array.InputOffset())), refusal.ErrMalformed.Because("not valid JSON: there is more after the array"))
	}
	return nil
}
