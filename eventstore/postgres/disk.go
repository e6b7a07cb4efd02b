package postgres

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// diskFull is the error code with which the server reports that it could not extend or write a file.
const diskFull = "53100"

var errDiskWasFull = errors.New("the database's disk was full when the database last answered")

// IsDiskFull reports whether err means that the database has no room to write.
func IsDiskFull(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == diskFull || errors.Is(err, errDiskWasFull)
}

// probeDisk makes the server write a temporary file of 1 MiB beside the database's tables, because SQL has no function
// that tells the free space. Unlike a write to a table, it leaves no dead rows and adds nothing to the write-ahead log.
const probeDisk = `
SELECT set_config('work_mem', '64kB', true), set_config('temp_tablespaces', '', true);
SELECT count(*) FROM unnest(array_fill(repeat('x', 1024), ARRAY[1024]))`

// diskMonitor knows whether the database's disk is full. A write that fits in a table's free space still succeeds on a
// full disk, so only a probe can show that there is room again.
type diskMonitor struct {
	log    *slog.Logger
	full   atomic.Bool
	failed atomic.Bool // a statement has found the disk full since the last call of recheck
}

// observe makes the monitor see the errors of every connection that is opened with config.
func (m *diskMonitor) observe(config *pgconn.Config) {
	keepOpen, dial := config.OnPgError, config.DialFunc
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		if err.Code == diskFull {
			if m.failed.Store(true); !m.full.Swap(true) {
				m.log.Warn("the database's disk is full; writes get 503 until you free some space or enlarge the disk", "error", err)
			}
		}
		return keepOpen(conn, err)
	}
	// PostgreSQL stops if it has no room for its write-ahead log, and can then no longer give the reason.
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil && m.full.Load() {
			err = errors.Join(err, errDiskWasFull)
		}
		return conn, err
	}
}

// recheck notices that a full disk has room again.
func (m *diskMonitor) recheck(ctx context.Context, conn *pgconn.PgConn) {
	if m.full.Load() && !m.failed.Swap(false) && checkRoom(ctx, conn) == nil {
		m.full.Store(false)
		m.log.Info("the database's disk has room again")
	}
}

// checkRoom returns an error if the disk is full or the server is down. It ignores other errors, such as that of a low
// temp_file_limit, which say nothing about the disk.
func checkRoom(ctx context.Context, conn *pgconn.PgConn) error {
	if err := conn.Exec(ctx, probeDisk).Close(); IsDiskFull(err) || !RolledBack(err) {
		return err
	}
	return nil
}
