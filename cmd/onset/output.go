package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/onset-engine/onset/domain/data"
)

// printable escapes, as JSON would, whatever could steer a terminal or reorder
// its text. Everything that may hold users' text is printed through it.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			safe.WriteString(`\n`)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// say prints one line of a command's result.
func say(format string, args ...any) { fmt.Println(printable(fmt.Sprintf(format, args...))) }

// note prints one line beside the result, where a pipe does not get it.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
}

func printJSON[T any](v T) error {
	_, err := fmt.Println(printable(string(data.Encode(v))))
	return err
}

// printDocument gives a pipe the exact bytes, and a terminal each line made printable.
func printDocument(write func(io.Writer) error) error {
	if !isTerminal(os.Stdout) {
		return write(os.Stdout)
	}
	terminal := &lineWriter{emit: func(line string) { say("%s", line) }}
	defer terminal.flush()
	return write(terminal)
}

// lineWriter passes on whole lines, and cuts those that never end.
type lineWriter struct {
	emit    func(string)
	partial string
}

func (w *lineWriter) Write(p []byte) (int, error) {
	lines := strings.Split(w.partial+string(p), "\n")
	for _, line := range lines[:len(lines)-1] {
		w.emit(strings.TrimSuffix(line, "\r"))
	}
	if w.partial = lines[len(lines)-1]; len(w.partial) > data.MaxSize {
		w.flush()
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if w.partial != "" {
		w.emit(w.partial)
	}
	w.partial = ""
}

// listing prints items as a table, or as one JSON value a line.
type listing[T any] struct {
	header []string
	cells  func(T) []string
	json   func(T) data.JSON // default: the item, encoded
}

// print can be called again with more items, which then follow without a header.
func (l *listing[T]) print(o *options, items []T) error {
	if o.JSON {
		return l.printJSON(items)
	} else if len(items) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	writeRow(table, l.header)
	for _, item := range items {
		writeRow(table, l.cells(item))
	}
	l.header = nil
	return table.Flush()
}

func (l *listing[T]) printJSON(items []T) (err error) {
	for i := 0; err == nil && i < len(items); i++ {
		if l.json != nil {
			err = printJSON(l.json(items[i]))
		} else {
			err = printJSON(items[i])
		}
	}
	return err
}

func writeRow(table io.Writer, cells []string) {
	for i, cell := range cells {
		if fmt.Fprint(table, printable(cell)); i < len(cells)-1 {
			fmt.Fprint(table, "\t")
		} else {
			fmt.Fprintln(table)
		}
	}
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }

// shorten cuts text for a table's cell. --json has all of it.
func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) (text string) {
	for _, part := range parts {
		if part != "" && text != "" {
			text += separator
		}
		text += part
	}
	return text
}

func counted[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func onlyIf(set bool, text string) string {
	if set {
		return text
	}
	return ""
}
