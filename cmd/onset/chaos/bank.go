package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/cmd/onset/chaos/wire"
	"github.com/onset-engine/onset/eventstore/privatepg"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

//go:embed pgbench
var pgbenchFiles embed.FS

var bankTables = []string{"branch", "teller", "account", "history"}

// bank is an application's database, which pgbench keeps busy. The nodes reach it through a proxy.
type bank struct {
	cluster // it has no nodes
	proxy   *wire.Proxy
}

func startBank(ctx context.Context, dir string) (_ *bank, err error) {
	b := &bank{cluster: cluster{dir: dir}}
	if b.postgres, err = privatepg.Start(ctx, filepath.Join(dir, "source"), privatepg.Options{Settings: []string{"wal_level=logical"}}); err != nil {
		return nil, err
	}
	schema, err := pgbenchFiles.ReadFile("pgbench/schema.sql")
	if err = errors.Join(err, os.CopyFS(dir, pgbenchFiles), b.exec(ctx, string(schema))); err == nil {
		b.proxy, err = wire.Listen(b.postgres.URL())
	}
	if err != nil {
		return nil, errors.Join(err, b.postgres.Stop())
	}
	return b, nil
}

func (b *bank) stop() {
	b.proxy.Close()
	_ = b.postgres.Stop() // A fault may have crashed it on purpose.
}

// work runs pgbench until the context ends, and starts it again whenever a fault has ended it.
func (b *bank) work(ctx context.Context, rate int) error {
	program, err := privatepg.Tool(ctx, "", "pgbench")
	if err != nil {
		return err
	}
	for url := b.postgres.URL(); ctx.Err() == nil; wakeup.Sleep(ctx, 100*time.Millisecond) {
		pgbench := exec.CommandContext(ctx, program, "--no-vacuum", "--client=4", fmt.Sprint("--rate=", rate), "--time=86400",
			"--file=transfer.sql@900", "--file=archive.sql@99", "--file=interest.sql@1", url)
		pgbench.Dir, pgbench.SysProcAttr = filepath.Join(b.dir, "pgbench"), dieWithParent()
		if err := pgbench.Start(); err != nil && ctx.Err() == nil {
			return err
		}
		_ = pgbench.Wait() // If it never gets anything done, the wait for progress fails.
	}
	return nil
}

func (b *bank) texts(ctx context.Context, query string, args ...any) (texts []string, err error) {
	err = b.connect(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, query, args...)
		texts, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return texts, err
}

// await waits until a query returns a row.
func (b *bank) await(ctx context.Context, what, query string, args ...any) error {
	return until(ctx, what, func() (bool, error) {
		wakeup.Sleep(ctx, 80*time.Millisecond)
		rows, err := b.texts(ctx, query, args...)
		return len(rows) > 0, err
	})
}

// awaitReader waits until Onset has confirmed all that the bank has written so far.
func (b *bank) awaitReader(ctx context.Context) error {
	// The log must grow by enough for a reader whose tables are idle to confirm it too.
	end, err := b.texts(ctx, `SELECT pg_logical_emit_message(true, 'chaos', '')::text`)
	if err == nil {
		err = b.exec(ctx, `SELECT pg_logical_emit_message(true, 'chaos', repeat('x', 300000))`)
	}
	if err != nil {
		return err
	}
	return b.await(ctx, "the reader has caught up", `SELECT '' FROM pg_replication_slots WHERE confirmed_flush_lsn >= $1::text::pg_lsn`, end[0])
}

// awaitQuiet waits until the last of pgbench's transactions has ended.
func (b *bank) awaitQuiet(ctx context.Context) error {
	return b.await(ctx, "pgbench has gone", `SELECT '' WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'pgbench')`)
}
