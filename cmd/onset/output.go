package main

import (
	"io"
	"iter"
	"os"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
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
	rows := [][]string{l.header}
	for _, item := range items {
		rows = append(rows, l.cells(item))
	}
	l.header = nil
	_, err := io.WriteString(os.Stdout, terminal.Table(rows))
	return err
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

// firstLine returns the headline of an error that may go on with a log.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// printFirst prints up to limit items of a list in its own order, or a note if it is empty. A limit of zero prints all.
func (l *listing[T]) printFirst(o *options, list iter.Seq2[T, error], limit int, empty string) error {
	items, err := client.Collect(list, limit+min(limit, 1))
	switch {
	case err != nil:
		return err
	case len(items) == 0 && !o.JSON:
		terminal.Note("%s", empty)
	case len(items) > limit && limit > 0:
		items = items[:limit]
		terminal.Note("There are more; --limit 0 shows all.")
	}
	return l.print(o, items)
}
