package pgtest

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/onset-engine/onset/eventstore/privatepg"
)

// sourceVariable names the bin directory of the PostgreSQL that sources run. It may be too old for Onset's own database.
const sourceVariable = "ONSET_TEST_SOURCE_BIN"

// Source is a private server that stands for an application's database. It has logical replication, and a port on loopback.
type Source struct {
	*privatepg.Server
	listener net.Listener

	mu   sync.Mutex
	open map[net.Conn]bool
}

// StartSource starts a server in an empty directory. The settings are as in privatepg.Options.
func StartSource(ctx context.Context, dir string, settings ...string) (*Source, error) {
	logical := []string{"wal_level=logical", "max_replication_slots=100", "max_wal_senders=100"}
	server, err := privatepg.Start(ctx, dir, privatepg.Options{Bin: os.Getenv(sourceVariable), Settings: append(logical, settings...)})
	if err != nil {
		return nil, err
	}
	s := &Source{Server: server, open: map[net.Conn]bool{}}
	config, err := pgconn.ParseConfig(server.URL())
	if err == nil {
		s.listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	go s.relay(pgconn.NetworkAddress(filepath.Clean(config.Host), config.Port))
	return s, nil
}

// relay joins the port to the server's socket, since a private server listens on no port.
func (s *Source) relay(network, address string) {
	for client, err := s.listener.Accept(); err == nil; client, err = s.listener.Accept() {
		server, err := net.Dial(network, address)
		if err != nil {
			_ = client.Close()
			continue
		}
		s.mu.Lock()
		s.open[client] = true
		s.mu.Unlock()
		pipe := func(to, from net.Conn) {
			_, _ = io.Copy(to, from)
			_, _ = to.Close(), from.Close()
			s.mu.Lock()
			delete(s.open, client)
			s.mu.Unlock()
		}
		go pipe(client, server)
		go pipe(server, client)
	}
}

// URLFor returns the address by which a role reaches a database through the port.
func (s *Source) URLFor(role, database string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(role, "not-checked"), Host: s.listener.Addr().String(), Path: database}).String()
}

// Cut breaks every connection that goes through the port.
func (s *Source) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.open {
		_ = conn.Close()
	}
}

// Crash ends the server without a checkpoint, and starts it again.
func (s *Source) Crash(ctx context.Context) error {
	if err := s.Signal(syscall.SIGQUIT); err != nil {
		return err
	}
	<-s.Done()
	return s.Revive(ctx)
}

// Stop closes the port and stops the server.
func (s *Source) Stop() error {
	err := s.listener.Close()
	s.Cut()
	return errors.Join(err, s.Server.Stop())
}
