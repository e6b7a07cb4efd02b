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
