// Package postgres holds a node's connections to PostgreSQL: the pools, the watchdog that guards them, and
// the difference between an outage and a defect. It knows nothing of the log.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ApplicationName marks Onset's connections in pg_stat_activity.
const ApplicationName = "onset"

var errBadURL = errors.New("the database URL is not valid; write it like postgres://user:password@host/database")

// These settings are statements and not start-up parameters, because PgBouncer refuses most start-up parameters.
const (
	// sessionSettings apply to all of Onset's connections. The idle timeout ends the snapshot of a frozen node. Such a
	// snapshot blocks nobody, but would keep every table from being vacuumed.
	sessionSettings = `
SET idle_in_transaction_session_timeout = '2min';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`

	// poolSettings force every statement to use its index. Queue tables swing between empty and huge, and a plan that
	// was made while a table was empty would scan the whole table.
	poolSettings = sessionSettings + `
SET plan_cache_mode = force_generic_plan;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET jit = off;
` + planForCitus + `;`

	asyncPoolSettings = poolSettings + `SET synchronous_commit = off;`
)

// ParseURL returns the configuration of a connection outside the pools.
func ParseURL(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // the parser's error can quote the password
		return nil, errBadURL
	}
	identify(config)
	config.AfterConnect = applying(sessionSettings)
	return config, nil
}

// identify sets the start-up parameters, both of which PgBouncer accepts.
func identify(config *pgx.ConnConfig) {
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 3*time.Second)
	config.RuntimeParams["application_name"], config.RuntimeParams["timezone"] = ApplicationName, "UTC"
}

func applying(settings string) pgconn.AfterConnectFunc {
	return func(ctx context.Context, conn *pgconn.PgConn) error { return conn.Exec(ctx, settings).Close() }
}

// Database is a node's connections to PostgreSQL, with the watchdog that guards them.
type Database struct {
	Pool *pgxpool.Pool
	// PoolSize is the most connections that each pool opens.
	PoolSize int32

	url          string
	log          *slog.Logger
	conns        connTracker
	disk         diskMonitor
	stopWatchdog func()
}

// Open checks that the URL leads to a server that Onset can use, makes the pool and starts the watchdog.
func Open(ctx context.Context, url string, log *slog.Logger) (*Database, error) {
	config, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	d := &Database{url: url, log: log, disk: diskMonitor{log: log}}
	if d.PoolSize, err = choosePoolSize(ctx, url); err != nil {
		return nil, err
	}
	if d.Pool, err = d.openPool(ctx, poolSettings); err != nil {
		return nil, err
	}
	d.startWatchdog(config)
	return d, nil
}

// Close disconnects, and stops the watchdog.
func (d *Database) Close() {
	d.Pool.Close()
	d.stopWatchdog()
}

// OpenAsyncPool makes a second pool, whose commits do not wait for the disk. The caller must close it.
func (d *Database) OpenAsyncPool(ctx context.Context) (*pgxpool.Pool, error) {
	return d.openPool(ctx, asyncPoolSettings)
}

func (d *Database) openPool(ctx context.Context, settings string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(d.url)
	if err != nil {
		return nil, errBadURL
	}
	config.MaxConns, config.MaxConnIdleTime = d.PoolSize, 5*time.Minute
	identify(config.ConnConfig)
	config.ConnConfig.AfterConnect = applying(settings)
	d.watch(&config.ConnConfig.Config)
	return pgxpool.NewWithConfig(ctx, config)
}

// Connect opens a connection outside the pool, with the server's usual planner settings. The caller must close it.
func (d *Database) Connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := ParseURL(d.url)
	if err != nil {
		return nil, err
	}
	d.watch(&config.Config)
	return pgx.ConnectConfig(ctx, config)
}

// watch puts every connection that is opened with config under the watchdog and the disk monitor.
func (d *Database) watch(config *pgconn.Config) {
	d.conns.track(config)
	d.disk.observe(config)
}

const isReadOnly = `SELECT current_setting('transaction_read_only')::boolean`

// Writable returns an error if the database cannot be reached, has a full disk, or is read-only, as a standby is.
func (d *Database) Writable(ctx context.Context) error {
	if d.disk.full.Load() {
		return Unavailable(errDiskWasFull)
	}
	var readOnly bool
	if err := d.Pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		if err := conn.QueryRow(ctx, isReadOnly).Scan(&readOnly); err != nil {
			return err
		}
		return checkRoom(ctx, conn.Conn().PgConn())
	}); err != nil {
		return Unavailable(err)
	} else if readOnly {
		return ErrUnavailable.Because("the database is read-only; connect Onset to the primary")
	}
	return nil
}

// Querier is a pool or a connection.
type Querier interface {
	Query(context.Context, string, ...any) (pgx.Rows, error)
}
