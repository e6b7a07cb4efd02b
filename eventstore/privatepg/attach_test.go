package privatepg_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

func TestAttachBorrowsARunningServer(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	server := start(t, dir)

	url, release, err := privatepg.Attach(t.Context(), dir)
	require.NoError(t, err)
	writeNote(t, url)
	require.NoError(t, release())

	requireNote(t, server.URL())
}

func TestAttachStartsAStoppedServerForTheDuration(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	server := start(t, dir)
	writeNote(t, server.URL())
	require.NoError(t, server.Stop())

	url, release, err := privatepg.Attach(t.Context(), dir)
	require.NoError(t, err)
	requireNote(t, url)
	require.NoError(t, release())

	require.NoFileExists(t, filepath.Join(dir, "postgres", "postmaster.pid"))
}

func TestAttachCreatesNothing(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)

	for _, path := range []string{dir, filepath.Join(dir, "missing")} {
		_, _, err := privatepg.Attach(t.Context(), path)
		require.ErrorContains(t, err, "holds no Onset database")
	}

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, entries)
}
