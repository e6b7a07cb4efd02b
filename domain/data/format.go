package data

import (
	"bufio"
	"bytes"
	"strings"

	"github.com/onset-engine/onset/domain/refusal"
)

// DetectFormat chooses a file's format from the start of its text and from its extension, or the name of a format. The
// text decides between NDJSON and a JSON array, because both use the extension .json.
func DetectFormat(extension string, text *bufio.Reader) (Format, error) {
	start, _ := text.Peek(text.Size())
	start = bytes.TrimSpace(start)
	named := strings.TrimPrefix(strings.ToLower(extension), ".")
	firstLine, _, several := bytes.Cut(start, []byte("\n"))
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return 0, refusal.ErrMalformed.Because("this is a workbook or a compressed file; save it as CSV, or unpack it")
	case named == "csv", named == "tsv":
		return CSV, nil
	case bytes.HasPrefix(start, []byte("[")):
		return Array, nil
	case several && string(bytes.TrimSpace(firstLine)) == "{":
		return 0, refusal.ErrInvalid.Because("this is an object over several lines; write an array of records, or one record a line")
	case bytes.HasPrefix(start, []byte("{")), strings.Contains(named, "json"):
		return NDJSON, nil
	}
	return CSV, nil
}
