package connection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/workflow"
)

// maxTopics bounds the topics of one connection.
const maxTopics = 1000

// MessageFormat is how the messages of a stream are written.
type MessageFormat string

// The formats.
const (
	PlainJSON   MessageFormat = "json"
	CloudEvents MessageFormat = "cloudevents"
	Debezium    MessageFormat = "debezium"
)

// Start is where a connection begins to read a topic.
type Start string

// The places to start.
const (
	Earliest Start = "earliest"
	Latest   Start = "latest"
)

// StreamSettings are the settings of the kinds kafka and nats.
type StreamSettings struct {
	Broker       string        `json:"broker,omitzero" doc:"For kafka and nats: kafka://host:9092 or nats://host:4222; kafka+tls and nats+tls encrypt; more hosts follow after commas"`
	Topics       []string      `json:"topics,omitempty" doc:"Kafka topics, or subjects that JetStream streams hold, which may have wildcards"`
	Format       MessageFormat `json:"format,omitzero" enum:"json,cloudevents,debezium" doc:"For kafka and nats; default json"`
	Start        Start         `json:"start,omitzero" enum:"earliest,latest" doc:"For kafka and nats: where to begin in a topic; default earliest"`
	FireExisting bool          `json:"fire_existing,omitzero" doc:"For kafka and nats: let the messages that a topic already has fire triggers. By default they are stored silently."`
	Unversioned  bool          `json:"unversioned,omitzero" doc:"For cloudevents and debezium: apply messages in the order of their topic, without the version that the format gives"`
}

func (s *StreamSettings) check(d *Definition) error {
	switch {
	case d.URL != "":
		return refusal.Field("url", "is not a setting of a connection of the kind %s; give the address in broker", d.Kind)
	case s.Broker == "":
		return refusal.Field("broker", "is required, such as %s://host", d.Kind)
	case !slices.Contains([]Start{"", Earliest, Latest}, s.Start):
		return refusal.Field("start", "is earliest or latest")
	case s.FireExisting && s.Start == Latest:
		return refusal.Field("fire_existing", "has no effect if start is latest, which reads no existing message")
	}
	if !strings.Contains(s.Broker, "{{") {
		if _, err := d.ParseBroker(); err != nil {
			return err
		}
	}
	return cmp.Or(d.Auth.forBroker().Check(), d.TLS.Check(), s.checkTopics(workflow.Protocol(d.Kind)), s.checkFormat(d.Map))
}

// ParseBroker returns the broker of a definition whose secrets are filled in.
func (d *Definition) ParseBroker() (workflow.Broker, error) {
	broker, err := workflow.BrokerAt(d.Broker, d.Auth.forBroker(), d.TLS)
	if err != nil {
		return broker, refusal.Field("broker", "%v", err)
	} else if broker.Protocol != workflow.Protocol(d.Kind) {
		return broker, refusal.Field("broker", "is an address of %s, but the connection's kind is %s", broker.Protocol, d.Kind)
	}
	return broker, nil
}

func (s *StreamSettings) checkTopics(protocol workflow.Protocol) error {
	if len(s.Topics) == 0 {
		return refusal.Field("topics", `is required, such as ["shop.orders"]`)
	} else if len(s.Topics) > maxTopics {
		return refusal.Field("topics", "has more than the limit of %d topics", maxTopics)
	}
	for i, topic := range s.Topics {
		err := protocol.CheckTopic(topic)
		if plain := withoutWildcards(topic); protocol == workflow.NATS && strings.ContainsAny(topic, "*>") {
			if err = protocol.CheckTopic(plain); err != nil {
				err = fmt.Errorf("%q is not a subject: after a plain first word, any word may be '*', and the last may be '>'", topic)
			}
		}
		if slices.Contains(s.Topics[:i], topic) {
			err = fmt.Errorf("%q is listed twice", topic)
		}
		if err != nil {
			return refusal.Field(fmt.Sprintf("topics[%d]", i), "%v", err)
		}
	}
	return nil
}

// withoutWildcards puts a word in the place of each wildcard that a subject may have. A wildcard as the first word would also
// match the broker's own subjects.
func withoutWildcards(subject string) string {
	words := strings.Split(subject, ".")
	for i := 1; i < len(words); i++ {
		if words[i] == "*" || words[i] == ">" && i == len(words)-1 {
			words[i] = "a"
		}
	}
	return strings.Join(words, ".")
}

func (s *StreamSettings) checkFormat(m *Map) error {
	switch {
	case !slices.Contains([]MessageFormat{"", PlainJSON, CloudEvents, Debezium}, s.Format):
		return refusal.Field("format", "is json, cloudevents or debezium")
	case s.Unversioned && m != nil && m.Version != "":
		return refusal.Field("unversioned", "cannot be set together with map.version")
	case s.Format != Debezium:
		return m.require()
	case m != nil && m.Each != "":
		return refusal.Field("map.each", "does not apply to the format debezium, whose item is the row")
	}
	return nil
}

func (s *StreamSettings) templates(d *Definition) []template {
	return append(d.tlsTemplates(), template{"broker", &s.Broker, false}, template{"auth.username", &d.Auth.Username, false},
		template{"auth.password", &d.Auth.Password, true}, template{"auth.token", &d.Auth.Token, true}, template{"auth.credentials", &d.Auth.Credentials, true})
}

// WithoutVersion returns the map for a tombstone, which has only a key and so cannot give a version.
func (m *Map) WithoutVersion() *Map {
	part := *m
	part.version = nil
	return &part
}

// WithoutID returns the map with the default for id.
func (m *Map) WithoutID() *Map {
	part := *m
	part.id = nil
	return &part
}
