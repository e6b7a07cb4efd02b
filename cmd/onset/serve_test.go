package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPrivateDatabaseThatDiesIsStartedAgain(t *testing.T) {
	t.Parallel()
	s := newPrivateSite(t).serve()
	s.apply(invoicing)
	s.sell(1)
	pidFile, err := os.ReadFile(filepath.Join(s.dir, "postgres", "postmaster.pid"))
	require.NoError(t, err)
	var postgres int
	_, err = fmt.Sscan(string(pidFile), &postgres)
	require.NoError(t, err)

	require.NoError(t, syscall.Kill(postgres, syscall.SIGKILL))

	s.server.await(`(started again)`)
	s.api.Patience = patience
	s.sell(2)
	require.ElementsMatch(t, []int{1, 2}, s.work())
	s.stop()
}
