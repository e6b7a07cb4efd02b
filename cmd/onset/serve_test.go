package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/chaos/dbfault"
)

func TestAPrivateDatabaseThatDiesIsStartedAgain(t *testing.T) {
	t.Parallel()
	s := newPrivateSite(t).serve()
	s.apply(invoicing)
	s.sell(1)

	s.signalPostgres(syscall.SIGKILL)

	s.server.await(`(started again)`)
	s.api.Patience = patience
	s.sell(2)
	require.ElementsMatch(t, []int{1, 2}, s.work())
	s.stop()
}

func (s *site) signalPostgres(signal syscall.Signal) {
	pidFile, err := os.ReadFile(filepath.Join(s.dir, "postgres", "postmaster.pid"))
	require.NoError(s.t, err)
	var postgres int
	_, err = fmt.Sscan(string(pidFile), &postgres)
	require.NoError(s.t, err)
	require.NoError(s.t, syscall.Kill(postgres, signal))
}

func TestExtra_APrivateDatabaseOnAFullDiskIsStartedOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	s := newPrivateSite(t)
	require.NoError(t, os.Chmod(s.dir, 0o711)) // PostgreSQL's user must reach the disk.
	disk, err := dbfault.MountDisk(filepath.Join(s.dir, "disk"))
	if errors.Is(err, dbfault.ErrUnsupported) {
		t.Skip(err)
	}
	require.NoError(t, err)
	defer func() { require.NoError(t, disk.Unmount()) }()
	s.dir = string(disk)
	s.serve().apply(invoicing)
	s.sell(1)
	free, err := disk.Fill()
	require.NoError(t, err)

	s.signalPostgres(syscall.SIGQUIT)

	s.server.await(`(disk is full; the private PostgreSQL will start once)`)
	require.NoError(t, free())
	s.api.Patience = patience
	s.sell(2)
	require.ElementsMatch(t, []int{1, 2}, s.work())
	s.stop()
}
