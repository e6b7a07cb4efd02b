package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// empty is the option of CREATE DATABASE for a database with nothing in it.
const empty = "TEMPLATE template0"

// Database returns the URL of a new, empty database. It is dropped when the
// test ends, even if connections are still open. Parallel tests may call it.
func Database(t testing.TB) string {
	t.Helper()
	c, err := shared.cluster()
	require.NoError(t, err)
	name := newName()
	databaseURL := c.createForTest(t, name, empty)
	require.NoError(t, c.installCitus(name))
	return databaseURL
}

func newName() string { return "onset_test_" + strings.ToLower(rand.Text()) }

// cluster is the servers on which a test's database must exist.
type cluster struct {
	url   string      // of the server to which Onset connects
	citus []citusNode // empty without Citus
}

// execute runs one statement on every server.
func (c cluster) execute(statement string) error {
	err := execute(c.url, statement)
	for _, node := range c.citus {
		if node.worker {
			err = errors.Join(err, execute(node.url, statement))
		}
	}
	return err
}

// create makes a database, and returns the URL by which Onset reaches it.
func (c cluster) create(name, options string) (string, error) {
	databaseURL, err := withDatabase(c.url, name)
	if err != nil {
		return "", err
	}
	return databaseURL, c.execute(`CREATE DATABASE ` + name + ` ` + options)
}

// objectInUse is the SQLSTATE for a database that still has a session.
const objectInUse = "55006"

// drop tries a second time, because FORCE misses a session that is just starting, such as Citus's maintenance daemon.
func (c cluster) drop(name string) error {
	statement := `DROP DATABASE IF EXISTS ` + name + ` WITH (FORCE)`
	err := c.execute(statement)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == objectInUse {
		return c.execute(statement)
	}
	return err
}

// createForTest makes a database that is dropped when the test ends.
func (c cluster) createForTest(t testing.TB, name, options string) string {
	t.Helper()
	t.Cleanup(func() { require.NoError(t, c.drop(name)) })
	databaseURL, err := c.create(name, options)
	require.NoError(t, err)
	return databaseURL
}

// withDatabase returns serverURL with another database name. It leaves the other
// parameters as they are written, because encoding them again would turn spaces
// into "+", which libpq does not read as a space.
func withDatabase(serverURL, name string) (string, error) {
	u, err := url.Parse(serverURL)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return "", fmt.Errorf("write %s as a postgres:// URL", urlVariable)
	}
	parameters := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(parameter string) bool {
		return strings.HasPrefix(parameter, "dbname=") || strings.HasPrefix(parameter, "database=")
	})
	u.Path, u.RawQuery = "/"+name, strings.Join(parameters, "&")
	return u.String(), nil
}

// execute runs one statement. It does not use the test's context, which ends before the test's cleanup.
func execute(serverURL, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, serverURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
