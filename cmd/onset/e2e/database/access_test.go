package database_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// behindTLS returns the database's URL at a port that speaks only TLS, which it negotiates as PostgreSQL does.
func (a app) behindTLS(certificate tls.Certificate) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(a.t, err)
	a.t.Cleanup(func() { _ = listener.Close() })
	address, err := url.Parse(a.source.URLFor(a.name, a.name))
	require.NoError(a.t, err)
	plain := address.Host
	serve := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", plain)
		if err != nil {
			return
		}
		defer server.Close()
		_, _ = io.CopyN(io.Discard, client, 8) // the request for TLS
		_, _ = client.Write([]byte("S"))
		secured := tls.Server(client, &tls.Config{Certificates: []tls.Certificate{certificate}})
		go func() { _, _ = io.Copy(secured, server); _ = client.Close() }()
		_, _ = io.Copy(server, secured)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	address.Host = listener.Addr().String()
	return address.String()
}

func TestAnAuthorityMakesAConnectionVerifyTheServer(t *testing.T) {
	a := newApp(t, sales)
	authority := enginetest.NewAuthority(t)
	ca, err := json.Marshal(authority.PEM())
	require.NoError(t, err)
	trusting := strings.Replace(definition("sale"), "{", `{"tls":{"ca":`+string(ca)+`},`, 1)
	for _, mistake := range authority.Mistakes(t) {
		for _, query := range []string{"", "?sslmode=verify-full"} {
			a.OK("PUT /v1/secrets/db", `{"value":"`+a.behindTLS(mistake.Certificate)+query+`"}`)
			require.Contains(t, strings.Join(a.problems(trusting), " "), strings.TrimSuffix(mistake.Cause, "127.0.0.1")) // the host is part of a secret
		}
	}
	a.OK("PUT /v1/secrets/db", `{"value":"`+a.behindTLS(authority.Issue(t, "127.0.0.1", time.Hour))+`?sslmode=verify-full"}`)
	require.Contains(t, strings.Join(a.problems(definition("sale")), " "), "unknown authority")

	a.OK("PUT /v1/connections/shop", trusting)
	a.becomes("streaming")
	a.sql(`INSERT INTO sale VALUES (1)`)
	a.has("sale/1", `{"id":1,"status":null}`)
}

func TestADeletedWorkspaceRemovesWhatItMadeInTheSource(t *testing.T) {
	for _, query := range []string{"?erase=false", "?erase=true"} {
		t.Run(query, func(t *testing.T) {
			a := newApp(t, sales)
			other := a.With(a.OK("POST /v1/workspaces", `{"name":"other"}`).Text("key"))
			other.OK("PUT /v1/secrets/db", `{"value":"`+a.source.URLFor(a.name, a.name)+`"}`)
			other.OK("PUT /v1/connections/shop", definition("sale"))
			a.connect("sale")
			made := func() string {
				return a.text(`SELECT count(*) || ' ' || (SELECT count(*) FROM pg_publication)` + ownSlots)
			}
			a.until(made, "2 2")

			a.OK("DELETE /v1/workspaces/other"+query, "")

			a.until(made, "1 1")
			a.sql(`INSERT INTO sale VALUES (1)`)
			a.has("sale/1", `{"id":1,"status":null}`)
		})
	}
}

func TestAConnectionNeverBecomesASynchronousStandby(t *testing.T) {
	t.Parallel()
	a := appOn(t, ownSource(t, "synchronous_standby_names=ANY 1 (*)", "synchronous_commit=local"), sales)
	a.OK("PUT /v1/connections/shop", definition("sale"))
	require.Contains(t, a.becomes("failing").Text("last_error"), "synchronous_standby_names")
	require.Equal(t, "0", a.text(`SELECT count(*) FROM pg_stat_replication`))
}
