// Package broker sends CloudEvents to NATS JetStream and Kafka through Watermill's publishers, and opens clients for
// those who read from a broker. It does not use the log, and opens connections only through the dialer that it is given.
package broker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/handlers/egress"
)

// maxLifetime is the age at which even a busy connection is replaced, because Kafka's client keeps state for every
// topic that it has ever seen.
const maxLifetime = 10 * time.Minute

// errPanicked is the error that a run shows after a panic. The stack trace goes only to the server's log.
var errPanicked = errors.New("something went wrong in Onset; its log has the cause")

// Refusal is a failure that concerns only one message. The connection remains usable.
type Refusal struct {
	error
	Final bool // the same message will always be refused
}

// publisher is an open connection. Its publish method returns once the broker has stored the message.
type publisher interface {
	publish(context.Context, envelope) error
	close()
}

var protocols = map[workflow.Protocol]func(workflow.Broker, *clientDialer) (publisher, error){
	workflow.NATS:  connectNATS,
	workflow.Kafka: connectKafka,
}

// Pool keeps a connection to each broker in use. Workspaces never share a connection.
type Pool struct {
	dialer  *egress.Dialer
	idle    time.Duration
	log     *slog.Logger
	closing sync.WaitGroup

	mu          sync.Mutex
	connections map[connectionKey]*connection
}

type connectionKey struct {
	workspace event.WorkspaceID
	broker    workflow.Broker
}

type connection struct {
	*clientDialer
	key     connectionKey
	opened  time.Time
	connect func() (publisher, error)
	sends   sync.WaitGroup // includes the sends that nobody waits for any more

	waiting int // the number of callers; the pool's lock guards waiting and expiry
	expiry  *time.Timer
}

// NewPool makes a pool that closes a connection after it has been idle for the given time.
func NewPool(dialer *egress.Dialer, idle time.Duration, log *slog.Logger) *Pool {
	return &Pool{dialer: dialer, idle: idle, log: log, connections: map[connectionKey]*connection{}}
}

// Publish returns once the broker has acknowledged the event, or ctx has ended.
func (p *Pool) Publish(ctx context.Context, workspace event.WorkspaceID, e Event) error {
	m, err := e.envelope()
	if err != nil {
		return &Refusal{err, true}
	}
	c, sent := p.acquire(connectionKey{workspace, e.Broker}), make(chan error, 1)
	c.sends.Go(func() {
		err := errPanicked
		panics.Log(p.log, "publishing to a broker", func() { err = c.send(ctx, m) })
		sent <- err
	})
	select {
	case err = <-sent:
	case <-ctx.Done(): // neither connecting nor Kafka's publisher takes a context
		err = ctx.Err()
	}
	_, refused := errors.AsType[*Refusal](err)
	p.release(c, err == nil || refused)
	return err
}

func (c *connection) send(ctx context.Context, m envelope) error {
	pub, err := c.connect()
	if err != nil {
		return err
	}
	return pub.publish(ctx, m)
}

func (p *Pool) acquire(key connectionKey) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.connections[key]
	if c != nil && (c.isCancelled() || time.Since(c.opened) > maxLifetime) {
		p.retire(c)
		c = nil
	}
	if c == nil {
		c = p.open(key)
	}
	c.waiting++
	return c
}

func (p *Pool) open(key connectionKey) *connection {
	c := &connection{clientDialer: newClientDialer(p.dialer), key: key, opened: time.Now()}
	c.connect = sync.OnceValues(func() (publisher, error) { return protocols[key.broker.Protocol](key.broker, c.clientDialer) })
	c.expiry = time.AfterFunc(p.idle, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if c.waiting == 0 && p.connections[key] == c {
			p.retire(c)
		}
	})
	p.connections[key] = c
	return c
}

func (p *Pool) release(c *connection, healthy bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.waiting--; healthy && p.connections[c.key] == c {
		c.expiry.Reset(p.idle)
	} else {
		p.retire(c)
	}
}

// retire removes a connection from the pool, and closes it once its last caller has left. Cancelling the dialer ends
// the abandoned sends, so that no message arrives late.
func (p *Pool) retire(c *connection) {
	if c.expiry.Stop(); p.connections[c.key] == c {
		delete(p.connections, c.key)
	}
	if c.waiting > 0 {
		return
	}
	c.cancel()
	p.closing.Go(func() {
		c.sends.Wait()
		panics.Log(p.log, "closing a broker's connection", func() {
			if pub, err := c.connect(); err == nil {
				pub.close()
			}
		})
	})
}

// Close ends every connection. No Publish may be under way.
func (p *Pool) Close() {
	p.mu.Lock()
	for _, c := range p.connections {
		p.retire(c)
	}
	p.mu.Unlock()
	p.closing.Wait()
}
