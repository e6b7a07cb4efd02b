// Command bench measures a built onset binary beside River on one durable
// PostgreSQL. It reaches Onset only as a user would, and is a module of its
// own so that River never becomes a dependency of the product.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/onset-engine/onset/cmd/bench/machine"
	"github.com/onset-engine/onset/cmd/bench/riverpeer"
)

type commands struct {
	Run        options          `cmd:"" default:"withargs" help:"Run the benchmark (the default)."`
	ServeRiver riverpeer.Server `cmd:"" hidden:""`
}

type options struct {
	Onset       string            `placeholder:"PATH" type:"existingfile" help:"The built onset binary."`
	Rounds      int               `default:"5" help:"Rounds of each scenario."`
	Only        []string          `placeholder:"NAME" help:"Scenarios to run, of: ${scenarios}."`
	Scale       float64           `default:"1.0" help:"Multiplies the number of changes."`
	Records     string            `placeholder:"FILE" type:"existingfile" help:"NDJSON or a JSON array of objects, for the scenario storage (default: generated sales)."`
	Worker      map[string]string `placeholder:"NAME=COMMAND" help:"A worker of http/client/conformance, for the scenario clients."`
	DatabaseURL string            `placeholder:"URL" help:"A PostgreSQL superuser URL (default: Onset's private database)."`
	Contender   string            `default:"both" enum:"both,onset,river" help:"Who runs: both, onset or river."`
	Verbose     bool              `help:"Print each round, with CPU seconds."`
	River       riverpeer.Tuning  `embed:"" prefix:"river-"`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	cli := kong.Parse(&commands{}, kong.Name("bench"),
		kong.Vars{"scenarios": scenarioNames()}, kong.BindTo(ctx, (*context.Context)(nil)))
	err := cli.Run()
	stop()
	cli.FatalIfErrorf(err)
}

func (o *options) Validate() error {
	switch {
	case o.Rounds < 1 || o.Scale <= 0:
		return errors.New("--rounds and --scale must be above zero")
	case o.Onset == "" && (o.Contender != "river" || o.DatabaseURL == ""):
		return errors.New("give --onset PATH, or --contender river with --database-url")
	case slices.Contains(o.Only, clientsScenario) && len(o.Worker) == 0:
		return errors.New("the scenario clients needs --worker; run make bench-clients")
	}
	for _, name := range o.Only {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return fmt.Errorf("unknown scenario %q: choose from %s", name, scenarioNames())
		}
	}
	return nil
}

// Run runs the scenarios. It continues after a scenario fails, so that the others still report their figures.
func (o *options) Run(ctx context.Context) (err error) {
	pg, err := openCluster(ctx, o.Onset, o.DatabaseURL)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pg.close()) }()
	fmt.Printf("Hardware:   %s\nPostgreSQL: %s\nRiver:      %s\nRounds:     %d at scale %g\n\n",
		machine.Hardware(), pg.description, o.River, o.Rounds, o.Scale)

	b := bench{cluster: pg, contenders: o.contenders(), rounds: o.Rounds, scale: o.Scale, verbose: o.Verbose, records: o.Records, clientWorkers: o.Worker}
	var all report
	var notes string
	for _, s := range scenarios {
		if ctx.Err() == nil && (len(o.Only) == 0 || slices.Contains(o.Only, s.name)) {
			rows, failure := b.run(ctx, s)
			all, err = append(all, rows...), errors.Join(err, failure)
			if len(rows) > 0 && s.note != "" {
				notes += "\n" + s.note + "\n"
			}
		}
	}
	err = errors.Join(err, all.print(os.Stdout))
	fmt.Print(notes)
	return err
}

func (o *options) contenders() []contender {
	all := []contender{onsetContender(o.Onset), riverContender(o.River)}
	return slices.DeleteFunc(all, func(c contender) bool { return o.Contender != "both" && !strings.EqualFold(o.Contender, c.name) })
}
