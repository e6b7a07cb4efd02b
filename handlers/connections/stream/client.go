// Package stream reads a broker's topics into a connection. It has what Kafka and NATS JetStream share: the cursor, the formats
// of messages, and the reader. The cursor is the only position, so the broker keeps none.
package stream

import (
	"context"
	"errors"
	"time"

	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/egress"
)

// ErrMoved says that a client cannot go on from where it is. The reader then looks at the broker again, and opens a new client.
var ErrMoved = errors.New("the position in the stream is no longer valid")

// Open makes a client for some topics.
type Open func(ctx context.Context, b workflow.Broker, dialer *egress.Dialer, topics []string) (Client, error)

// Client is a connection to a broker. Logs may be called while Fetch is under way.
type Client interface {
	// Logs returns the logs that hold the topics, sorted by name. A topic that does not exist has none.
	Logs(context.Context) ([]Log, error)
	// Follow starts to read each position's log. It is called once.
	Follow(context.Context, []Position) error
	// Fetch waits for deliveries, and returns none if the context ends first. With an error, it returns those that came before.
	Fetch(context.Context) ([]Delivery, error)
	Close()
}

// Log is a Kafka topic, or a JetStream stream, which has one partition.
type Log struct {
	Name string
	// ID changes when the log is made anew. It is empty if the broker cannot tell.
	ID string
	// Topics are those of the connection's topics that the log holds.
	Topics     []string
	Partitions []Span
}

// Span is the offsets that a partition has: from First, to just before End.
type Span struct{ First, End int64 }

// Delivery moves the position in one partition.
type Delivery struct {
	Log       string
	Partition int
	Next      int64
	// Message is at the offset before Next. It is nil if the offsets up to Next hold nothing for the connection.
	Message *Message
	// Truncated says that the broker has lost messages that it had delivered.
	Truncated bool
}

// Message is a message as a broker delivers it.
type Message struct {
	Topic      string // or subject
	Key, Value []byte
	Tombstone  bool
	Headers    map[string]string
	At         time.Time
}
