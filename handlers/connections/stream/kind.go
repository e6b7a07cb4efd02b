package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/connections"
)

// reopenPause keeps a reader from opening one client after another without a break.
const reopenPause = 200 * time.Millisecond

// checkWait is how long a check waits for the broker to refuse a read.
const checkWait = 2500 * time.Millisecond

// Kind is a kind of connection that reads from a broker.
type Kind struct {
	Open Open
	// Missing is the sentence for a topic that does not exist, with %s for the topic.
	Missing string
}

// connect opens a client, and returns the logs that it finds.
func (k Kind) connect(ctx context.Context, src connections.Source) (Client, []Log, error) {
	b, err := src.ParseBroker()
	if err != nil {
		return nil, nil, err
	}
	client, err := k.Open(ctx, b, src.Dialer, src.Topics)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot connect to the broker: %w", err)
	}
	logs, err := client.Logs(ctx)
	if err != nil {
		client.Close()
		return nil, nil, err
	}
	return client, logs, nil
}

// missing returns a sentence for each topic that no log holds.
func (k Kind) missing(topics []string, logs []Log) (sentences []string) {
	for _, topic := range topics {
		if !slices.ContainsFunc(logs, func(log Log) bool { return slices.Contains(log.Topics, topic) }) {
			sentences = append(sentences, fmt.Sprintf(k.Missing, topic))
		}
	}
	return sentences
}

// Check implements connections.Kind. It reads from the end of each log for a moment, because a broker may let a user see a topic
// and still refuse its messages.
func (k Kind) Check(ctx context.Context, src connections.Source) (findings []connection.Finding) {
	client, logs, err := k.connect(ctx, src)
	if err != nil {
		return []connection.Finding{{Message: err.Error()}}
	}
	defer client.Close()
	for _, sentence := range k.missing(src.Topics, logs) {
		findings = append(findings, connection.Finding{Message: sentence})
	}
	var ends []Position
	for _, log := range logs {
		ends = append(ends, start(log, connection.Latest, true))
	}
	if err = client.Follow(ctx, ends); err == nil && ends != nil {
		_, err = fetch(ctx, client, checkWait)
	}
	if err != nil && !errors.Is(err, ErrMoved) {
		findings = append(findings, connection.Finding{Message: err.Error()})
	}
	return findings
}

// Retrier implements connections.Kind.
func (Kind) Retrier(src connections.Source) connections.Retrier {
	return func(_ context.Context, m connection.Message) (connections.Retried, error) {
		decoded := decode(&src.Definition, m, src.Now)
		if decoded.gap != "" {
			return connections.Retried{}, errors.New(decoded.gap)
		}
		return connections.Retried{Changes: decoded.Changes}, nil
	}
}

// Read implements connections.Reader.
func (k Kind) Read(ctx context.Context, sink *connections.Sink) error {
	for ctx.Err() == nil {
		if err := k.readOnce(ctx, sink); !errors.Is(err, ErrMoved) {
			return err
		}
		wakeup.Sleep(ctx, reopenPause)
	}
	return context.Cause(ctx)
}

func (k Kind) readOnce(ctx context.Context, sink *connections.Sink) error {
	client, logs, err := k.connect(ctx, sink.Source)
	if err != nil {
		return err
	}
	defer client.Close()
	r := &reader{sink: sink, client: client}
	if err := r.begin(ctx, logs, k.missing(sink.Topics, logs)); err != nil {
		return err
	}
	return r.run(ctx)
}
