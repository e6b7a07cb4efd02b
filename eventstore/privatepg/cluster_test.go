package privatepg_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

func TestVersionMismatchLeavesDataWhole(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	server := start(t, dir)
	writeNote(t, server.URL())
	require.NoError(t, server.Stop())
	versionFile := filepath.Join(dir, "postgres", "PG_VERSION")
	version := read(t, versionFile)

	for _, other := range []string{"9.6\n", "99\n"} {
		require.NoError(t, os.WriteFile(versionFile, []byte(other), 0o600))
		_, err := privatepg.Start(t.Context(), dir, quick)
		require.ErrorContains(t, err, "pg_upgrade")
	}

	require.NoError(t, os.WriteFile(versionFile, []byte(version), 0o600))
	requireNote(t, start(t, dir).URL())
}

func TestUnknownFilesInTheClustersPlaceAreKept(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "postgres", "base"), 0o700))

	_, err := privatepg.Start(t.Context(), dir, quick)

	require.ErrorContains(t, err, "is not a PostgreSQL cluster")
	require.DirExists(t, filepath.Join(dir, "postgres", "base"))
}

func TestInterruptedFirstStartDoesNotCount(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := privatepg.Start(ctx, dir, quick)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	leftover := filepath.Join(dir, "postgres.init-1")
	require.NoError(t, os.Mkdir(leftover, 0o700))

	writeNote(t, start(t, dir).URL())

	require.NoDirExists(t, leftover)
}
