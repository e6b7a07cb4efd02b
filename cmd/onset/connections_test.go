package main

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/http/client"
)

const followedSales = `
connections:
  shop: {kind: postgres, url: "{{ secret('db') }}", tables: [{table: sale}]}
`

func TestAConnectionIsAppliedOperatedAndPruned(t *testing.T) {
	t.Parallel()
	source, err := pgtest.StartSource(context.Background(), pgtest.Dir(t), "fsync=off", "shared_buffers=32MB")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, source.Stop()) })
	database, err := pgx.Connect(t.Context(), source.URLFor("onset", "postgres"))
	require.NoError(t, err)
	defer database.Close(context.Background())
	_, err = database.Exec(t.Context(), "CREATE TABLE sale (id int PRIMARY KEY); INSERT INTO sale VALUES (1)")
	require.NoError(t, err)
	s := newSite(t).serve()
	require.NoError(t, client.AdminOf(s.api).SetSecret(t.Context(), "db", source.URLFor("onset", "postgres")))
	file := s.file("connection.yaml", followedSales)

	require.Regexp(t, `(?s)Checked 1 connection, .*must have: db\.`, s.ok("validate", "-f", file))
	s.ok("apply", "-f", file)
	require.Contains(t, s.ok("connections", "wait", "shop"), "is streaming")
	s.record(sale(1))
	require.Regexp(t, `shop +postgres +streaming`, s.ok("connections"))
	require.Contains(t, s.ok("connections", "check", "shop"), "no problem")
	require.Contains(t, s.ok("apply", "-f", s.file("exported.yaml", s.ok("export"))), "0 changes")
	require.Contains(t, s.ok("connections", "pause", "shop", "--json"), `"status":"paused"`)
	require.Contains(t, s.fails(exit.Refused, "connections", "wait", "shop"), "is paused")
	s.ok("connections", "resume", "shop")
	s.ok("connections", "resync", "shop")
	s.ok("connections", "wait", "shop")
	require.Contains(t, s.ok("apply", "-f", s.file("other.yaml", invoicing), "--prune", "--dry-run"), "would drop its replication slot")

	_, err = database.Exec(t.Context(), "DROP TABLE sale")
	require.NoError(t, err)
	require.Contains(t, s.fails(exit.Refused, "connections", "check", "shop"), "1 problem")
	s.ok("connections", "resync", "shop")
	require.Contains(t, s.fails(exit.Refused, "connections", "wait", "shop"), "is failing")
	_, err = database.Exec(t.Context(), "CREATE TABLE sale (id int PRIMARY KEY)")
	require.NoError(t, err)
	require.Contains(t, s.ok("connections", "wait", "shop"), "is streaming")
}
