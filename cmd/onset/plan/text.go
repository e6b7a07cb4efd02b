package plan

import (
	"fmt"
	"io"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/terminal"
)

// page collects lines that may hold users' text.
type page struct{ strings.Builder }

func (p *page) add(format string, args ...any) {
	p.WriteString(terminal.Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// WriteText writes the plan for a terminal, without its warnings.
func (p *Plan) WriteText(w io.Writer) error {
	var out page
	for _, change := range p.applied.Changes {
		diff, err := difference(change)
		if err != nil {
			return err
		}
		out.add("%s %s: %s%s", kindOf(change), change.Name, p.tense("would be ", ""), verbOf(change))
		for _, line := range append(p.ends(change.Ends), diff...) {
			out.add("  %s", line)
		}
		if b, found := p.backtestOf(change); found {
			b.writeText(&out)
		}
		if len(diff) > 0 {
			out.add("")
		}
	}
	for _, reminder := range p.reminders(func(code string) string { return `"` + code + `"` }) {
		out.add("%s", reminder)
	}
	out.add("%s", p.summary())
	return out.writeTo(w)
}

func (b backtest) writeText(out *page) {
	if out.add("  %s", b.summary()); len(b.Report.Samples) == 0 {
		return
	}
	rows := [][]string{SampleHeader}
	for _, sample := range b.Report.Samples {
		rows = append(rows, SampleCells(sample))
	}
	for line := range strings.Lines(terminal.Table(rows)) {
		out.WriteString("    " + line)
	}
}
