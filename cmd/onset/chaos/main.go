// Command chaos puts real Onset processes through faults and overload, and checks
// the promises of docs/guarantees.md. It starts its own PostgreSQL, and talks to
// and signals only what it started.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// options are the flags that every command takes.
type options struct {
	Onset string `default:"bin/onset" type:"existingfile" help:"The binary to test."`
}

type commands struct {
	options
	Faults     faultsCommand     `cmd:"" default:"withargs" help:"Strike three nodes under load, and check that nothing is lost or doubled."`
	Source     sourceCommand     `cmd:"" help:"Strike two nodes and the database that they follow under pgbench, and compare."`
	Disk       diskCommand       `cmd:"" help:"Add a full disk to the faults. It needs the right to mount a tmpfs."`
	Clock      clockCommand      `cmd:"" help:"Add jumps of the database's clock to the faults. It needs Linux and a C compiler."`
	Upgrade    upgradeCommand    `cmd:"" help:"Upgrade an older Onset that has work pending, and then strike the nodes."`
	Neighbours neighboursCommand `cmd:"" help:"Measure a quiet workspace's latency beside a troublesome one."`
	Soak       soakCommand       `cmd:"" help:"Check that memory, tables and latency stay flat under a steady load."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var root commands
	err := kong.Parse(&root, kong.Name("chaos"), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(&root.options)).Run()
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}
