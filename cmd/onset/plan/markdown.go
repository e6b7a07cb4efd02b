package plan

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

// WriteMarkdown writes the plan for a pull request. All of users' text is written as code, so that it can hold no link, mention
// or HTML.
func (p *Plan) WriteMarkdown(w io.Writer) error {
	var out page
	out.add("## Onset %s", p.tense("plan", "changes"))
	out.paragraph(p.summary())
	p.writeOverview(&out)
	var warnings []string
	for _, warning := range p.Warnings {
		warnings = append(warnings, fmt.Sprintf("**Warning** at %s: %s", code(warning.Place.String()), code(terminal.Join(": ", warning.Field, warning.Detail))))
	}
	out.list(append(warnings, p.reminders(code)...))
	for _, change := range p.applied.Changes {
		if err := p.writeChange(&out, change); err != nil {
			return err
		}
	}
	return out.writeTo(w)
}

func (p *Plan) writeOverview(out *page) {
	rows := [][]string{{"Definition", "Change"}}
	if p.backtests != nil {
		rows[0] = append(rows[0], "Gained", "Lost", "Errored")
	}
	for _, change := range p.applied.Changes {
		row := []string{kindOf(change) + " " + code(change.Name), verbOf(change), "", "", ""}
		if b, found := p.backtestOf(change); found && b.Untested == "" {
			row[2], row[3], row[4] = fmt.Sprint(b.Report.Gained), fmt.Sprint(b.Report.Lost), fmt.Sprint(b.Report.Errored)
		}
		rows = append(rows, row[:len(rows[0])])
	}
	out.table(rows)
}

func (p *Plan) writeChange(out *page, change client.Change) error {
	diff, err := difference(change)
	ends := p.ends(change.Ends)
	if err != nil || len(diff)+len(ends) == 0 {
		return err
	}
	out.paragraph(fmt.Sprintf("### The %s %s %s %s", kindOf(change), code(change.Name), p.tense("would be", "was"), verbOf(change)))
	for i, text := range ends {
		ends[i] = "This " + text + "."
	}
	if out.list(ends); len(diff) > 0 {
		fence := fenceFor(strings.Join(diff, "\n"), "```")
		out.paragraph(fence + "diff")
		for _, line := range append(diff, fence) {
			out.add("%s", line)
		}
	}
	if b, found := p.backtestOf(change); found {
		out.paragraph(b.summary())
		rows := [][]string{{"Result", "Subject", "At (UTC)", "Was", "Would be", "Why"}}
		for _, s := range b.Report.Samples {
			rows = append(rows, []string{cmp.Or(s.Change, s.Status), code(subjectOf(s)), s.At.UTC().Format("2006-01-02 15:04"), s.Actual, s.Status, code(terminal.Shorten(s.Reason, 100))})
		}
		out.table(rows)
	}
	return nil
}

func (p *page) paragraph(text string) {
	p.add("")
	p.add("%s", text)
}

func (p *page) list(items []string) {
	for i, item := range items {
		if i == 0 {
			p.add("")
		}
		p.add("- %s", item)
	}
}

// table writes a header and its rows, unless there are no rows.
func (p *page) table(rows [][]string) {
	for i := 0; len(rows) > 1 && i < len(rows); i++ {
		line := "|"
		for _, cell := range rows[i] {
			line += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
		}
		if i > 0 {
			p.add("%s", line)
		} else {
			p.paragraph(line)
			p.add("|%s", strings.Repeat("---|", len(rows[0])))
		}
	}
}

// code writes text as a code span.
func code(text string) string {
	if text == "" {
		return ""
	}
	fence, padding := fenceFor(text, "`"), terminal.If(strings.Contains(text, "`"), " ")
	return fence + padding + text + padding + fence
}

// fenceFor returns a run of backticks that the text does not hold.
func fenceFor(text, shortest string) string {
	for strings.Contains(text, shortest) {
		shortest += shortest
	}
	return shortest
}
