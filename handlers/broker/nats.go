package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	wmnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	"github.com/nats-io/nats.go"

	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/egress"
)

// messageTooLarge is JetStream's code for a message over its stream's limit.
const messageTooLarge nats.ErrorCode = 10054

type jetStream struct {
	conn *nats.Conn

	mu      sync.Mutex
	waiting map[*envelope]context.CancelCauseFunc
}

func connectNATS(b workflow.Broker, dialer *clientDialer) (_ publisher, err error) {
	j := &jetStream{waiting: map[*envelope]context.CancelCauseFunc{}}
	j.conn, err = dialNATS(b, dialer, j.onAsyncError)
	return j, err
}

// DialNATS opens a connection that does not reconnect. The context bounds only the opening. The server reports a missing
// permission to onError, and not in a reply.
func DialNATS(ctx context.Context, b workflow.Broker, dialer *egress.Dialer, onError func(error)) (*nats.Conn, error) {
	own := newClientDialer(dialer)
	defer context.AfterFunc(ctx, own.cancel)()
	conn, err := dialNATS(b, own, func(_ *nats.Conn, _ *nats.Subscription, err error) { onError(err) })
	if err != nil {
		own.cancel()
	}
	return conn, err
}

// dialNATS leaves reconnecting to its caller, because the client would buffer messages while it reconnects, and send
// them after their attempts had been abandoned.
func dialNATS(b workflow.Broker, dialer *clientDialer, onError nats.ErrHandler) (*nats.Conn, error) {
	secure, err := TLSConfig(b)
	if err != nil {
		return nil, err
	}
	options := []nats.Option{
		nats.Name("onset"), nats.SetCustomDialer(dialer), nats.SkipHostLookup(), nats.NoReconnect(), nats.Timeout(egress.DialTimeout),
		nats.ClosedHandler(func(*nats.Conn) { dialer.cancel() }), nats.ErrorHandler(onError),
		nats.UserInfo(b.Auth.Username, b.Auth.Password), nats.Token(b.Auth.Token),
	}
	if b.Auth.Credentials != "" {
		options = append(options, nats.UserCredentialBytes([]byte(b.Auth.Credentials)))
	}
	if secure != nil {
		options = append(options, nats.Secure(secure))
	}
	return nats.Connect(b.Hosts, options...)
}

func (j *jetStream) publish(ctx context.Context, m envelope) error {
	ctx, done := j.await(ctx, &m)
	defer done()
	// Watermill's publisher takes a context only in its settings. It is cheap, so each message gets a new publisher.
	pub, err := wmnats.NewPublisherWithNatsConn(j.conn, wmnats.PublisherPublishConfig{
		Marshaler: &wmnats.NATSMarshaler{}, SubjectCalculator: wmnats.DefaultSubjectCalculator,
		JetStream: wmnats.JetStreamConfig{PublishOptions: []nats.PubOpt{nats.MsgId(m.UUID), nats.Context(ctx)}},
	}, nil)
	if err == nil {
		err = pub.Publish(m.topic, m.Message)
	}
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return j.explain(err, m)
}

func (j *jetStream) await(ctx context.Context, m *envelope) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiting[m] = cancel
	return ctx, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.waiting, m)
		cancel(nil)
	}
}

// onAsyncError fails the publishes that wait on a forbidden subject. The server reports that error separately, and not
// in a reply.
func (j *jetStream) onAsyncError(_ *nats.Conn, _ *nats.Subscription, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for m, cancel := range j.waiting {
		if strings.Contains(err.Error(), fmt.Sprintf("%q", m.topic)) || strings.Contains(err.Error(), "for Subscription") {
			cancel(&Refusal{err, false})
		}
	}
}

func (j *jetStream) explain(err error, m envelope) error {
	switch refused, answered := errors.AsType[*nats.APIError](err); {
	case errors.Is(err, nats.ErrNoStreamResponse):
		return &Refusal{fmt.Errorf("no JetStream stream holds the subject %s; add it to one", m.topic), false}
	case errors.Is(err, nats.ErrMaxPayload):
		return &Refusal{fmt.Errorf("the event has %d bytes, and the broker takes %d with the headers", len(m.Payload), j.conn.MaxPayload()), true}
	case answered:
		return &Refusal{fmt.Errorf("the broker refused the event: %s", refused.Description), refused.ErrorCode == messageTooLarge}
	}
	return err
}

func (j *jetStream) close() { j.conn.Close() }
