package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
)

// listing prints items as a table, or as one JSON value a line.
type listing[T any] struct {
	header []string
	cells  func(T) []string
	json   func(T) data.JSON // if nil, the item itself is encoded
}

// print prints items. Only the first call that has items prints the header.
func (l *listing[T]) print(o *options, items []T) error {
	if o.JSON {
		return l.printAsJSON(items)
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

func (l *listing[T]) printAsJSON(items []T) (err error) {
	for i := 0; err == nil && i < len(items); i++ {
		if l.json != nil {
			err = terminal.PrintJSON(l.json(items[i]))
		} else {
			err = terminal.PrintJSON(items[i])
		}
	}
	return err
}

func writeRow(table io.Writer, cells []string) {
	for i, cell := range cells {
		if fmt.Fprint(table, terminal.Printable(cell)); i < len(cells)-1 {
			fmt.Fprint(table, "\t")
		} else {
			fmt.Fprintln(table)
		}
	}
}

// shorten cuts text to fit a table's cell. The output of --json is never cut.
func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// firstLine returns the headline of an error that may go on with a log.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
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
