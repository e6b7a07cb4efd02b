package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/eventstore/pgtest"
)

const patience = 60 * time.Second

// binaries holds onset and the Go examples. It is the same folder in each run
// of one checkout, so they are linked only when they have changed.
var binaries string

func TestMain(m *testing.M) {
	here, _ := os.Getwd()
	binaries = filepath.Join(os.TempDir(), fmt.Sprintf("onset-binaries-%d-%.4x", os.Getuid(), sha256.Sum256([]byte(here))))
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binaries+"/", ".", "../../examples/receiver", "../../examples/worker", "../../http/client/conformance")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build: %v\n%s", err, output)
		os.Exit(1)
	}
	pgtest.Main(m)
}

// shell runs programs with some variables, and none of the developer's own ONSET_*.
type shell struct {
	t   *testing.T
	env []string
}

func newShell(t *testing.T) shell {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "ONSET_") })
	return shell{t, append(env, "PATH="+binaries+":"+os.Getenv("PATH"))}
}

func (s shell) with(env ...string) shell { return shell{s.t, slices.Concat(s.env, env)} }

// process is a program that the test started, and that ends with the test.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (s shell) launch(program string, args ...string) *process {
	s.t.Helper()
	p := &process{t: s.t, cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = s.env, &p.stdout, &p.stderr, time.Second
	require.NoError(s.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	s.t.Cleanup(func() { p.signal(syscall.SIGTERM) })
	return p
}

func (s shell) start(args ...string) *process {
	s.t.Helper()
	return s.launch(filepath.Join(binaries, "onset"), args...)
}

// ok runs onset, and gives its standard output.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	return s.start(args...).succeeds()
}

// fails runs onset, and gives its standard error.
func (s shell) fails(code int, args ...string) string {
	s.t.Helper()
	p := s.start(args...)
	require.Equal(s.t, code, p.wait(), p.output())
	return p.stderr.String()
}

func (s shell) file(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), name)
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

func (p *process) succeeds() string {
	p.t.Helper()
	require.Zero(p.t, p.wait(), p.output())
	return p.stdout.String()
}

func (p *process) wait() (code int) {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		_ = p.cmd.Process.Kill()
		p.t.Fatalf("%v did not end:\n%s", p.cmd.Args, p.output())
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) signal(signal syscall.Signal) (code int) {
	p.t.Helper()
	_ = p.cmd.Process.Signal(signal)
	return p.wait()
}

// await waits for the process to print something, and gives the pattern's last group.
func (p *process) await(pattern string) string {
	p.t.Helper()
	wanted, deadline := regexp.MustCompile(pattern), time.After(patience)
	for ended := false; ; {
		if match := wanted.FindStringSubmatch(p.output()); match != nil {
			return match[len(match)-1]
		}
		require.False(p.t, ended, "%v did not print %s:\n%s", p.cmd.Args, pattern, p.output())
		select {
		case <-p.done:
			ended = true
		case <-deadline:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for "+what)
	}
}
