package pgtest_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestParallelTestsShareNoTables(t *testing.T) {
	for _, name := range []string{"first", "second", "third"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn, err := pgx.Connect(t.Context(), pgtest.Database(t))
			require.NoError(t, err)
			defer conn.Close(t.Context())

			_, err = conn.Exec(t.Context(), `CREATE TABLE notes ()`)
			require.NoError(t, err)
		})
	}
}

func TestDatabaseIsDroppedDespiteOpenConnections(t *testing.T) {
	var conn *pgx.Conn
	t.Run("leaves a connection open", func(t *testing.T) {
		var err error
		conn, err = pgx.Connect(t.Context(), pgtest.Database(t))
		require.NoError(t, err)
	})
	defer conn.Close(context.Background())

	_, err := pgx.ConnectConfig(t.Context(), conn.Config())
	require.ErrorContains(t, err, "does not exist")
}

func TestNamedServerIsUsed(t *testing.T) {
	named := pgtest.Database(t)
	conn, err := pgx.Connect(t.Context(), named)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	t.Setenv("ONSET_TEST_DATABASE_URL", named)

	config, err := pgx.ParseConfig(pgtest.Database(t))
	require.NoError(t, err)
	require.Equal(t, conn.Config().Host, config.Host)
	require.NotEqual(t, conn.Config().Database, config.Database)
}

// A pooler keeps its session with the template open after Prepare has returned.
func TestTemplateIsCopiedDespiteAnOpenSession(t *testing.T) {
	var left *pgx.Conn
	template := pgtest.Template{Prepare: func(databaseURL string) (err error) {
		if left, err = pgx.Connect(t.Context(), databaseURL); err == nil {
			_, err = left.Exec(t.Context(), `CREATE TABLE notes (id int PRIMARY KEY)`)
		}
		return err
	}}
	copies := []string{template.Database(t), template.Database(t)}
	defer left.Close(t.Context())

	for _, databaseURL := range copies {
		conn, err := pgx.Connect(t.Context(), databaseURL)
		require.NoError(t, err)
		_, err = conn.Exec(t.Context(), `INSERT INTO notes VALUES (1)`)
		require.NoError(t, err)
		require.NoError(t, conn.Close(t.Context()))
	}
}
