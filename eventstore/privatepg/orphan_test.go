package privatepg_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestStartRightAfterTheParentIsKilled(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(pgtest.Dir(t), strings.Repeat("long", 30))
	parent, url := startParent(t, dir)
	writeNote(t, url)
	shortcut := filepath.Dir(connect(t, url).Config().Host)

	require.NoError(t, parent.Kill())

	requireNote(t, start(t, dir).URL())
	require.NoDirExists(t, shortcut)
}

func TestServerStopsWithItsParent(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux signals a parent's death")
	}
	dir := pgtest.Dir(t)
	parent, _ := startParent(t, dir)

	require.NoError(t, parent.Kill())

	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "postgres", "postmaster.pid"))
		return os.IsNotExist(err)
	}, 30*time.Second, 20*time.Millisecond)
}

func TestSurvivingServerIsStopped(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	survivor := start(t, dir)
	writeNote(t, survivor.URL())
	// Without its lock, the server is as one whose parent has gone.
	require.NoError(t, os.Remove(filepath.Join(dir, "postgres.lock")))

	requireNote(t, start(t, dir).URL())
	<-survivor.Done()
}

func TestStartAfterPostgresIsKilled(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	server := start(t, dir)
	writeNote(t, server.URL())

	require.NoError(t, syscall.Kill(postmaster(t, dir), syscall.SIGKILL))
	<-server.Done()

	require.ErrorContains(t, server.Stop(), "killed")
	requireNote(t, start(t, dir).URL())
}

func TestProcessThatReusedThePidIsLeftAlone(t *testing.T) {
	t.Parallel()
	dir := pgtest.Dir(t)
	require.NoError(t, start(t, dir).Stop())
	info, err := os.Stat(filepath.Join(dir, "postgres"))
	require.NoError(t, err)
	owner := info.Sys().(*syscall.Stat_t)
	bystander := exec.Command("sleep", "120")
	bystander.SysProcAttr = &syscall.SysProcAttr{
		Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid, NoSetGroups: true},
	}
	require.NoError(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Process.Kill() })
	pidFile := filepath.Join(dir, "postgres", "postmaster.pid")
	require.NoError(t, os.WriteFile(pidFile, fmt.Appendln(nil, bystander.Process.Pid), 0o600))
	require.NoError(t, os.Chown(pidFile, int(owner.Uid), int(owner.Gid)))

	start(t, dir)

	require.NoError(t, bystander.Process.Kill())
	require.EqualError(t, bystander.Wait(), "signal: killed")
}
