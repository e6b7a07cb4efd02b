package natssource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/connections/stream"
)

const (
	pullWait = time.Second
	// maxPull bounds the messages that are asked for at once. Fewer are asked for if the stream's messages are large.
	maxPull = 1000
	// abandonedAfter is when the server deletes a consumer that nobody pulls from.
	abandonedAfter = time.Minute
)

// pull reads one stream. It has one consumer for all of its subjects, which keeps their messages in order.
type pull struct {
	client   *client
	name     string
	subjects []string

	stream    jetstream.Stream
	consumer  jetstream.Consumer
	next      int64
	delivered uint64 // by the consumer, which numbers its deliveries
}

func (p *pull) create(ctx context.Context) (err error) {
	config := jetstream.ConsumerConfig{
		Description: "Onset", DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(p.next),
		AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: abandonedAfter, MemoryStorage: true, Replicas: 1,
	}
	if len(p.subjects) == 1 { // a server before 2.10 takes only one filter
		config.FilterSubject = p.subjects[0]
	}
	if p.stream, err = p.client.js.Stream(ctx, p.name); err == nil {
		p.consumer, err = p.stream.CreateConsumer(ctx, config)
	}
	return err
}

func (p *pull) run() (err error) {
	for err == nil {
		err = p.step()
	}
	for _, gone := range []error{jetstream.ErrStreamNotFound, jetstream.ErrConsumerNotFound, jetstream.ErrConsumerDeleted, jetstream.ErrConsumerLeadershipChanged, nats.ErrNoResponders} {
		if errors.Is(err, gone) {
			return stream.ErrMoved
		}
	}
	return fmt.Errorf("cannot read the stream %s: %w", p.name, err)
}

// step pulls once. It first looks at the stream, because a consumer passes over removed messages without a word.
func (p *pull) step() error {
	var info *jetstream.StreamInfo
	if err := p.client.request(p.client.alive, func(ctx context.Context) (err error) {
		info, err = p.stream.Info(ctx)
		return err
	}); err != nil {
		return err
	}
	span := spanOf(info)
	if p.next < span.First {
		return stream.ErrMoved
	}
	average := info.State.Bytes/max(1, info.State.Msgs) + 1
	wanted := int(min(maxPull, connections.PageBytes/average+1))
	received, err := p.receive(wanted)
	if err != nil || received == wanted {
		return err
	}
	return p.catchUp(span.End)
}

func (p *pull) receive(wanted int) (received int, _ error) {
	batch, err := p.consumer.Fetch(wanted, jetstream.FetchMaxWait(pullWait))
	for err == nil {
		select {
		case m, more := <-batch.Messages():
			if !more {
				return received, batch.Error()
			}
			received, err = received+1, p.accept(m)
		case <-p.client.alive.Done():
			err = context.Cause(p.client.alive)
		}
	}
	return received, err
}

func (p *pull) accept(m jetstream.Msg) error {
	about, err := m.Metadata()
	if err != nil {
		return err
	} else if p.delivered++; about.Sequence.Consumer != p.delivered || int64(about.Sequence.Stream) < p.next {
		return stream.ErrMoved // a delivery was lost on the way, or repeated
	} else if !slices.ContainsFunc(p.subjects, func(pattern string) bool { return matches(pattern, m.Subject()) }) {
		return p.deliver(int64(about.Sequence.Stream)+1, nil)
	}
	message := &stream.Message{Topic: m.Subject(), Value: m.Data(), At: about.Timestamp, Headers: map[string]string{}}
	for name, values := range m.Headers() {
		message.Headers[name] = strings.Join(values, ", ")
	}
	return p.deliver(int64(about.Sequence.Stream)+1, message)
}

// catchUp moves to where the stream ended before the last pull, if the consumer has nothing left. Without that, the position of a
// quiet subject would fall behind the stream's retention.
func (p *pull) catchUp(end int64) error {
	var info *jetstream.ConsumerInfo
	err := p.client.request(p.client.alive, func(ctx context.Context) (err error) {
		info, err = p.consumer.Info(ctx)
		return err
	})
	switch {
	case err != nil:
		return err
	case info.Delivered.Consumer != p.delivered:
		return stream.ErrMoved
	case info.NumPending == 0 && p.next < end:
		return p.deliver(end, nil)
	}
	return nil
}

func (p *pull) deliver(next int64, m *stream.Message) error {
	if p.client.room.Acquire(p.client.alive, weight(m)) != nil {
		return context.Cause(p.client.alive)
	}
	select {
	case p.client.deliveries <- stream.Delivery{Log: p.name, Next: next, Message: m}:
		p.next = next
		return nil
	case <-p.client.alive.Done():
		return context.Cause(p.client.alive)
	}
}

// matches reports whether a subject fits a pattern, in which * is one word and > is all that follow.
func matches(pattern, subject string) bool {
	words := strings.Split(subject, ".")
	for wanted := range strings.SplitSeq(pattern, ".") {
		if len(words) == 0 || wanted != words[0] && wanted != "*" && wanted != ">" {
			return false
		} else if wanted == ">" {
			return true
		}
		words = words[1:]
	}
	return len(words) == 0
}
