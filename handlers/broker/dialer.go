package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/egress"
)

// clientDialer is the dialer of one client, also for the addresses that the broker advertises. Calling cancel closes
// every connection that the dialer has opened, and makes further dials fail.
type clientDialer struct {
	dialer *egress.Dialer
	ctx    context.Context
	cancel context.CancelFunc
}

func newClientDialer(dialer *egress.Dialer) *clientDialer {
	ctx, cancel := context.WithCancel(context.Background())
	return &clientDialer{dialer, ctx, cancel}
}

func (d *clientDialer) isCancelled() bool { return d.ctx.Err() != nil }

func (d *clientDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := d.dialer.DialContext(d.ctx, network, address)
	if err == nil {
		context.AfterFunc(d.ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// TLSConfig returns a broker's TLS settings, or nil if the broker does not use TLS.
func TLSConfig(b workflow.Broker) (*tls.Config, error) {
	if !b.Encrypted {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if b.TLS.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(b.TLS.CA)) {
			return nil, errors.New("tls.ca holds no certificate in PEM")
		}
	}
	if b.TLS.Certificate != "" {
		certificate, err := tls.X509KeyPair([]byte(b.TLS.Certificate), []byte(b.TLS.Key))
		if err != nil {
			return nil, fmt.Errorf("tls.certificate and tls.key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
