package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

const (
	watchdogRound = time.Second
	// The watchdog measures silence by counting short sleeps and not by the clock, so that a node which was itself
	// frozen does not blame the database.
	silenceBeat  = 500 * time.Millisecond
	silenceBeats = 8
)

// watchdog sends the database one query a second, on a connection of its own. The query frees the locks of frozen
// nodes. If the database does not answer, the watchdog closes all of this node's connections. While the disk is
// full, the watchdog also checks whether it has room again.
type watchdog struct {
	database *Database
	config   *pgx.ConnConfig
	conn     *pgx.Conn
	query    string
	stalls   []string
}

// endStalled finds Onset's own backends that block another backend while they wait for their client. It ends those
// that have made no progress since the last round. PostgreSQL has no timeout that covers a client frozen inside COPY.
const endStalled = `
SELECT sighting, CASE WHEN sighting = ANY ($2) THEN pg_terminate_backend(pid) ELSE false END
FROM (
    SELECT pid, concat_ws(' ', pid, state_change, (SELECT bytes_processed FROM pg_stat_progress_copy p WHERE p.pid = holder.pid)) AS sighting
    FROM pg_stat_activity holder
    WHERE application_name = $1 AND usename = session_user AND wait_event IN ('ClientRead', 'ClientWrite')
      AND state_change < now() - interval '3 seconds'
      AND (pid IN (
        SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock') %s)
    OFFSET 0
) stalled`

func (d *Database) startWatchdog(config *pgx.ConnConfig) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { panics.Restart(ctx, d.log, "the watchdog", (&watchdog{database: d, config: config}).run) })
	d.stopWatchdog = func() {
		cancel()
		running.Wait()
	}
}

func (w *watchdog) run(ctx context.Context) {
	defer w.disconnect()
	wakeup.Sleep(ctx, watchdogRound) // most CLI commands have ended by then
	for away := false; ctx.Err() == nil; wakeup.Sleep(ctx, watchdogRound) {
		err := w.round(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil && !away:
			w.database.log.Warn("the database is away; requests get 503 until it is back", "error", err)
		case err == nil && away:
			w.database.log.Info("the database is back")
		}
		away = err != nil
	}
}

func (w *watchdog) round(ctx context.Context) error {
	asking, answered := context.WithCancelCause(ctx)
	go countSilence(asking, answered)
	err := w.ask(asking)
	for pgconn.Timeout(err) && asking.Err() == nil { // connecting has its own, shorter timeout
		err = w.ask(asking)
	}
	if answered(nil); err != nil {
		w.disconnect()
	}
	if err != nil && errors.Is(context.Cause(asking), errSilent) {
		w.database.conns.closeAll()
		return errSilent
	}
	w.database.conns.silent.Store(false)
	return err
}

func countSilence(asking context.Context, giveUp context.CancelCauseFunc) {
	for range silenceBeats {
		wakeup.Sleep(asking, silenceBeat)
	}
	giveUp(errSilent)
}

func (w *watchdog) ask(ctx context.Context) error {
	if w.conn == nil {
		if err := w.connect(ctx); err != nil {
			return err
		}
	}
	var stall string
	var ended bool
	rows, _ := w.conn.Query(ctx, w.query, ApplicationName, w.stalls)
	w.stalls = nil
	_, err := pgx.ForEachRow(rows, []any{&stall, &ended}, func() error {
		if w.stalls = append(w.stalls, stall); ended {
			w.database.log.Warn("ended the connection of a stalled node that held a lock")
		}
		return nil
	})
	if err == nil {
		w.database.disk.recheck(ctx, w.conn.PgConn())
	}
	return err
}

func (w *watchdog) connect(ctx context.Context) (err error) {
	if w.conn, err = pgx.ConnectConfig(ctx, w.config); err != nil {
		return err
	}
	var citus bool
	if err = w.conn.QueryRow(ctx, hasCitus).Scan(&citus); err != nil {
		w.disconnect()
	} else if w.query = fmt.Sprintf(endStalled, ""); citus {
		w.query = fmt.Sprintf(endStalled, orBlocksOnAWorker)
	}
	return err
}

func (w *watchdog) disconnect() {
	if w.conn != nil {
		_ = w.conn.Close(context.Background())
		w.conn = nil
	}
}
