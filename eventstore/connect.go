package eventstore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	applicationName = "onset"
	poolSize        = 32
)

var errBadURL = errors.New("the database URL is not valid; write it like postgres://user:password@host/database")

// poolSettings pin every statement to its index. Queue tables swing between
// empty and huge, and a plan made while one was empty would scan it.
var poolSettings = map[string]string{
	"plan_cache_mode":   "force_generic_plan",
	"enable_seqscan":    "off",
	"enable_bitmapscan": "off",
	"jit":               "off",
}

const insistOnDurability = `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

func connectionTo(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // which can quote the password
		return nil, errBadURL
	}
	identify(config)
	return config, nil
}

// identify sets what all of Onset's connections have. The snapshot of a node that
// stays frozen blocks nobody, but would keep every table from being vacuumed.
func identify(config *pgx.ConnConfig) {
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 3*time.Second)
	maps.Copy(config.RuntimeParams, map[string]string{
		"application_name": applicationName, "timezone": "UTC", "idle_in_transaction_session_timeout": "2min",
	})
}

func (s *Store) openPool(ctx context.Context, settings map[string]string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(s.URL)
	if err != nil {
		return nil, errBadURL
	}
	config.MaxConns, config.MaxConnIdleTime = poolSize, 5*time.Minute
	identify(config.ConnConfig)
	s.link.carry(&config.ConnConfig.Config)
	maps.Copy(config.ConnConfig.RuntimeParams, poolSettings)
	maps.Copy(config.ConnConfig.RuntimeParams, settings)
	setUp := planForCitus
	if settings["synchronous_commit"] == "" {
		setUp += ";" + insistOnDurability
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, setUp)
		return err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

// Connect opens a connection of the caller's own, with the server's usual planner.
func (s *Store) Connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := connectionTo(s.URL)
	if err != nil {
		return nil, err
	}
	s.link.carry(&config.Config)
	return pgx.ConnectConfig(ctx, config)
}
