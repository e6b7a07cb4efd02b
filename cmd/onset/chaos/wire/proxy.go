// Package wire is a proxy on loopback between a node and its PostgreSQL. It can cut or stall connections, at once
// or at a chosen moment of a transaction.
package wire

import (
	"bufio"
	"net"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// Proxy is one node's proxy to the database.
type Proxy struct {
	// URL reaches the database through the proxy.
	URL string

	listener net.Listener
	database atomic.Pointer[pgconn.Config]
	open     sync.Map // a set of *connection
	refusing atomic.Int32
	gate     sync.RWMutex
	traps    sync.Map // a set of *trap
}

type connection struct {
	node, database net.Conn
	tripped        atomic.Pointer[trap] // springs at the database's next reply
}

// Listen starts a proxy for a database.
func Listen(databaseURL string) (*Proxy, error) {
	config, err := pgconn.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	p := &Proxy{}
	if p.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	p.database.Store(config)
	p.URL = (&url.URL{
		Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: p.listener.Addr().String(),
		Path: config.Database, RawQuery: "sslmode=disable",
	}).String()
	go p.accept()
	return p, nil
}

// Redirect leads new connections to another server.
func (p *Proxy) Redirect(databaseURL string) error {
	config, err := pgconn.ParseConfig(databaseURL)
	if err == nil {
		p.database.Store(config)
	}
	return err
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Cut(1)
}

// Cut closes one in every oneIn connections.
func (p *Proxy) Cut(oneIn int) {
	i := 0
	for c := range p.open.Range {
		if i++; i%oneIn == 0 {
			p.drop(c.(*connection))
		}
	}
}

// Refuse closes all connections, and closes new connections too until restore is called.
func (p *Proxy) Refuse() (restore func()) {
	p.refusing.Add(1)
	p.Cut(1)
	return sync.OnceFunc(func() { p.refusing.Add(-1) })
}

// Hold lets nothing through, not even the closing of a connection, until restore is called. The node and the
// database each see the other as frozen.
func (p *Proxy) Hold() (restore func()) {
	p.gate.Lock()
	return sync.OnceFunc(p.gate.Unlock)
}

func (p *Proxy) pass() {
	p.gate.RLock()
	defer p.gate.RUnlock()
}

func (p *Proxy) accept() {
	for {
		node, err := p.listener.Accept()
		if err != nil {
			return
		}
		go p.serve(node)
	}
}

func (p *Proxy) serve(node net.Conn) {
	p.pass()
	config := p.database.Load()
	database, err := net.Dial(pgconn.NetworkAddress(config.Host, config.Port))
	if err != nil {
		_ = node.Close()
		return
	}
	c := &connection{node: node, database: database}
	if p.open.Store(c, nil); p.refusing.Load() > 0 {
		p.drop(c)
	}
	go p.carryReplies(c)
	p.carryRequests(c)
}

func (p *Proxy) drop(c *connection) {
	p.open.Delete(c)
	_, _ = c.node.Close(), c.database.Close()
}

func (p *Proxy) carryRequests(c *connection) {
	defer p.drop(c)
	in, out := newRequests(c.node), bufio.NewWriterSize(c.database, bufferSize)
	for {
		message, statement, err := in.next()
		if p.pass(); err != nil {
			return
		}
		p.trip(c, statement)
		if _, err = out.Write(message); err != nil || in.Buffered() == 0 && out.Flush() != nil {
			return
		}
	}
}

func (p *Proxy) carryReplies(c *connection) {
	defer p.drop(c)
	for chunk := make([]byte, bufferSize); ; {
		n, err := c.database.Read(chunk)
		if t := c.tripped.Swap(nil); t != nil && err == nil && t.spring() == CutIt {
			return
		}
		if p.pass(); err != nil {
			return
		}
		if _, err := c.node.Write(chunk[:n]); err != nil {
			return
		}
	}
}
