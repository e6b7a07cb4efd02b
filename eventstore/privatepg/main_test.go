package privatepg_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/privatepg"
)

const parentVariable = "PRIVATEPG_TEST_PARENT_DIR"

var quick = privatepg.Options{Settings: []string{"fsync=off", "shared_buffers=16MB"}}

func TestMain(m *testing.M) {
	if dir := os.Getenv(parentVariable); dir != "" {
		actAsParent(dir)
		return
	}
	m.Run()
}

// actAsParent runs a server, prints its URL and waits for its input to end.
func actAsParent(dir string) {
	server, err := privatepg.Start(context.Background(), dir, quick)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(server.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = server.Stop()
}

func startParent(t *testing.T, dir string) (parent *os.Process, url string) {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), parentVariable+"="+dir)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })

	url, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, url, "postgres://")
	return cmd.Process, strings.TrimSpace(url)
}

func start(t *testing.T, dir string) *privatepg.Server {
	t.Helper()
	server, err := privatepg.Start(t.Context(), dir, quick)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func query(t *testing.T, url, sql string) (value string) {
	t.Helper()
	require.NoError(t, connect(t, url).QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func writeNote(t *testing.T, url string) {
	t.Helper()
	_, err := connect(t, url).Exec(t.Context(), `CREATE TABLE notes AS SELECT 'kept' AS note`)
	require.NoError(t, err)
}

func requireNote(t *testing.T, url string) {
	t.Helper()
	require.Equal(t, "kept", query(t, url, `SELECT note FROM notes`))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func mode(t *testing.T, path ...string) os.FileMode {
	t.Helper()
	info, err := os.Stat(filepath.Join(path...))
	require.NoError(t, err)
	return info.Mode().Perm()
}

func postmaster(t *testing.T, dir string) int {
	t.Helper()
	line, _, _ := strings.Cut(read(t, dir, "postgres", "postmaster.pid"), "\n")
	pid, err := strconv.Atoi(line)
	require.NoError(t, err)
	return pid
}
