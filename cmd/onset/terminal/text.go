package terminal

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table lays out rows in columns, with each cell made Printable. It leaves out a row without cells.
func Table(rows [][]string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			if fmt.Fprint(table, Printable(cell)); i < len(cells)-1 {
				fmt.Fprint(table, "\t")
			} else {
				fmt.Fprintln(table)
			}
		}
	}
	_ = table.Flush()
	return text.String()
}

// Shorten cuts text to fit a table's cell. The output of --json is never cut.
func Shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// Counted writes a number with its noun.
func Counted[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// If returns the text if the condition holds, and otherwise "".
func If(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// Examples formats the examples in a command's help.
func Examples(lines ...string) string {
	text := "Examples:\n"
	for _, line := range lines {
		text += "\n\t" + line
	}
	return text
}
