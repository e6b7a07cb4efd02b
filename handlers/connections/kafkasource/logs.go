package kafkasource

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/connections/stream"
)

// A change of leader takes a moment, and is not reported as a failure unless it outlasts these tries.
const (
	tries      = 6
	retryPause = 500 * time.Millisecond
)

// These stand for a time in a request for offsets.
const (
	earliest = -2
	latest   = -1
)

// readCommitted makes the latest offset the first that an open transaction holds back.
const readCommitted = 1

func (c *client) Logs(ctx context.Context) ([]stream.Log, error) {
	for try := 1; ; try++ {
		logs, err := c.survey(ctx)
		if !kerr.IsRetriable(err) || try == tries || ctx.Err() != nil {
			return logs, err
		}
		wakeup.Sleep(ctx, retryPause)
	}
}

// led is the partitions that one broker leads, by topic.
type led map[string][]int32

func (c *client) survey(ctx context.Context) (sorted []stream.Log, _ error) {
	logs, leaders, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	for _, leader := range slices.Sorted(maps.Keys(leaders)) {
		for _, at := range []int64{earliest, latest} {
			if err := c.listOffsets(ctx, leader, leaders[leader], at, logs); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		sorted = append(sorted, logs[name])
	}
	return sorted, nil
}

// describe returns the topics that exist, without their offsets.
func (c *client) describe(ctx context.Context) (map[string]stream.Log, map[int32]led, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range c.topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	reply, err := request.RequestWith(ctx, c.kafka)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot connect to the broker: %w", err)
	}
	logs, leaders := map[string]stream.Log{}, map[int32]led{}
	for _, t := range reply.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); t.Topic == nil || errors.Is(err, kerr.UnknownTopicOrPartition) {
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("cannot describe the topic %s: %w", *t.Topic, err)
		}
		log := stream.Log{Name: *t.Topic, Topics: []string{*t.Topic}, Partitions: make([]stream.Span, len(t.Partitions))}
		if t.TopicID != [16]byte{} {
			log.ID = hex.EncodeToString(t.TopicID[:])
		}
		for _, p := range t.Partitions {
			if p.Leader < 0 {
				return nil, nil, fmt.Errorf("cannot read the topic %s: %w", log.Name, kerr.LeaderNotAvailable)
			} else if leaders[p.Leader] == nil {
				leaders[p.Leader] = led{}
			}
			leaders[p.Leader][log.Name] = append(leaders[p.Leader][log.Name], p.Partition)
		}
		logs[log.Name] = log
	}
	return logs, leaders, nil
}

// listOffsets fills in the earliest or the latest offsets of the partitions that one broker leads.
func (c *client) listOffsets(ctx context.Context, leader int32, partitions led, at int64, logs map[string]stream.Log) error {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	for name, numbers := range partitions {
		topic := kmsg.ListOffsetsRequestTopic{Topic: name}
		for _, number := range numbers {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = number, at
			topic.Partitions = append(topic.Partitions, p)
		}
		request.Topics = append(request.Topics, topic)
	}
	reply, err := c.kafka.Broker(int(leader)).RetriableRequest(ctx, request)
	if err != nil {
		return fmt.Errorf("cannot connect to the broker %d, which leads a partition: %w", leader, err)
	}
	for _, t := range reply.(*kmsg.ListOffsetsResponse).Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("cannot list the offsets of the topic %s: %w", t.Topic, err)
			} else if span := &logs[t.Topic].Partitions[p.Partition]; at == earliest {
				span.First = p.Offset
			} else {
				span.End = p.Offset
			}
		}
	}
	return nil
}
