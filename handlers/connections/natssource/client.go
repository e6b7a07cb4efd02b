// Package natssource reads JetStream streams for connections of the kind nats. Its consumers are ephemeral and acknowledge nothing.
package natssource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/handlers/broker"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/connections/stream"
	"github.com/onset-engine/onset/handlers/egress"
)

// Kind returns the kind nats.
func Kind() stream.Kind {
	return stream.Kind{Open: open, Missing: "No JetStream stream holds the subject %s."}
}

const (
	requestTimeout = 10 * time.Second
	// closeTimeout bounds the deletion of consumers. The server deletes any that are left.
	closeTimeout = time.Second
	// buffered is how many deliveries can gather while the last ones are stored.
	buffered = connections.PageChanges
)

type client struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	subjects []string

	// alive ends when the client is closed, or with the first failure that no reply reports.
	alive context.Context
	end   context.CancelCauseFunc

	pulls      []*pull
	pulling    sync.WaitGroup
	deliveries chan stream.Delivery
	room       *semaphore.Weighted // bounds the bytes of those deliveries
}

func open(ctx context.Context, b workflow.Broker, dialer *egress.Dialer, subjects []string) (_ stream.Client, err error) {
	c := &client{subjects: subjects, deliveries: make(chan stream.Delivery, buffered), room: semaphore.NewWeighted(connections.PageBytes)}
	c.alive, c.end = context.WithCancelCause(context.Background())
	if c.conn, err = broker.DialNATS(ctx, b, dialer, c.end); err != nil {
		return nil, err
	}
	if c.js, err = jetstream.New(c.conn, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		c.conn.Close()
	}
	return c, err
}

// request runs calls to the server. A call that the server forbids gets no reply, so it ends when the server reports that.
func (c *client) request(ctx context.Context, calls func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(c.alive, cancel)()
	err := calls(ctx)
	if errors.Is(err, nats.ErrNoResponders) {
		return errors.New("JetStream is not enabled on the server, or not for this account")
	} else if err != nil {
		return cmp.Or(context.Cause(c.alive), err)
	}
	return nil
}

func (c *client) Logs(ctx context.Context) (sorted []stream.Log, _ error) {
	logs := map[string]stream.Log{}
	for _, subject := range c.subjects {
		if err := c.request(ctx, func(ctx context.Context) error { return c.find(ctx, subject, logs) }); err != nil {
			return nil, fmt.Errorf("cannot read the subject %s: %w", subject, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		sorted = append(sorted, logs[name])
	}
	return sorted, nil
}

// find adds the streams that hold a subject to the logs.
func (c *client) find(ctx context.Context, subject string, logs map[string]stream.Log) (refused error) {
	streams := c.js.ListStreams(ctx, jetstream.WithStreamListSubject(subject))
	for info := range streams.Info() {
		if info.Config.Retention != jetstream.LimitsPolicy {
			refused = fmt.Errorf("the stream %s has the retention %s, which removes messages that Onset may have to read again; use a stream with the retention Limits", info.Config.Name, info.Config.Retention)
		}
		logs[info.Config.Name] = stream.Log{
			Name: info.Config.Name, ID: strconv.FormatInt(info.Created.UnixMilli(), 10),
			Topics: append(logs[info.Config.Name].Topics, subject), Partitions: []stream.Span{spanOf(info)},
		}
	}
	return cmp.Or(streams.Err(), refused)
}

func spanOf(info *jetstream.StreamInfo) stream.Span {
	return stream.Span{First: int64(max(1, info.State.FirstSeq)), End: int64(info.State.LastSeq) + 1}
}

func (c *client) Follow(ctx context.Context, positions []stream.Position) error {
	logs, err := c.Logs(ctx)
	if err != nil {
		return err
	}
	for _, at := range positions {
		i := slices.IndexFunc(logs, func(log stream.Log) bool { return log.Name == at.Log && log.ID == at.ID })
		if i < 0 {
			return stream.ErrMoved
		}
		p := &pull{client: c, name: at.Log, subjects: logs[i].Topics, next: at.Next[0]}
		if err := c.request(ctx, p.create); err != nil {
			return fmt.Errorf("cannot make a consumer of the stream %s: %w", at.Log, err)
		}
		c.pulls = append(c.pulls, p)
		c.pulling.Go(func() { c.end(panics.Catch(p.run)) })
	}
	return nil
}

func (c *client) Fetch(ctx context.Context) (deliveries []stream.Delivery, _ error) {
	select {
	case d := <-c.deliveries:
		deliveries = append(deliveries, d)
	case <-c.alive.Done():
	case <-ctx.Done():
	}
	failure := context.Cause(c.alive)
	for range len(c.deliveries) {
		deliveries = append(deliveries, <-c.deliveries)
	}
	for _, d := range deliveries {
		c.room.Release(weight(d.Message))
	}
	return deliveries, failure
}

// weight returns the room that a message takes while it waits to be fetched.
func weight(m *stream.Message) int64 {
	if m == nil {
		return 0
	}
	return int64(min(len(m.Value), connections.PageBytes))
}

func (c *client) Close() {
	c.end(nil)
	c.pulling.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for _, p := range c.pulls {
		_ = c.js.DeleteConsumer(ctx, p.name, p.consumer.CachedInfo().Name)
	}
	c.conn.Close()
}
