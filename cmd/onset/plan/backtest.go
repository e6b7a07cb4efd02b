package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

// samplesOfEach is how many gained, lost and errored activities a plan lists for one trigger.
const samplesOfEach = 10

// backtest is what one changed trigger would have decided.
type backtest struct {
	Trigger  string                `json:"trigger"`
	From     time.Time             `json:"from"`
	Untested string                `json:"untested,omitzero"` // why there is no report
	Report   client.BacktestReport `json:"report,omitzero"`
}

// Backtest tries each changed trigger on what has happened since a time. The plan must be a dry run.
func (p *Plan) Backtest(ctx context.Context, api *client.Client, since time.Time) error {
	for _, change := range p.applied.Changes {
		if change.Kind != "trigger" {
			continue
		}
		b := backtest{Trigger: change.Name, From: since}
		if err := b.run(ctx, api, change, p.files.Triggers[change.Name]); hasNoPast(err) {
			b.Untested = "this kind of trigger has no past activities or calls"
		} else if err != nil {
			return fmt.Errorf("backtest the trigger %s: %w", change.Name, err)
		}
		p.backtests = append(p.backtests, b)
	}
	return nil
}

func hasNoPast(err error) bool { return client.HasCode(err, "wrong_trigger_kind") }

func isOn(definition data.JSON) bool {
	return definition != nil && data.Parse(definition).Get("enabled").Raw != "false"
}

// run asks for the report. The candidate is the definition as the files have it, because the dry run's has an apply_from that
// leaves a new trigger no past.
func (b *backtest) run(ctx context.Context, api *client.Client, change client.Change, candidate data.JSON) (err error) {
	period := client.Period{From: b.From}
	if isOn(change.After) {
		b.Report, err = api.Backtest(ctx, cmp.Or(change.RenamedFrom, b.Trigger), client.Backtest{Period: period, Candidate: candidate})
	}
	// A trigger that is deleted, switched off or given a kind without a past loses all that it fired.
	if isOn(change.Before) && (!isOn(change.After) || hasNoPast(err)) {
		b.Report, err = api.Backtest(ctx, cmp.Or(change.RenamedFrom, b.Trigger), client.Backtest{Period: period, Off: true})
	} else if !isOn(change.After) {
		b.Untested = "it is switched off"
	}
	listed := map[string]int{}
	b.Report.Next, b.Report.Samples = "", slices.DeleteFunc(b.Report.Samples, func(s client.BacktestSample) bool {
		group := cmp.Or(s.Change, terminal.If(s.Status == "errored", s.Status))
		listed[group]++
		return group == "" || listed[group] > samplesOfEach
	})
	return err
}

func (p *Plan) backtestOf(change client.Change) (backtest, bool) {
	i := slices.IndexFunc(p.backtests, func(b backtest) bool { return change.Kind == "trigger" && b.Trigger == change.Name })
	if i < 0 {
		return backtest{}, false
	}
	return p.backtests[i], true
}

func (b backtest) summary() string {
	r := b.Report
	if b.Untested != "" {
		return "Not backtested, because " + b.Untested + "."
	}
	return terminal.Join(" ",
		fmt.Sprintf("Since %s: %d gained, %d lost, %d errored, of %s.", b.From.UTC().Format("2006-01-02 15:04 UTC"), r.Gained, r.Lost, r.Errored, Examined(r)),
		terminal.If(r.Erased > 0, fmt.Sprintf("Left out %d whose data is gone.", r.Erased)),
		terminal.If(max(r.Gained, r.Lost, r.Errored) > samplesOfEach, fmt.Sprintf("At most %d of each are listed.", samplesOfEach)))
}

// Examined says how many activities, calls or timers a backtest has evaluated.
func Examined(r client.BacktestReport) string {
	switch r.Unit {
	case "call":
		return terminal.Counted(r.Activities, "call", "calls")
	case "timer":
		return terminal.Counted(r.Activities, "timer", "timers") + " due"
	}
	return terminal.Counted(r.Activities, "activity", "activities")
}

// SampleHeader names the columns of SampleCells.
var SampleHeader = []string{"SUBJECT", "AT", "WAS", "WOULD BE", "DETAIL"}

// SampleCells returns a row of a backtest's table.
func SampleCells(s client.BacktestSample) []string {
	return []string{subjectOf(s), terminal.FormatTime(s.At), cmp.Or(s.Actual, "-"), s.Status, terminal.Join("  ", s.Change, terminal.Shorten(s.Reason, 100))}
}

func subjectOf(s client.BacktestSample) string {
	if s.Record.ID == "" {
		return s.Activity
	}
	return terminal.Shorten(s.Record.String(), 60)
}

// Gate is the flag that fails a command on the result of a backtest.
type Gate struct {
	FailOn []string `enum:"gained,lost,errored" placeholder:"RESULT" help:"Exit with 7 if the backtest has any of these: gained, lost, errored."`
}

// Check returns an error if a report has a result that the flag names.
func (g Gate) Check(trigger string, r client.BacktestReport) error {
	found := func(result string, n int) string {
		return terminal.If(n > 0 && slices.Contains(g.FailOn, result), fmt.Sprint(n, " ", result))
	}
	if results := terminal.Join(", ", found("gained", r.Gained), found("lost", r.Lost), found("errored", r.Errored)); results != "" {
		return exit.WithCode(exit.Unverified, fmt.Errorf("the backtest of %s has %s", trigger, results))
	}
	return nil
}

// CheckAll is Check for each backtest of a plan.
func (g Gate) CheckAll(p *Plan) error {
	var failures []error
	for _, b := range p.backtests {
		failures = append(failures, g.Check(b.Trigger, b.Report))
	}
	return errors.Join(failures...)
}
