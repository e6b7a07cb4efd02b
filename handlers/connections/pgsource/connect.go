// Package pgsource reads a PostgreSQL database by logical replication. It needs no superuser and no extension.
package pgsource

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/broker"
	"github.com/onset-engine/onset/handlers/connections"
)

const applicationName = "onset"

// sessionSettings override those of the role. They fix how values are written as text, so that a snapshot and the stream give the
// same JSON. With row_security off, a query that a policy would filter fails instead.
func sessionSettings() map[string]string {
	return map[string]string{
		"application_name": applicationName, "client_encoding": "UTF8", "DateStyle": "ISO, YMD", "TimeZone": "UTC", "IntervalStyle": "iso_8601",
		"extra_float_digits": "3", "bytea_output": "hex", "lc_monetary": "C", "search_path": "pg_catalog", "standard_conforming_strings": "on",
		"row_security": "off", "statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0",
		"default_transaction_read_only": "off",
	}
}

// liftTimeouts switches off the timeouts that only some versions have, and that the others would refuse among the sessionSettings.
func liftTimeouts(ctx context.Context, conn *pgconn.PgConn) error {
	return conn.Exec(ctx, `SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('idle_session_timeout', 'transaction_timeout')`).Close()
}

var errURL = errors.New("the URL must look like postgres://user:password@host:5432/database, with one host, and with any special characters of the password percent-encoded")

// configOf builds a configuration from the source alone. The driver's own parser would also take the node's environment and files,
// which belong to the operator.
func configOf(src connections.Source) (*pgx.ConnConfig, error) {
	u, err := url.Parse(src.URL)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Hostname() == "" || strings.Contains(u.Host, ",") {
		return nil, errURL
	}
	query := u.Query()
	for _, name := range []string{"host", "hostaddr", "service", "passfile", "sslrootcert", "sslcert", "sslkey"} {
		if query.Has(name) && query.Get(name) != "system" {
			return nil, fmt.Errorf("the URL's parameter %s is not supported; give the host in the URL itself, and certificates in tls", name)
		}
	}
	port, portErr := strconv.ParseUint(cmp.Or(u.Port(), "5432"), 10, 16)
	config, err := pgx.ParseConfig("host=localhost password=none sslmode=disable sslnegotiation=postgres target_session_attrs=any sslrootcert='' sslcert='' sslkey=''")
	if err != nil || portErr != nil {
		return nil, cmp.Or(err, errURL)
	}
	password, _ := u.User.Password()
	config.Host, config.Port, config.User, config.Password = u.Hostname(), uint16(port), cmp.Or(u.User.Username(), query.Get("user")), cmp.Or(password, query.Get("password"))
	config.Database, config.RuntimeParams, config.ConnectTimeout = cmp.Or(strings.TrimPrefix(u.Path, "/"), config.User), sessionSettings(), 10*time.Second
	config.DialFunc, config.Fallbacks, config.AfterConnect = src.Dialer.DialContext, nil, liftTimeouts
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil } // the dialer resolves and checks it
	if query.Has("options") {
		config.RuntimeParams["options"] = query.Get("options")
	}
	return config, secure(config, query.Get("sslmode"), src.TLS)
}

// secure sets up TLS as libpq would for a mode. An authority in the settings makes the default verify-full.
func secure(config *pgx.ConnConfig, mode string, settings workflow.BrokerTLS) error {
	encrypted, err := broker.TLSConfig(workflow.Broker{Encrypted: true, TLS: settings})
	if err != nil {
		return err
	}
	if mode == "" && settings.CA != "" {
		mode = "verify-full"
	} else if settings.CA != "" && mode != "verify-full" && mode != "disable" {
		mode = "verify-ca"
	}
	config.TLSConfig, encrypted.ServerName, encrypted.InsecureSkipVerify = encrypted, config.Host, mode != "verify-full"
	switch mode {
	case "disable":
		if config.TLSConfig = nil; settings != (workflow.BrokerTLS{}) {
			return errors.New("the URL has sslmode=disable, though the connection has tls")
		}
	case "", "prefer", "allow":
		config.Fallbacks = []*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}
	case "verify-ca":
		encrypted.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, encrypted.RootCAs) }
	case "require", "verify-full":
	default:
		return errors.New("the URL's sslmode must be disable, prefer, require, verify-ca or verify-full")
	}
	return nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}

// connect opens a connection for queries. It waits only briefly for a lock, because the application would queue behind it.
func connect(ctx context.Context, src connections.Source) (*pgx.Conn, error) {
	config, err := configOf(src)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["lock_timeout"] = "3s"
	return pgx.ConnectConfig(ctx, config)
}

func connectForReplication(ctx context.Context, src connections.Source) (*pgconn.PgConn, error) {
	config, err := configOf(src)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["replication"] = "database"
	return pgconn.ConnectConfig(ctx, &config.Config)
}

// serverOf names the database's product and version, without what a distribution adds to them.
func serverOf(conn *pgx.Conn) string {
	version, _, _ := strings.Cut(conn.PgConn().ParameterStatus("server_version"), " ")
	return fmt.Sprintf("PostgreSQL %.20s", version)
}

// hangUp closes a connection, even if its context has ended.
func hangUp(ctx context.Context, conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}

func hasCode(err error, code string) bool {
	failure, fromServer := errors.AsType[*pgconn.PgError](err)
	return fromServer && failure.Code == code
}

func quote(names ...string) string { return pgx.Identifier(names).Sanitize() }
