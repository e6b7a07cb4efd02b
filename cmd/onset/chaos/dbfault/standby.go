// Package dbfault gives a private PostgreSQL what the faults of its machine need: a standby, a disk that can fill up,
// and a clock that can jump. It touches only the directories and the servers that it is given or has made.
package dbfault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/eventstore/privatepg"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// ErrUnsupported means that this machine lacks the means for a fault.
var ErrUnsupported = errors.New("this machine cannot cause the fault")

const (
	isStreaming   = `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming')`
	isSynchronous = `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`
	hasFlushed    = `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE flush_lsn >= '%s')`
)

// StartStandby copies the primary, whose data directory is from, into the data directory to, and starts the copy. It
// returns once the standby has every commit that the primary has acknowledged, and each further commit waits for it.
func StartStandby(ctx context.Context, primary *privatepg.Server, from, to string, o privatepg.Options) (*privatepg.Server, error) {
	if err := copyCluster(ctx, primary, from, to); err != nil {
		return nil, err
	}
	standby, err := privatepg.Start(ctx, to, o)
	if err != nil {
		return nil, err
	} else if err := synchronize(ctx, primary); err != nil {
		return nil, errors.Join(fmt.Errorf("make the standby synchronous: %w", err), standby.Stop())
	}
	return standby, nil
}

func copyCluster(ctx context.Context, primary *privatepg.Server, from, to string) error {
	program, err := privatepg.Tool(ctx, from, "pg_basebackup")
	if err != nil {
		return err
	}
	original, err := os.Stat(filepath.Join(from, "postgres"))
	if err != nil {
		return err
	}
	cluster, owner := filepath.Join(to, "postgres"), original.Sys().(*syscall.Stat_t)
	backup := exec.CommandContext(ctx, program, "--dbname", primary.URL(), "--pgdata", cluster, "--checkpoint=fast",
		"--write-recovery-conf", "--create-slot", "--slot=standby", "--no-manifest", "--no-sync")
	if output, err := backup.CombinedOutput(); err != nil {
		return fmt.Errorf("pg_basebackup: %w: %s", err, output)
	}
	// The primary's socket is in its cluster, and a copy of the socket's lock would keep the standby from starting.
	if err := os.Remove(filepath.Join(cluster, ".s.PGSQL.5432.lock")); err != nil {
		return err
	}
	return filepath.WalkDir(cluster, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)))
	})
}

func synchronize(ctx context.Context, primary *privatepg.Server) error {
	conn, err := pgx.Connect(ctx, primary.URL())
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if err := await(ctx, conn, isStreaming); err != nil {
		return err
	}
	// The checkpointer is the process that tells the others to wait, and it reads the settings before a checkpoint.
	for _, statement := range []string{`ALTER SYSTEM SET synchronous_standby_names = '*'`, `SELECT pg_reload_conf()`, `CHECKPOINT`} {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	var written string
	if err := await(ctx, conn, isSynchronous); err != nil {
		return err
	} else if err := conn.QueryRow(ctx, `SELECT pg_current_wal_flush_lsn()::text`).Scan(&written); err != nil {
		return err
	}
	return await(ctx, conn, fmt.Sprintf(hasFlushed, written))
}

// Promote makes a standby the primary, and returns once it takes writes.
func Promote(ctx context.Context, standby *privatepg.Server) error {
	conn, err := pgx.Connect(ctx, standby.URL())
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err := conn.Exec(ctx, `SELECT pg_promote(wait => false)`); err != nil {
		return err
	}
	return await(ctx, conn, `SELECT NOT pg_is_in_recovery()`)
}

// await repeats a query until it returns true.
func await(ctx context.Context, conn *pgx.Conn, query string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for done := false; ; wakeup.Sleep(ctx, 20*time.Millisecond) {
		if err := conn.QueryRow(ctx, query).Scan(&done); err != nil {
			return fmt.Errorf("wait for %s: %w", query, err)
		} else if done {
			return nil
		}
	}
}
