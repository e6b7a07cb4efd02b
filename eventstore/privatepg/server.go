package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Server is a running PostgreSQL that holds its data directory's lock.
type Server struct {
	dir      directory
	lock     *os.File
	address  address
	postgres *child
	boot     func(context.Context) (*child, error)

	stopOnce sync.Once
	stopErr  error
}

// Start runs the server of dataDir, and creates the directory and the cluster if needed. It returns when the
// server accepts connections. ctx limits only the start; Stop ends the server.
func Start(ctx context.Context, dataDir string, o Options) (*Server, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	d, err := createDirectory(dataDir)
	if err != nil {
		return nil, err
	}
	return start(ctx, d, o, lockTimeout)
}

func start(ctx context.Context, d directory, o Options, timeout time.Duration) (*Server, error) {
	lock, err := d.lock(ctx, timeout)
	if err != nil {
		return nil, err
	}
	s := &Server{dir: d, lock: lock}
	if err := s.open(ctx, o); err != nil {
		_ = s.Stop() // The error from open is the useful one.
		return nil, fmt.Errorf("start PostgreSQL in %s: %w", d, d.blameDisk(err))
	}
	return s, nil
}

func (s *Server) open(ctx context.Context, o Options) error {
	if err := s.dir.removeStaleURL(); err != nil {
		return err
	}
	l, err := prepare(ctx, s.dir, o)
	if err != nil {
		return err
	}
	s.boot = func(ctx context.Context) (*child, error) { return l.boot(ctx, s.dir, o) }
	if s.postgres, err = s.boot(ctx); err != nil {
		return err
	}
	if s.address, err = newAddress(s.dir.cluster()); err != nil {
		return err
	}
	if err := s.ensureDatabase(ctx); err != nil {
		return fmt.Errorf("create database %s: %w", database, err)
	}
	return s.dir.publishURL(s.URL())
}

func (s *Server) ensureDatabase(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, s.address.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var exists bool
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, database).Scan(&exists)
	if err != nil || exists {
		return err
	}
	_, err = conn.Exec(ctx, `CREATE DATABASE `+database)
	return err
}

// URL returns the URL of the database "onset". Both pgx and libpq accept it.
func (s *Server) URL() string { return s.address.url(database) }

// Done is closed when postgres has exited, for whatever reason. The directory
// stays locked until Stop.
func (s *Server) Done() <-chan struct{} { return s.postgres.done }

// Signal sends postgres a signal.
func (s *Server) Signal(signal os.Signal) error { return s.postgres.cmd.Process.Signal(signal) }

// Revive waits until postgres has exited, and starts it again at the same URL. Until Revive returns, only URL may
// be called. After a failure, Revive may be called again.
func (s *Server) Revive(ctx context.Context) error {
	<-s.Done()
	postgres, err := s.boot(ctx)
	if err != nil {
		return fmt.Errorf("start PostgreSQL again in %s: %w", s.dir, s.dir.blameDisk(err))
	}
	s.postgres = postgres
	return nil
}

// Stop ends open sessions, waits for postgres to exit and frees the directory.
// It reports an exit that was not clean, and may be called more than once.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() {
		s.stopErr = errors.Join(removeIfPresent(s.dir.urlFile()), s.stopPostgres(), s.address.release(), unlock(s.lock))
	})
	return s.stopErr
}

func (s *Server) stopPostgres() error {
	if s.postgres == nil {
		return nil
	}
	if err := s.postgres.stop(); err != nil {
		return fmt.Errorf("PostgreSQL exited uncleanly: %w; see %s", err, s.dir.logFile())
	}
	return nil
}
