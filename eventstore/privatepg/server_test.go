package privatepg_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

func TestRestartKeepsData(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	first := start(t, dir)
	writeNote(t, first.URL())

	require.NoError(t, first.Stop())
	<-first.Done()
	require.NoFileExists(t, filepath.Join(dir, "database-url"))

	requireNote(t, start(t, dir).URL())
}

func TestDefaultServer(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	server, err := privatepg.Start(t.Context(), dir, privatepg.Options{Settings: []string{"listen_addresses=localhost"}})
	require.NoError(t, err)
	defer func() { require.NoError(t, server.Stop()) }()

	t.Run("is durable", func(t *testing.T) {
		require.Equal(t, "on", query(t, server.URL(), `SHOW fsync`))
		require.Equal(t, "on", query(t, server.URL(), `SHOW synchronous_commit`))
		require.Equal(t, "UTF8", query(t, server.URL(), `SHOW server_encoding`))
	})
	t.Run("has no TCP listener, even when asked for one", func(t *testing.T) {
		require.Empty(t, query(t, server.URL(), `SHOW listen_addresses`))
		require.NotContains(t, read(t, dir, "postgres.log"), "listening on IP")
	})
	t.Run("is its owner's alone", func(t *testing.T) {
		require.EqualValues(t, 0o700, mode(t, dir, "postgres"))
		require.EqualValues(t, 0o600, mode(t, dir, "postgres.log"))
		require.EqualValues(t, 0o600, mode(t, dir, "database-url"))
		require.Equal(t, server.URL()+"\n", read(t, dir, "database-url"))
	})
	t.Run("is out of reach of Ctrl-C", func(t *testing.T) {
		group, err := syscall.Getpgid(postmaster(t, dir))
		require.NoError(t, err)
		require.NotEqual(t, syscall.Getpgrp(), group)
	})
	t.Run("locks its directory", func(t *testing.T) {
		_, err := privatepg.Start(t.Context(), dir, quick)
		require.ErrorIs(t, err, privatepg.ErrLocked)
		require.FileExists(t, filepath.Join(dir, "database-url"))
	})
	t.Run("logs no values", func(t *testing.T) {
		conn := connect(t, server.URL())
		_, err := conn.Exec(t.Context(), `CREATE TABLE people (email text PRIMARY KEY)`)
		require.NoError(t, err)
		for _, sql := range []string{`INSERT INTO people VALUES ($1), ($1)`, `SELECT $1::text::int`} {
			_, err = conn.Exec(t.Context(), sql, "ada@example.com")
			require.Error(t, err)
		}
		require.NotContains(t, read(t, dir, "postgres.log"), "ada@example.com")
	})
}

func TestAwkwardPaths(t *testing.T) {
	t.Parallel()
	for name, path := range map[string]string{
		"long":        strings.Repeat("long name ", 15),
		"punctuation": "a b+c&d%2F'é",
		"comma":       "a,b",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(pgtest.Dir(t), path)
			server := start(t, dir)
			writeNote(t, server.URL())
			host := connect(t, server.URL()).Config().Host

			psql, err := privatepg.Tool(t.Context(), dir, "psql")
			require.NoError(t, err)
			output, err := exec.Command(psql, "-XAtc", `SELECT note FROM notes`, server.URL()).CombinedOutput()
			require.NoError(t, err, string(output))
			require.Equal(t, "kept\n", string(output))

			require.NoError(t, server.Stop())
			if strings.Contains(host, "onset-socket-") {
				require.NoDirExists(t, filepath.Dir(host))
			}
		})
	}
}

func TestRootUsesADirectoryBehindAClosedOne(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		t.Skip("needs root on Linux")
	}
	closed := pgtest.Dir(t)
	dir := filepath.Join(closed, "project", "data")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(closed, "project", "neighbour"), nil, 0o644))
	first := start(t, dir)
	writeNote(t, first.URL())
	require.NoError(t, first.Stop())

	url := start(t, dir).URL()

	requireNote(t, url)
	require.EqualValues(t, 0o700, mode(t, closed))
	_, err := connect(t, url).Exec(t.Context(), `SELECT pg_read_file('../../neighbour')`)
	require.ErrorContains(t, err, "Permission denied")
}

func TestFailedStartQuotesTheLogAndFreesTheDirectory(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)

	_, err := privatepg.Start(t.Context(), dir, privatepg.Options{Settings: []string{"fsync=off", "no_such_thing=1"}})

	require.ErrorContains(t, err, `unrecognized configuration parameter "no_such_thing"`)
	start(t, dir)
}
