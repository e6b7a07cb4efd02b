// Package kafkasource reads Kafka topics for connections of the kind kafka. It joins no consumer group, and reads only what
// transactions have committed.
package kafkasource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/broker"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/connections/stream"
	"github.com/onset-engine/onset/handlers/egress"
)

// Kind returns the kind kafka.
func Kind() stream.Kind { return stream.Kind{Open: open, Missing: "The topic %s does not exist."} }

type client struct {
	kafka  *kgo.Client
	topics []string
}

func open(_ context.Context, b workflow.Broker, dialer *egress.Dialer, topics []string) (stream.Client, error) {
	kafka, err := broker.NewKafkaConsumer(b, dialer,
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxBytes(connections.PageBytes), kgo.FetchMaxWait(500*time.Millisecond), kgo.RequestRetries(1), kgo.MetadataMinAge(time.Second))
	return &client{kafka, topics}, err
}

func (c *client) Follow(_ context.Context, positions []stream.Position) error {
	offsets := map[string]map[int32]kgo.Offset{}
	for _, p := range positions {
		offsets[p.Log] = map[int32]kgo.Offset{}
		for partition, next := range p.Next {
			offsets[p.Log][int32(partition)] = kgo.NewOffset().At(next)
		}
	}
	c.kafka.AddConsumePartitions(offsets)
	return nil
}

func (c *client) Fetch(ctx context.Context) (deliveries []stream.Delivery, failure error) {
	c.kafka.PollRecords(ctx, connections.PageChanges).EachPartition(func(p kgo.FetchTopicPartition) {
		for _, r := range p.Records {
			deliveries = append(deliveries, stream.Delivery{Log: p.Topic, Partition: int(p.Partition), Next: r.Offset + 1, Message: messageOf(r)})
		}
		switch lost, truncated := errors.AsType[*kgo.ErrDataLoss](p.Err); {
		case p.Err == nil, errors.Is(p.Err, ctx.Err()):
		case truncated:
			deliveries = append(deliveries, stream.Delivery{Log: p.Topic, Partition: int(p.Partition), Next: lost.ResetTo, Truncated: true})
		case errors.Is(p.Err, kerr.OffsetOutOfRange), errors.Is(p.Err, kerr.UnknownTopicID), errors.Is(p.Err, kerr.UnknownTopicOrPartition):
			failure = cmp.Or(failure, stream.ErrMoved)
		default:
			failure = fmt.Errorf("cannot read the topic %s: %w", p.Topic, p.Err)
		}
	})
	return deliveries, failure
}

// messageOf returns nil for the marker that ends a transaction.
func messageOf(r *kgo.Record) *stream.Message {
	if r.Attrs.IsControl() {
		return nil
	}
	m := &stream.Message{Topic: r.Topic, Key: r.Key, Value: r.Value, Tombstone: r.Value == nil, At: r.Timestamp, Headers: map[string]string{}}
	for _, header := range r.Headers {
		m.Headers[header.Key] = string(header.Value)
	}
	return m
}

func (c *client) Close() { c.kafka.Close() }
