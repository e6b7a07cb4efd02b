package scenario

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/explanation"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/http/client"
)

// A failure shows at most this many of the latest runs and requests, and this many explanations.
const mostShown = 10

// diagnose describes what an expectation was about: each trigger's decision check by check, the runs, and their requests. It leaves
// out what it cannot read, because the failure itself is reported anyway.
func (e expectation) diagnose(ctx context.Context, s *session) string {
	var text strings.Builder
	for _, trigger := range e.triggersIn(s.subject) {
		if d, err := s.decisionOf(ctx, trigger, e.Record); err == nil && d.id != "" {
			if why, err := s.API.Explain(ctx, d.id, trigger); err == nil {
				text.WriteString(explanation.Text(d.subject, trigger, why))
			}
		}
	}
	runs, _ := e.candidates(ctx, s)
	var runRows, requestRows [][]string
	for _, r := range runs {
		runRows = append(runRows, runCells(r))
	}
	for _, d := range e.requestsOf(runs, s) {
		requestRows = append(requestRows, []string{"  " + d.Workflow + "/" + d.Step, terminal.Shorten(terminal.Join(" ", d.Method, d.URL, d.Topic, string(d.Body)), 300)})
	}
	return text.String() + lastRows("Runs", runRows) + terminal.If(e.isAboutRequests(), lastRows("Requests", requestRows))
}

// triggersIn lists the triggers whose decisions bear on an expectation.
func (e expectation) triggersIn(of subject) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(of.files.Triggers)), func(name string) bool {
		workflow := of.Configuration.Triggers[name].Workflow
		_, lacksStep := of.kindsOfStep(workflow, e.Step)
		return e.Step != "" && lacksStep != nil || cmp.Or(e.Trigger, name) != name || cmp.Or(e.Workflow, workflow) != workflow ||
			e.Trigger == "" && e.Record != "" && watchedBy(name, of.files.Triggers[name]) != e.Record.ref().RecordType
	})
	return names[:min(len(names), mostShown)]
}

func runCells(r client.Run) []string {
	why := terminal.Join(": ", r.Reason, r.Message)
	for _, step := range r.Steps {
		why = cmp.Or(why, step.Error)
	}
	return []string{"  " + r.CreatedAt.UTC().Format(time.RFC3339), r.Workflow, r.Status, terminal.Join("  ", terminal.Shorten(why, 300), "input "+terminal.Shorten(r.Input.String(), 200))}
}

func lastRows(title string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	} else if len(rows) > mostShown {
		title = fmt.Sprintf("%s, the last %d of %d", title, mostShown, len(rows))
	}
	return title + ":\n" + terminal.Table(rows[max(len(rows)-mostShown, 0):])
}
