// Package natstest runs a real nats-server for a test.
package natstest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/extratest"
)

// Server is a nats-server on loopback, with JetStream.
type Server struct {
	t       *testing.T
	dir     string
	Address string // host and port
	process *exec.Cmd
}

// Start starts a server that runs until the test ends. The settings are added to its configuration file.
func Start(t *testing.T, settings string) *Server {
	s := &Server{t: t, dir: t.TempDir(), Address: "127.0.0.1:-1"}
	s.Start(settings)
	t.Cleanup(s.Kill)
	return s
}

// URL returns the server's address as a broker's.
func (s *Server) URL() string { return "nats://" + s.Address }

// Start starts the server again, with the address and the streams that it had.
func (s *Server) Start(settings string) {
	program, config := extratest.Program(s.t, "nats-server"), filepath.Join(s.dir, "nats.conf")
	require.NoError(s.t, os.WriteFile(config, fmt.Appendf(nil, "listen: %q\nports_file_dir: %q\njetstream { store_dir: %[2]q }\n%s", s.Address, s.dir, settings), 0o600))
	s.process = exec.Command(program, "-c", config)
	require.NoError(s.t, s.process.Start())
	require.Eventually(s.t, func() bool {
		ports, _ := os.ReadFile(filepath.Join(s.dir, fmt.Sprintf("nats-server_%d.ports", s.process.Process.Pid)))
		s.Address = filepath.Base(gjson.GetBytes(ports, "nats.0").Str)
		return len(ports) > 0
	}, enginetest.Patience, 10*time.Millisecond)
}

// Kill ends the server's process.
func (s *Server) Kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// Signal sends a signal to the server's process.
func (s *Server) Signal(signal os.Signal) error { return s.process.Process.Signal(signal) }
