package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A cluster is the one PostgreSQL server that all contenders share.
type cluster struct {
	url         url.URL
	description string
	// host is the idle Onset that keeps a private cluster running, if there is one.
	host *server
	// onset is the binary that hosts the source, and application is that source once it runs.
	onset       string
	application *source
}

// openCluster uses the server at address, or Onset's private server if address is empty.
func openCluster(ctx context.Context, onset, address string) (c *cluster, err error) {
	c = &cluster{onset: onset}
	if address == "" {
		address, err = c.startHost(ctx, onset)
	}
	if err == nil {
		err = c.inspect(ctx, address)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open PostgreSQL: %w", err), c.close())
	}
	return c, nil
}

func (c *cluster) startHost(ctx context.Context, onset string) (address string, err error) {
	c.host, err = startServer(ctx, func(dir string) *exec.Cmd {
		cmd := exec.Command(onset, "serve", "--data-dir", dir)
		// An inherited URL would point the host at somebody's real database.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ONSET_DATABASE_URL=") })
		return cmd
	})
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(c.host.dir, "database-url"))
	return strings.TrimSpace(string(text)), err
}

const settingsSQL = `
SELECT format('%s, fsync %s, synchronous_commit %s, shared_buffers %s',
              current_setting('server_version'), current_setting('fsync'),
              current_setting('synchronous_commit'), current_setting('shared_buffers')),
       current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on'`

func (c *cluster) inspect(ctx context.Context, address string) error {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "postgres") {
		return errors.New("give the database as a URL: postgres://USER@HOST/DATABASE")
	}
	c.url = *parsed
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	c.description, err = durableSettings(ctx, conn)
	return err
}

func durableSettings(ctx context.Context, conn *pgx.Conn) (description string, err error) {
	var durable bool
	if err := conn.QueryRow(ctx, settingsSQL).Scan(&description, &durable); err != nil {
		return "", err
	}
	if !durable {
		return "", fmt.Errorf("fsync and synchronous_commit must both be on, but found %s", description)
	}
	return description, nil
}

func (c *cluster) exec(ctx context.Context, sql string) error {
	conn, err := pgx.Connect(ctx, c.url.String())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

func (c *cluster) close() (err error) {
	if c.application != nil {
		err = c.application.close()
	}
	if c.host == nil {
		return err
	}
	return errors.Join(err, c.host.stop())
}

// A database lasts for one round.
type database struct {
	cluster   *cluster
	name, url string
	conn      *pgx.Conn
}

func (c *cluster) createDatabase(ctx context.Context) (db *database, err error) {
	name := "onset_bench_" + strings.ToLower(rand.Text())
	if err := c.exec(ctx, "CREATE DATABASE "+name); err != nil {
		return nil, fmt.Errorf("create a database: %w", err)
	}
	db = &database{cluster: c, name: name, url: withDatabase(c.url, name)}
	if db.conn, err = pgx.Connect(ctx, db.url); err == nil {
		// Durability can be set per database, so the first check does not cover this one.
		_, err = durableSettings(ctx, db.conn)
	}
	if err != nil {
		return nil, errors.Join(err, db.drop())
	}
	return db, nil
}

func withDatabase(address url.URL, name string) string {
	address.Path = "/" + name
	if query := address.Query(); query.Has("dbname") {
		query.Del("dbname")
		address.RawQuery = query.Encode()
	}
	return address.String()
}

func (d *database) checkpoint(ctx context.Context) error {
	_, err := d.conn.Exec(ctx, `CHECKPOINT`)
	return err
}

func (d *database) size(ctx context.Context) (bytes int64, err error) {
	err = d.conn.QueryRow(ctx, `SELECT pg_database_size(current_database())`).Scan(&bytes)
	return bytes, err
}

// drop deletes the database. It has its own deadline, so that an interrupted run still cleans up.
func (d *database) drop() error {
	ctx, cancel := context.WithTimeout(context.Background(), stallTimeout)
	defer cancel()
	if d.conn != nil {
		_ = d.conn.Close(ctx) // FORCE ends the connection in any case.
	}
	return d.cluster.exec(ctx, "DROP DATABASE "+d.name+" WITH (FORCE)")
}
