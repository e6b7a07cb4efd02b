package main

import (
	"context"
	"errors"

	"github.com/onset-engine/onset/cmd/onset/database"
	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

// databaseFlag is part of the commands that can work with the server stopped.
type databaseFlag struct {
	DatabaseURL string `name:"database-url" env:"ONSET_DATABASE_URL" placeholder:"URL" help:"Work on this PostgreSQL, with the server running or stopped."`
}

func (f databaseFlag) isNamed(o *options) bool { return f.DatabaseURL != "" || o.DataDir != "" }

func (f databaseFlag) usesAPI(o *options) bool { return !f.isNamed(o) && urlFromEnv() != "" }

// withDatabase calls use with the database that the flags name. It refuses a database that holds no log, so that a
// mistyped URL does not get a new schema.
func (f databaseFlag) withDatabase(ctx context.Context, o *options, use func(database.Database) error) (err error) {
	db := database.Database{URL: f.DatabaseURL}
	if db.URL == "" {
		if db.Dir, err = o.databaseDir(); err != nil {
			return err
		}
		var release func() error
		if db.URL, release, err = privatepg.Attach(ctx, string(db.Dir)); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, release()) }()
	}
	if err := db.RequireLog(ctx); err != nil {
		return err
	}
	return use(db)
}

// databaseDir chooses the data directory for a command that works on the database. It prefers a directory whose
// server is running, and then a directory that holds a database.
func (o *options) databaseDir() (datadir.Dir, error) {
	if o.DataDir != "" {
		return datadir.Dir(o.DataDir), nil
	}
	if dir, _, err := o.localServer(urlFromEnv()); err == nil {
		return dir, nil
	} else if urlFromEnv() != "" {
		return "", exit.Usagef("this command works on the database, and not through ONSET_URL; name it with --data-dir or --database-url")
	}
	dirs, err := o.dataDirs()
	for _, dir := range dirs {
		if dir.HasDatabase() {
			return dir, err
		}
	}
	return dirs[0], err
}

func (f databaseFlag) withStore(ctx context.Context, o *options, use func(*eventstore.Store) error) error {
	return f.withDatabase(ctx, o, func(db database.Database) error {
		store, err := db.OpenStore(ctx)
		if err != nil {
			return err
		}
		defer store.Close()
		return use(store)
	})
}
