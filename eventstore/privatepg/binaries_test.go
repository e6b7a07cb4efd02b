package privatepg_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/privatepg"
)

// installDump puts a pg_dump on the PATH that only tells its version.
func installDump(t *testing.T, version string) string {
	t.Helper()
	bin, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	path := filepath.Join(bin, "pg_dump")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\necho 'pg_dump (PostgreSQL) "+version+"'\n"), 0o755))
	t.Setenv("PATH", os.Getenv("PATH")+":"+bin)
	return path
}

func TestToolChoosesItsVersion(t *testing.T) {
	t.Setenv("ONSET_POSTGRES_BIN", "")
	older, newer := installDump(t, "97.2"), installDump(t, "98beta1")
	dir := t.TempDir()
	choose := func(dataDir string) string {
		path, err := privatepg.Tool(t.Context(), dataDir, "pg_dump")
		require.NoError(t, err)
		return path
	}
	require.Equal(t, newer, choose(""))
	require.Equal(t, newer, choose(dir))

	require.NoError(t, os.Mkdir(filepath.Join(dir, "postgres"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "postgres", "PG_VERSION"), []byte("97\n"), 0o600))
	require.Equal(t, older, choose(dir))

	t.Setenv("ONSET_POSTGRES_BIN", filepath.Dir(older))
	require.Equal(t, older, choose(""))
}

func TestWrongBinDirectoryIsRefused(t *testing.T) {
	t.Setenv("ONSET_POSTGRES_BIN", t.TempDir())

	_, err := privatepg.Start(t.Context(), t.TempDir(), quick)

	require.ErrorContains(t, err, "ONSET_POSTGRES_BIN")
}
