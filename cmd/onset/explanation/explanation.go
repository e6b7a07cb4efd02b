// Package explanation puts a trigger's decision into words.
package explanation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

// Text returns a headline, and a line for each check. The subject names the activity in words.
func Text(subject, trigger string, e client.Explanation) string {
	decision := "did not fire (" + e.Reason + ")"
	if e.Fired {
		decision = "fired"
	} else if e.Reason == "scheduled" {
		decision = "has not fired yet (scheduled)"
	}
	if len(e.Runs) > 0 {
		subject = "the call of run " + e.Runs[0]
	}
	headline := fmt.Sprintf("The trigger %s %s on %s.%s", trigger, decision, subject, terminal.If(e.Replay != "", " It was last repeated as run "+e.Replay+"."))
	var rows [][]string
	for _, check := range e.Checks {
		rows = append(rows, checkCells(check))
	}
	return terminal.Printable(headline) + "\n" + terminal.Table(rows)
}

func checkCells(c client.Check) []string {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		values = append(values, name+" = "+terminal.Shorten(c.Values[name].String(), 60))
	}
	for _, condition := range c.Conditions {
		values = append(values, terminal.Shorten(condition.String(), 160))
	}
	for _, lookup := range c.Lookups {
		values = append(values, lookup.Of+" = "+terminal.Shorten(lookup.Found.String(), 100))
	}
	mark := "  stop"
	if c.Passed {
		mark = "  pass"
	} else if c.Reason == "scheduled" || c.Reason == "counted" {
		mark = "  wait"
	}
	return []string{mark, c.Name, terminal.Join("; ", c.Detail, terminal.If(!strings.Contains(c.Detail, c.Expression), c.Expression), strings.Join(values, ", "))}
}
