package eventstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/onset-engine/onset/migrations"
)

// Format is the version of what this binary stores. A migration that older
// binaries cannot write beside raises it on every head, which stops them.
const Format = 1

// ErrNewerFormat refuses a database that a newer Onset has written.
var ErrNewerFormat = errors.New("the database was written by a newer Onset; upgrade this one")

const (
	oldestServer   = 150000
	checkServer    = `SELECT current_setting('server_version_num')::int, current_setting('server_encoding')`
	lockMigrations = `SELECT pg_advisory_lock(hashtext('onset.migrations'))`
	createSchema   = `DO $$ BEGIN IF to_regnamespace('onset') IS NULL THEN CREATE SCHEMA onset; END IF; END $$`
	newestFormat   = `SELECT coalesce(max(format), 0) FROM onset.heads`
)

// restoreHeads puts back what a log's last event says, where its head is gone. The
// checkpoints go, as nothing now says how far the tables had settled.
const restoreHeads = `
WITH RECURSIVE logs AS (
    SELECT min(workspace) AS workspace FROM onset.events
    UNION ALL
    SELECT (SELECT min(workspace) FROM onset.events WHERE workspace > logs.workspace) FROM logs WHERE workspace IS NOT NULL
), restored AS (
    INSERT INTO onset.heads (workspace, format, position, at, epoch, settled, hash)
    SELECT logs.workspace, $1, last.position, last.at, 0, last.position, last.hash
    FROM logs, LATERAL (SELECT * FROM onset.events WHERE workspace = logs.workspace ORDER BY position DESC LIMIT 1) last
    WHERE NOT EXISTS (SELECT FROM onset.heads WHERE workspace = logs.workspace)
    RETURNING workspace
)
DELETE FROM onset.checkpoints WHERE workspace IN (SELECT workspace FROM restored)`

// migrate works on one connection, whose lock ends with it.
func migrate(ctx context.Context, url string) error {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return errors.New("the database URL is not valid; write it like postgres://user:password@host/database")
	}
	db := stdlib.OpenDB(*config)
	defer db.Close()
	db.SetMaxOpenConns(1)
	if err := prepare(ctx, db); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithTableName("onset.migrations"))
	if err != nil {
		return err
	}
	if current, known, err := provider.GetVersions(ctx); err != nil {
		return fmt.Errorf("read the schema's version: %w", err)
	} else if current > known {
		return ErrNewerFormat
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return checkHeads(ctx, db)
}

func prepare(ctx context.Context, db *sql.DB) error {
	var version int
	var encoding string
	if err := db.QueryRowContext(ctx, checkServer).Scan(&version, &encoding); err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	if version < oldestServer {
		return fmt.Errorf("this PostgreSQL is version %d, and Onset needs 15 or newer", version/10000)
	}
	if encoding != "UTF8" {
		return fmt.Errorf("this database's encoding is %s; create one with ENCODING 'UTF8'", encoding)
	}
	if _, err := db.ExecContext(ctx, lockMigrations); err != nil {
		return fmt.Errorf("lock the migrations: %w", err)
	}
	if _, err := db.ExecContext(ctx, createSchema); err != nil {
		return fmt.Errorf("create the schema onset: %w", err)
	}
	return nil
}

func checkHeads(ctx context.Context, db *sql.DB) error {
	var format int
	if err := db.QueryRowContext(ctx, newestFormat).Scan(&format); err != nil {
		return err
	} else if format > Format {
		return ErrNewerFormat
	}
	_, err := db.ExecContext(ctx, restoreHeads, Format)
	return err
}
