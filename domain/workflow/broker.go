package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/onset-engine/onset/domain/refusal"
)

// Protocol is the kind of a broker.
type Protocol string

// The protocols.
const (
	NATS  Protocol = "nats"
	Kafka Protocol = "kafka"
)

// Limits on where a publish step sends.
const (
	maxBrokerHosts = 16
	maxTopic       = 249
)

// Broker has everything that is needed to connect to a broker. Equal Broker values can share a
// connection.
type Broker struct {
	Protocol  Protocol
	Encrypted bool
	Hosts     string // sorted host:port pairs, separated by commas
	Auth      BrokerAuth
	TLS       BrokerTLS
}

// BrokerAuth is how Onset signs in to a broker.
type BrokerAuth struct {
	Username    string `json:"username,omitzero"`
	Password    string `json:"password,omitzero" doc:"{{ secret('name') }}"`
	Mechanism   string `json:"mechanism,omitzero" enum:"plain,scram-sha-256,scram-sha-512" doc:"Kafka's SASL mechanism; default plain"`
	Token       string `json:"token,omitzero" doc:"NATS: {{ secret('name') }}"`
	Credentials string `json:"credentials,omitzero" doc:"NATS: {{ secret('name') }}, the text of a .creds file"`
}

// BrokerTLS has optional TLS settings for a broker. Each value is in PEM format.
type BrokerTLS struct {
	CA          string `json:"ca,omitzero" doc:"The authorities to trust, in place of the system's"`
	Certificate string `json:"certificate,omitzero" doc:"The certificate that Onset presents for mutual TLS"`
	Key         string `json:"key,omitzero" doc:"{{ secret('name') }}"`
}

var (
	brokerSchemes = map[string]Broker{
		"nats": {Protocol: NATS}, "nats+tls": {Protocol: NATS, Encrypted: true}, "tls": {Protocol: NATS, Encrypted: true},
		"kafka": {Protocol: Kafka}, "kafka+tls": {Protocol: Kafka, Encrypted: true},
	}
	usualPorts = map[Protocol]string{NATS: "4222", Kafka: "9092"}

	errBrokerAddress = errors.New("must be an address such as nats://host:4222 or kafka://host:9092, with nats+tls or kafka+tls for TLS, and any more hosts after commas")
)

// parseBroker parses a broker's address. Its errors never repeat the address, which can come from a
// secret.
func parseBroker(address string) (Broker, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	broker, known := brokerSchemes[strings.ToLower(scheme)]
	switch {
	case !known:
		return broker, errBrokerAddress
	case strings.Contains(rest, "@"):
		return broker, errors.New("holds credentials; give them in auth, from {{ secret('name') }}")
	case strings.Count(rest, ",") >= maxBrokerHosts:
		return broker, fmt.Errorf("has more than the limit of %d hosts", maxBrokerHosts)
	}
	var hosts []string
	for written := range strings.SplitSeq(rest, ",") {
		host, valid := withPort(strings.TrimPrefix(strings.TrimSpace(written), scheme+"://"), usualPorts[broker.Protocol])
		if !valid {
			return broker, errBrokerAddress
		}
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	broker.Hosts = strings.Join(slices.Compact(hosts), ",")
	return broker, nil
}

// BrokerAt returns the broker at an address, with the settings that go with it.
func BrokerAt(address string, auth BrokerAuth, tls BrokerTLS) (Broker, error) {
	broker, err := parseBroker(address)
	broker.Auth, broker.TLS = auth, tls
	return broker, cmp.Or(err, broker.check())
}

func withPort(host, usual string) (_ string, valid bool) {
	host = strings.TrimSuffix(host, "/")
	parsed, err := url.Parse("//" + host)
	if err != nil || parsed.Host != host || parsed.Hostname() == "" || host[0] != '[' && strings.Count(host, ":") > 1 {
		return "", false
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), usual), 10, 16)
	return net.JoinHostPort(strings.ToLower(parsed.Hostname()), strconv.FormatUint(port, 10)), err == nil && port > 0
}

func (b Broker) queue() Queue { return HostQueue(&url.URL{Scheme: string(b.Protocol), Host: b.Hosts}) }

// check refuses settings that the address would leave unused.
func (b Broker) check() error {
	switch {
	case b.TLS != BrokerTLS{} && !b.Encrypted:
		return fmt.Errorf("is not encrypted, though tls is set; begin it with %s+tls://", b.Protocol)
	case b.Protocol == Kafka && b.Auth.Token+b.Auth.Credentials != "":
		return errors.New("is Kafka, whose auth takes a username and a password, and no token or credentials")
	case b.Protocol == NATS && b.Auth.Mechanism != "":
		return errors.New("is NATS, whose auth takes no mechanism")
	}
	return nil
}

// Check refuses settings that do not make one way to sign in.
func (a BrokerAuth) Check() error {
	ways := slices.DeleteFunc([]string{a.Password, a.Token, a.Credentials}, func(way string) bool { return way == "" })
	switch {
	case len(ways) > 1:
		return refusal.Field("auth", "takes one of password, token and credentials")
	case (a.Username == "") != (a.Password == ""), a.Mechanism != "" && a.Username == "":
		return refusal.Field("auth", "needs both a username and a password")
	case !slices.Contains([]string{"", "plain", "scram-sha-256", "scram-sha-512"}, a.Mechanism):
		return refusal.Field("auth.mechanism", "is plain, scram-sha-256 or scram-sha-512")
	}
	return nil
}

// Check refuses a certificate without its key, and the reverse.
func (t BrokerTLS) Check() error {
	if (t.Certificate == "") != (t.Key == "") {
		return refusal.Field("tls", "needs both a certificate and a key, or neither")
	}
	return nil
}

var (
	kafkaTopic  = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
	natsSubject = regexp.MustCompile(`^[^.*>\p{Z}\p{C}]+(\.[^.*>\p{Z}\p{C}]+)*$`)
)

// CheckTopic accepts only one plain topic. It refuses topics that the broker reserves, because a
// message to $JS.API.… is a command.
func (p Protocol) CheckTopic(topic string) error {
	switch {
	case topic == "":
		return errors.New("is required")
	case len(topic) > maxTopic:
		return fmt.Errorf("is longer than the limit of %d bytes", maxTopic)
	case p == Kafka && (!kafkaTopic.MatchString(topic) || topic == "." || topic == ".."):
		return fmt.Errorf("%q is not a Kafka topic, which has only letters, digits, '.', '_' and '-'", topic)
	case p == NATS && !natsSubject.MatchString(topic):
		return fmt.Errorf("%q is not one plain subject: words between dots, with no space, '*' or '>'", topic)
	case p == Kafka && strings.HasPrefix(topic, "__"), p == NATS && (topic[0] == '$' || strings.HasPrefix(topic, "_INBOX")):
		return fmt.Errorf("%q is reserved by the broker", topic)
	}
	return nil
}

// escape escapes a value so that it stays within one word of a NATS subject. Kafka topics have no
// words and no escapes, so the value is unchanged, and CheckTopic refuses an invalid result.
func (p Protocol) escape(value string) string {
	if p == Kafka {
		return value
	}
	return strings.ReplaceAll(escapeURLPart(value), ".", "%2E")
}
