package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/plan"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

type backtestCommand struct {
	Trigger string   `arg:"" help:"The trigger."`
	File    []string `short:"f" sep:"none" placeholder:"FILE|DIR" help:"Try the trigger as these files define it, and not as it is saved."`
	configfile.Values
	periodFlags
	plan.Gate
}

func (backtestCommand) Help() string {
	return "It lists everything gained and lost, and then ten of each other result. For an API trigger or a form, it takes the stored calls.\n\n" +
		examples("onset backtest invoice --from 30d", "onset backtest invoice -f onset.yaml --fail-on gained,lost")
}

func (c *backtestCommand) Run(ctx context.Context, o *options) error {
	candidate, err := c.candidate()
	if err != nil {
		return err
	}
	api, err := o.connect()
	if err != nil {
		return err
	}
	asked := client.Backtest{Period: c.period(), Candidate: candidate, IncludeSilent: c.IncludeSilent}
	table := &listing[client.BacktestSample]{header: plan.SampleHeader, cells: plan.SampleCells}
	for {
		r, err := api.Backtest(ctx, c.Trigger, asked)
		if err != nil {
			return err
		}
		if o.JSON {
			err = terminal.PrintJSON(r.JSON())
		} else {
			err = printBacktest(o, table, r, asked.Cursor == "")
		}
		if asked.Cursor = r.Next; err != nil || r.Next == "" {
			return cmp.Or(err, c.Check(c.Trigger, r))
		}
	}
}

// printBacktest prints one of a backtest's reports. All have the same counts and the same samples of what did not change, so
// only the first prints the counts, and only the last prints those samples.
func printBacktest(o *options, table *listing[client.BacktestSample], r client.BacktestReport, isFirst bool) error {
	if isFirst {
		terminal.Say("%s: %s, %d discarded, %d requeued, %d errored, %d not selected%s.", plan.Examined(r), terminal.Counted(r.Runs, "run", "runs"),
			r.Discarded, r.Requeued, r.Errored, r.NotSelected, terminal.If(r.Skipped > 0, fmt.Sprint(", ", r.Skipped, " skipped"))+
				terminal.If(r.Counted > 0, fmt.Sprint(", ", r.Counted, " counted")))
		if r.CalledOff > 0 {
			terminal.Say("Changes would have called off or moved %s.", terminal.Counted(r.CalledOff, "timer", "timers"))
		}
		terminal.Say("Against what happened: %d gained, %d lost.", r.Gained, r.Lost)
		if r.Silent > 0 {
			terminal.Say("Left out %d written without triggers; --include-silent takes them.", r.Silent)
		}
		if r.Erased > 0 {
			terminal.Say("Left out %d whose data is gone.", r.Erased)
		}
	}
	return table.print(o, slices.DeleteFunc(r.Samples, func(s client.BacktestSample) bool { return s.Change == "" && r.Next != "" }))
}

func (c *backtestCommand) candidate() (data.JSON, error) {
	if c.File == nil && len(c.Var)+len(c.VarFile) > 0 {
		return nil, exit.Usagef("--var and --var-file set the variables of files, so they need -f")
	} else if c.File == nil {
		return nil, nil
	}
	files, err := configfile.Read(c.File, c.Values)
	if err != nil {
		return nil, err
	} else if files.Triggers[c.Trigger] == nil {
		return nil, exit.Refusedf("the files define no trigger %q", c.Trigger)
	}
	return files.Triggers[c.Trigger], nil
}
