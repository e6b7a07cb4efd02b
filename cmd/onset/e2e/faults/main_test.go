// Package faults_test puts a node through one fault or one kind of overload at a
// time. The command chaos mixes them, on real processes.
package faults_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/chaos/wire"
	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// invoicing has the trigger sales start the workflow invoice.
func invoicing(t *testing.T, options ...func(*enginetest.Engine)) *enginetest.Engine {
	t.Helper()
	t.Parallel()
	e := enginetest.New(t, options...)
	e.Publish("invoice")
	e.OnSales("sales", "invoice")
	return e
}

func onlyAPI(e *enginetest.Engine) { e.Config.Roles = engine.Roles{NoEngine: true} }

// join starts another node, which reaches the database through a proxy.
func join(t *testing.T, e *enginetest.Engine, roles engine.Roles) (*enginetest.Engine, *wire.Proxy) {
	t.Helper()
	proxy, err := wire.Listen(e.Config.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	model := *e
	model.Config.DatabaseURL, model.Config.Roles = proxy.URL, roles
	return model.Peer(t), proxy
}

func neighbour(e *enginetest.Engine, name string) enginetest.Client {
	other := e.With(e.OK("POST /v1/workspaces", `{"name":"`+name+`"}`).Text("key"))
	other.Publish("invoice")
	other.OnSales("sales", "invoice")
	return other
}

func connect(t *testing.T, e *enginetest.Engine) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), e.Config.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func numbered(from, count int) (lines []string) {
	for id := range count {
		lines = append(lines, fmt.Sprintf(`{"id":%d}`, from+id))
	}
	return lines
}

// later sends a request whose answer the test may never need.
func later(c enginetest.Client, call, body string, headers ...string) <-chan enginetest.Reply {
	answer := make(chan enginetest.Reply, 1)
	go func() {
		reply, _ := c.Try(call, body, headers...)
		answer <- reply
	}()
	return answer
}

func await(e *enginetest.Engine, what string, happened <-chan struct{}) {
	e.Eventually(what, func() bool {
		select {
		case <-happened:
			return true
		default:
			return false
		}
	})
}
