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

	"github.com/onset-engine/onset/cmd/onset/chaos/skew"
)

type faultsCommand struct {
	Faults   int           `default:"1000" help:"How many to strike."`
	Changes  int64         `default:"1000000" help:"How many records to write meanwhile, at least."`
	Seed     uint64        `default:"1" help:"Decides the faults, their order and the load. Timing still differs from run to run."`
	Without  []string      `placeholder:"FAULT" help:"Kinds of fault to leave out."`
	Only     []string      `placeholder:"FAULT" help:"Strike these kinds of fault alone."`
	Takeover time.Duration `default:"10s" help:"How soon the others must take over from a frozen or killed node."`

	among []fault // the kinds of fault of another form, or nil
}

func (c faultsCommand) allKinds() []fault {
	if c.among == nil {
		return faults
	}
	return c.among
}

func (c faultsCommand) kinds() []fault {
	return slices.DeleteFunc(slices.Clone(c.allKinds()), func(f fault) bool {
		return slices.Contains(c.Without, f.name) || c.Only != nil && !slices.Contains(c.Only, f.name)
	})
}

func (c faultsCommand) Validate() error {
	if c.Faults < 1 || c.Changes < 0 {
		return errors.New("--faults is at least 1, and --changes at least 0")
	}
	var names []string
	for _, f := range c.allKinds() {
		names = append(names, f.name)
	}
	if len(c.kinds()) == 0 || slices.ContainsFunc(slices.Concat(c.Without, c.Only), func(name string) bool { return !slices.Contains(names, name) }) {
		return fmt.Errorf("--without and --only must leave some of %v, and name no others", names)
	}
	return nil
}

func (c faultsCommand) Run(ctx context.Context, o *options) error { return c.runOn(ctx, o.Onset) }

func (c faultsCommand) runOn(ctx context.Context, binary string, prepare ...func(*cluster) error) (err error) {
	began := time.Now()
	cluster, err := startCluster(ctx, binary, 3, true, prepare...)
	if err != nil {
		return err
	}
	defer func() { cluster.close(err != nil && ctx.Err() == nil) }()
	s, err := c.runFaults(ctx, cluster)
	if err != nil {
		return err
	}
	return s.report(ctx, began)
}

// runFaults injects the faults under a new load, and waits until the load's work is finished.
func (c faultsCommand) runFaults(ctx context.Context, cluster *cluster) (*injector, error) {
	l, err := newLoad(ctx, cluster, 3, c.Seed)
	if err != nil {
		return nil, err
	}
	defer l.close()
	return c.strike(ctx, cluster, l)
}

func (c faultsCommand) strike(ctx context.Context, cluster *cluster, l *load) (_ *injector, err error) {
	for i := 0; i < len(skews) && slices.ContainsFunc(c.kinds(), func(f fault) bool { return f.name == skewFault }); i++ {
		if err := skew.Write(cluster.binary, cluster.skewedBinary(skews[i]), skews[i]); err != nil {
			return nil, fmt.Errorf("%w; leave that fault out with --without=%s", err, skewFault)
		}
	}
	s := &injector{plan: c, cluster: cluster, load: l, struck: map[string]int{}, takeovers: map[string][]time.Duration{}}
	s.probe, err = newLeaseProbe(ctx, cluster)
	defer s.probe.close()
	if err != nil {
		return nil, err
	}
	return s, l.during(ctx, s.injectAll)
}

// report checks the promises, prints the result, and fails if a promise was broken.
func (s *injector) report(ctx context.Context, began time.Time) error {
	v, err := checkPromises(ctx, s.cluster, s.load.tenants)
	if err != nil {
		return err
	}
	v.Merge("during the faults", s.Findings)
	s.print(os.Stdout)
	fmt.Printf("\nSeed %d, %s: %d faults\n\n", s.plan.Seed, time.Since(began).Round(time.Second), s.plan.Faults)
	return v.conclude()
}

func (s *injector) print(to io.Writer) {
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "\nFAULT\tSTRUCK\tTAKEN OVER: MEDIAN\tLONGEST")
	for _, f := range s.plan.kinds() {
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
