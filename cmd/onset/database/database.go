// Package database reaches the PostgreSQL that holds a log without going through a server, and backs it up and restores it.
package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/eventstore"
)

// Database is the PostgreSQL database that holds the log. Dir is set only for a private PostgreSQL.
type Database struct {
	URL string
	Dir datadir.Dir
}

// OpenStore opens the log for a command, which reports on its standard error.
func (db Database) OpenStore(ctx context.Context) (*eventstore.Store, error) {
	return engine.OpenStore(ctx, db.URL, eventstore.DatabaseClock{}, slog.New(slog.NewTextHandler(os.Stderr, nil)))
}

func (db Database) config() (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(db.URL)
	if err != nil { // The error is dropped, because it can quote the password.
		return nil, exit.Usagef("the database URL is not valid; write it like postgres://user:password@host/database")
	}
	return config, nil
}

func (db Database) connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := db.config()
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, exit.WithCode(exit.Unavailable, fmt.Errorf("connect to PostgreSQL: %w", err))
	}
	return conn, nil
}

// RequireLog refuses a database that holds no log.
func (db Database) RequireLog(ctx context.Context) error {
	conn, err := db.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if holds, err := holdsLog(ctx, conn); err != nil || holds {
		return err
	}
	return exit.WithCode(exit.NotFound, errors.New("this database holds no Onset log; name the one that onset serve uses"))
}

const (
	hasTable = `SELECT to_regclass($1) IS NOT NULL`
	hasRows  = `SELECT EXISTS (SELECT 1 FROM %s)` // Citus refuses the subquery without a column.
)

// holdsLog also finds a log of format 1, which opening the database converts.
func holdsLog(ctx context.Context, conn *pgx.Conn) (holds bool, err error) {
	for _, table := range []string{"onset.blocks", "onset.events"} {
		if err = conn.QueryRow(ctx, hasTable, table).Scan(&holds); err == nil && holds {
			err = conn.QueryRow(ctx, fmt.Sprintf(hasRows, table)).Scan(&holds)
		}
		if err != nil || holds {
			break
		}
	}
	return holds, err
}

// SecretKeyLocation says in words where the secret key of the log is kept.
func (db Database) SecretKeyLocation() string {
	if db.Dir == "" {
		return "ONSET_SECRET_KEY, or " + datadir.SecretKeyFile + " in the server's data directory"
	}
	return db.Dir.Path(datadir.SecretKeyFile) + ", or ONSET_SECRET_KEY"
}
