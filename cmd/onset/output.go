package main

import (
	"io"
	"os"
	"strings"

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
