package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/IBM/sarama"
	wmkafka "github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/xdg-go/scram"

	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore/panics"
)

// maxKafkaMessage is just under Kafka's default limit. It also limits a batch, so with a higher value the broker could
// refuse a batch of small messages.
const maxKafkaMessage = 1 << 20

func init() {
	// The client allocates as much memory as a reply announces, and a server that is not Kafka may announce any size.
	// Real replies to a producer are small.
	sarama.MaxResponseSize = 8 << 20
	// The client's goroutines recover from a panic only if this is set. The send then times out, which retires its
	// connection.
	sarama.PanicHandler = func(cause any) { panics.Log(slog.Default(), "the Kafka client", func() { panic(cause) }) }
}

type kafka struct{ publisher *wmkafka.Publisher }

func connectKafka(b workflow.Broker, dialer *clientDialer) (_ publisher, err error) {
	c := sarama.NewConfig()
	c.ClientID, c.ChannelBufferSize = "onset", 64
	c.Net.Proxy.Enable, c.Net.Proxy.Dialer = true, dialer
	if c.Net.TLS.Config, err = TLSConfig(b); err != nil {
		return nil, err
	}
	c.Net.TLS.Enable = b.Encrypted
	configureSASL(c, b.Auth)
	// The client retries only enough to find a new leader. Further retries are left to the step's retry policy.
	c.Metadata.Full, c.Metadata.Retry.Max, c.Metadata.Retry.Backoff, c.Producer.Retry.Max = false, 2, 100*time.Millisecond, 1
	c.Producer.RequiredAcks, c.Producer.Return.Successes, c.Producer.MaxMessageBytes = sarama.WaitForAll, true, maxKafkaMessage
	c.Producer.Partitioner = sarama.NewMurmur2Partitioner // a key gets the same partition as with the Java client
	pub, err := wmkafka.NewPublisher(wmkafka.PublisherConfig{Brokers: strings.Split(b.Hosts, ","), Marshaler: keyedMarshaler{}, OverwriteSaramaConfig: c}, nil)
	return kafka{pub}, err
}

func (k kafka) publish(ctx context.Context, m envelope) error {
	m.SetContext(context.WithValue(ctx, keyedMarshaler{}, m.key))
	err := k.publisher.Publish(m.topic, m.Message)
	// The client's configuration was validated when it connected, and its Kafka version allows headers. So a
	// ConfigurationError here can only be about the message's size.
	if _, tooLarge := errors.AsType[sarama.ConfigurationError](err); tooLarge {
		return &Refusal{fmt.Errorf("the event has %d bytes, and the limit for Kafka is 1 MiB with the key and the headers", len(m.Payload)), true}
	} else if refused, answered := errors.AsType[sarama.KError](err); answered && !errors.Is(err, sarama.ErrOutOfBrokers) {
		return &Refusal{refused, refused == sarama.ErrInvalidTopic}
	}
	return err
}

func (k kafka) close() { _ = k.publisher.Close() }

// keyedMarshaler gives a Kafka record the key from its message's context. Watermill's own marshaler for keys would send
// all messages without a key to one partition.
type keyedMarshaler struct{}

func (keyedMarshaler) Marshal(topic string, m *message.Message) (*sarama.ProducerMessage, error) {
	record, err := wmkafka.DefaultMarshaler{}.Marshal(topic, m)
	if key := m.Context().Value(keyedMarshaler{}).(string); err == nil && key != "" {
		record.Key = sarama.StringEncoder(key)
	}
	return record, err
}

var scramHashes = map[string]scram.HashGeneratorFcn{"scram-sha-256": scram.SHA256, "scram-sha-512": scram.SHA512}

func configureSASL(c *sarama.Config, auth workflow.BrokerAuth) {
	sasl := &c.Net.SASL
	sasl.Enable, sasl.User, sasl.Password, sasl.Mechanism = auth.Username != "", auth.Username, auth.Password, sarama.SASLTypePlaintext
	if hash, found := scramHashes[auth.Mechanism]; found {
		sasl.Mechanism = sarama.SASLMechanism(strings.ToUpper(auth.Mechanism))
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: hash} }
	}
}

type scramClient struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

// Begin starts a SCRAM conversation. It hides the library's error, because that error quotes the password.
func (s *scramClient) Begin(user, password, authorizeAs string) error {
	client, err := s.hash.NewClient(user, password, authorizeAs)
	if err != nil {
		return errors.New("the username or the password has a character that SCRAM forbids")
	}
	s.ClientConversation = client.NewConversation()
	return nil
}
