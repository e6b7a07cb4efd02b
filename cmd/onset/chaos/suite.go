package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

type faultsCommand struct {
	Faults   int           `default:"1000" help:"How many to strike."`
	Changes  int64         `default:"1000000" help:"How many records to write meanwhile, at least."`
	Seed     uint64        `default:"1" help:"Decides the faults, their order and the load. Timing still differs from run to run."`
	Without  []string      `placeholder:"FAULT" help:"Kinds of fault to leave out."`
	Takeover time.Duration `default:"10s" help:"How soon the others must take over from a frozen or killed node."`
}

func (c faultsCommand) kinds() []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return slices.Contains(c.Without, f.name) })
}

func (c faultsCommand) Validate() error {
	if c.Faults < 1 || c.Changes < 0 {
		return errors.New("--faults is at least 1, and --changes at least 0")
	}
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	if len(c.kinds()) == 0 || slices.ContainsFunc(c.Without, func(name string) bool { return !slices.Contains(names, name) }) {
		return fmt.Errorf("--without takes some, and not all, of %v", names)
	}
	return nil
}

func (c faultsCommand) Run(ctx context.Context, o *options) (err error) {
	began := time.Now()
	cluster, err := startCluster(ctx, o.Onset, 3, true)
	if err != nil {
		return err
	}
	defer func() { cluster.close(err != nil && ctx.Err() == nil) }()
	s, err := c.runFaults(ctx, cluster)
	if err != nil {
		return err
	}
	v, err := checkPromises(ctx, cluster, s.load.tenants)
	if err != nil {
		return err
	}
	v.merge("during the faults", s.findings)
	s.print(os.Stdout)
	fmt.Printf("\nSeed %d, %s: %d faults, %d changes, %d runs, %d requeues, %d timers set, %d leases taken over, %d events\n\n",
		c.Seed, time.Since(began).Round(time.Second), c.Faults, v.changes, v.runs, v.requeues, v.timers, v.redeliveries, v.events)
	if v.print(os.Stdout); v.total() > 0 {
		return errors.New("a promise was broken")
	}
	return nil
}

// runFaults injects the faults under load, and waits until the load's work is finished.
func (c faultsCommand) runFaults(ctx context.Context, cluster *cluster) (_ *injector, err error) {
	for i := 0; i < len(skews) && !slices.Contains(c.Without, skewFault); i++ {
		if err := writeSkewed(cluster.binary, cluster.skewedBinary(skews[i]), skews[i]); err != nil {
			return nil, err
		}
	}
	s := &injector{plan: c, cluster: cluster, struck: map[string]int{}, takeovers: map[string][]time.Duration{}}
	if s.load, err = newLoad(ctx, cluster, 3, c.Seed); err != nil {
		return nil, err
	}
	defer s.load.close()
	s.probe, err = newLeaseProbe(ctx, cluster)
	defer s.probe.close()
	if err != nil {
		return nil, err
	}
	return s, s.load.during(ctx, s.injectAll)
}

func (s *injector) print(to io.Writer) {
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "\nFAULT\tSTRUCK\tTAKEN OVER: MEDIAN\tLONGEST")
	for _, f := range faults {
		fmt.Fprintf(w, "%s\t%d\t", f.name, s.struck[f.name])
		if took := s.takeovers[f.name]; took != nil {
			fmt.Fprintf(w, "%.1f s\t%.1f s", percentile(took, 50).Seconds(), percentile(took, 100).Seconds())
		} else {
			fmt.Fprint(w, "\t")
		}
		fmt.Fprintln(w)
	}
}

func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)*percent+99)/100-1]
}
