package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"

	"github.com/jackc/pgx/v5/pgconn"
)

// A source is a second PostgreSQL server, which stands for an application's database. It is a private server of Onset's, with
// logical replication and a port on loopback.
type source struct {
	*cluster
	listener net.Listener
}

// source starts the source when it is first needed.
func (c *cluster) source(ctx context.Context) (_ *source, err error) {
	if c.application != nil {
		return c.application, nil
	} else if c.onset == "" {
		return nil, errors.New("a scenario with a source needs --onset")
	}
	s := &source{}
	if s.cluster, err = openCluster(ctx, c.onset, ""); err != nil {
		return nil, err
	} else if err := s.open(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the source: %w", err), s.close())
	}
	c.application = s
	return s, nil
}

func (s *source) open(ctx context.Context) error {
	if err := s.exec(ctx, `ALTER SYSTEM SET wal_level = logical`); err != nil {
		return err
	} else if _, err := s.host.restart(ctx); err != nil {
		return err
	}
	config, err := pgconn.ParseConfig(s.url.String())
	if err == nil {
		s.listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err == nil {
		go s.forward(pgconn.NetworkAddress(config.Host, config.Port))
	}
	return err
}

// forward joins the port to the server's socket, since a private server listens on no port.
func (s *source) forward(network, address string) {
	for client, err := s.listener.Accept(); err == nil; client, err = s.listener.Accept() {
		server, err := net.Dial(network, address)
		if err != nil {
			_ = client.Close()
			continue
		}
		pipe := func(to, from net.Conn) {
			_, _ = io.Copy(to, from)
			_, _ = to.Close(), from.Close()
		}
		go pipe(client, server)
		go pipe(server, client)
	}
}

// address returns the URL by which a contender reaches one of the source's databases.
func (s *source) address(db *database) string {
	return (&url.URL{Scheme: "postgres", User: s.url.User, Host: s.listener.Addr().String(), Path: db.name, RawQuery: "sslmode=disable"}).String()
}

func (s *source) close() error {
	if s.listener != nil {
		_ = s.listener.Close() // Nothing is lost with it.
	}
	return s.cluster.close()
}
