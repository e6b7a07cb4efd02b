package main

import (
	"context"
	"slices"
)

// formFlags are the flags of a form that adds one thing to the load and the faults of the main form.
type formFlags struct {
	Faults  int      `default:"100" help:"How many to strike."`
	Changes int64    `default:"100000" help:"How many records to write meanwhile, at least."`
	Seed    uint64   `default:"1" help:"Decides the faults, their order and the load."`
	Without []string `placeholder:"FAULT" help:"Kinds of fault to leave out."`
	Only    []string `placeholder:"FAULT" help:"Strike these kinds of fault alone."`
}

// plan returns the main form with further kinds of fault. It leaves out the faults that time a takeover.
func (f formFlags) plan(further ...fault) faultsCommand {
	usual := slices.DeleteFunc(slices.Clone(faults), fault.timesATakeover)
	return faultsCommand{Faults: f.Faults, Changes: f.Changes, Seed: f.Seed, Without: f.Without, Only: f.Only, among: append(usual, further...)}
}

type diskCommand struct{ formFlags }

func (c diskCommand) Validate() error { return c.plan(diskFaults...).Validate() }

func (c diskCommand) Run(ctx context.Context, o *options) error {
	return c.plan(diskFaults...).runOn(ctx, o.Onset, (*cluster).mountDisk)
}

type clockCommand struct{ formFlags }

func (c clockCommand) Validate() error { return c.plan(clockFaults...).Validate() }

func (c clockCommand) Run(ctx context.Context, o *options) error {
	return c.plan(clockFaults...).runOn(ctx, o.Onset, (*cluster).fakeClock)
}
