package broker

import (
	"context"
	"crypto/tls"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/egress"
)

// NewKafkaConsumer makes a client for reading. It is franz-go's, because Watermill's subscriber cannot start at a given offset,
// and the client beneath it hides the markers that end transactions, without which a reader cannot tell that it has caught up.
func NewKafkaConsumer(b workflow.Broker, dialer *egress.Dialer, options ...kgo.Opt) (*kgo.Client, error) {
	secure, err := TLSConfig(b)
	if err != nil {
		return nil, err
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil || secure == nil {
			return conn, err
		}
		return handshake(ctx, conn, address, secure.Clone())
	}
	options = append(options, kgo.ClientID("onset"), kgo.SeedBrokers(strings.Split(b.Hosts, ",")...), kgo.Dialer(dial), kgo.DisableClientMetrics())
	if b.Auth.Username != "" {
		options = append(options, kgo.SASL(mechanism(b.Auth)))
	}
	return kgo.NewClient(options...)
}

func handshake(ctx context.Context, conn net.Conn, address string, config *tls.Config) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, egress.DialTimeout)
	defer cancel()
	config.ServerName, _, _ = net.SplitHostPort(address)
	encrypted := tls.Client(conn, config)
	if err := encrypted.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return encrypted, nil
}

func mechanism(auth workflow.BrokerAuth) sasl.Mechanism {
	switch salted := (scram.Auth{User: auth.Username, Pass: auth.Password}); auth.Mechanism {
	case "scram-sha-256":
		return salted.AsSha256Mechanism()
	case "scram-sha-512":
		return salted.AsSha512Mechanism()
	}
	return plain.Auth{User: auth.Username, Pass: auth.Password}.AsMechanism()
}
