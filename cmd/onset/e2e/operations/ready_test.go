package operations_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func TestReadinessFollowsTheDatabase(t *testing.T) {
	e := invoicing(t)
	config, err := pgx.ParseConfig(e.Config.DatabaseURL)
	require.NoError(t, err)
	database := config.Database
	config.Database = "postgres"
	admin, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	defer admin.Close(t.Context())
	alter := func(how, readiness string) {
		_, err := admin.Exec(t.Context(), "ALTER DATABASE "+database+" "+how)
		require.NoError(t, err)
		_, err = admin.Exec(t.Context(), "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = $1", database)
		require.NoError(t, err)
		e.Eventually("/readyz says "+readiness, func() bool { return e.Send("GET /readyz", "").Get("[status,detail]|@ugly").Raw == readiness })
		e.Get("/healthz")
	}

	alter("ALLOW_CONNECTIONS false", `[503,"the database cannot be reached; nothing was stored, so try again"]`)
	alter("ALLOW_CONNECTIONS true", `["ok"]`)
	alter("SET default_transaction_read_only = on", `[503,"the database is read-only; connect Onset to the primary"]`)
	alter("RESET default_transaction_read_only", `["ok"]`)

	e.Eventually("a write succeeds", func() bool { return e.Send("PUT /v1/records/shop/sale/1", `{}`).Status == 200 })
	e.Restart() // so that no broken connection is left for the checks at the end
	e.Errors.Take()
}
