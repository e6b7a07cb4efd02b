// Package pgtest gives each test a database of its own on real PostgreSQL.
// Only tests import it.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/privatepg"
)

const urlVariable = "ONSET_TEST_DATABASE_URL"

var settings = []string{
	"fsync=off",
	"full_page_writes=off",
	"max_connections=600",
	"max_wal_size=256MB",
	"shared_buffers=64MB",
}

// shared is the server of this test binary. Main sets it.
var shared *server

// Main runs a package's tests from TestMain, and exits. The first test to ask
// for a database starts a private server, which Main removes at the end; if
// ONSET_TEST_CITUS_URL or ONSET_TEST_DATABASE_URL is set, that server is used instead.
// Main calls each cleanup after the tests.
func Main(m *testing.M, cleanups ...func() error) {
	shared = &server{}
	code := m.Run()
	for _, cleanup := range append(cleanups, shared.remove) {
		if err := cleanup(); err != nil {
			fmt.Fprintln(os.Stderr, "pgtest:", err)
			code = max(code, 1)
		}
	}
	os.Exit(code)
}

// Dir returns an empty directory that lasts as long as the test. Unlike
// t.TempDir, it has a short path and works as a data directory when the test runs as root.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := tempDir()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return dir
}

func tempDir() (string, error) { return privatepg.TempDir("onset-test-") }

// A file system in memory makes and drops a database sooner than a disk does.
const (
	memoryDir   = "/dev/shm"
	memoryNeeds = 8 << 30
)

// serverDir makes the directory of the shared server, in memory if there is ample room.
func serverDir() (string, error) {
	var room syscall.Statfs_t
	if syscall.Statfs(memoryDir, &room) == nil && room.Bavail*uint64(room.Bsize) >= memoryNeeds {
		return os.MkdirTemp(memoryDir, "onset-test-")
	}
	return tempDir()
}

type server struct {
	once    sync.Once
	dir     string
	private *privatepg.Server
	err     error

	mu            sync.Mutex
	dropTemplates []func() error
}

// cluster returns the servers that the environment names, or else starts the private server.
func (s *server) cluster() (cluster, error) {
	if s == nil {
		return cluster{}, errors.New("call pgtest.Main from this package's TestMain")
	}
	if OnCitus() {
		return citusCluster(os.Getenv(citusVariable))
	}
	if url := os.Getenv(urlVariable); url != "" {
		return cluster{url: url}, nil
	}
	s.once.Do(s.start)
	if s.err != nil {
		return cluster{}, s.err
	}
	return cluster{url: s.private.URL()}, nil
}

func (s *server) start() {
	if s.dir, s.err = serverDir(); s.err == nil {
		s.private, s.err = privatepg.Start(context.Background(), s.dir, privatepg.Options{Settings: settings})
	}
}

// dropAtExit has Main drop a template, so that it is not left behind on a server that the environment names.
func (s *server) dropAtExit(c cluster, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropTemplates = append(s.dropTemplates, func() error { return c.drop(name) })
}

func (s *server) remove() error {
	var err error
	for _, drop := range s.dropTemplates {
		err = errors.Join(err, drop())
	}
	if s.private != nil {
		err = errors.Join(err, s.private.Stop())
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
