// Package database_test follows real PostgreSQL databases through connections, and tests transactions and versions.
package database_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

// shared is the server of the applications whose tests do not stop it.
var shared struct {
	sync.Mutex
	*pgtest.Source
	dir string
}

func TestMain(m *testing.M) {
	pgtest.Main(m, func() error {
		if shared.Source == nil {
			return nil
		}
		defer os.RemoveAll(shared.dir)
		return shared.Stop()
	})
}

var quick = []string{"fsync=off", "shared_buffers=32MB", "max_connections=300"}

func sharedSource(t *testing.T) *pgtest.Source {
	shared.Lock()
	defer shared.Unlock()
	if shared.Source == nil {
		var err error
		shared.dir, err = privatepg.TempDir("onset-test-")
		require.NoError(t, err)
		shared.Source, err = pgtest.StartSource(context.Background(), shared.dir, quick...)
		require.NoError(t, err)
	}
	return shared.Source
}

func ownSource(t *testing.T, settings ...string) *pgtest.Source {
	source, err := pgtest.StartSource(context.Background(), pgtest.Dir(t), append(settings, quick...)...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, source.Stop()) })
	return source
}

// app is an engine beside an application's database. The database and its owner have the same name, and the owner is no superuser.
type app struct {
	*enginetest.Engine
	t      *testing.T
	source *pgtest.Source
	name   string
}

const sales = `CREATE TABLE sale (id int PRIMARY KEY, status text);`

func newApp(t *testing.T, schema string) app {
	t.Helper()
	t.Parallel()
	return appOn(t, sharedSource(t), schema)
}

func appOn(t *testing.T, source *pgtest.Source, schema string) app {
	t.Helper()
	a := app{enginetest.New(t), t, source, "app_" + strings.ToLower(rand.Text())}
	a.exec(source.URL(), "CREATE ROLE "+a.name+" LOGIN REPLICATION")
	a.exec(source.URL(), "CREATE DATABASE "+a.name+" OWNER "+a.name)
	a.sql(schema)
	a.OK("PUT /v1/secrets/db", `{"value":"`+source.URLFor(a.name, a.name)+`"}`)
	a.Publish("follow", `{"id":"work","kind":"worker"}`)
	return a
}

func (a app) open(url string) *pgx.Conn {
	conn, err := pgx.Connect(context.Background(), url)
	require.NoError(a.t, err)
	return conn
}

func (a app) exec(url, statements string) {
	a.t.Helper()
	conn := a.open(url)
	defer conn.Close(context.Background())
	_, err := conn.Exec(context.Background(), statements)
	require.NoError(a.t, err)
}

// sql runs each text as the owner, in a transaction of its own.
func (a app) sql(transactions ...string) {
	a.t.Helper()
	for _, statements := range transactions {
		a.exec(a.source.URLFor(a.name, a.name), statements)
	}
}

func (a app) admin(statements string) { a.exec(a.source.URLFor("onset", a.name), statements) }

func (a app) text(query string) (text string) {
	a.t.Helper()
	conn := a.open(a.source.URLFor("onset", a.name))
	defer conn.Close(context.Background())
	require.NoError(a.t, conn.QueryRow(context.Background(), "SELECT coalesce(("+query+")::text, '')").Scan(&text))
	return text
}

const ownSlots = ` FROM pg_replication_slots WHERE database = current_database()`

// definition describes the connection. A table is a name, or its JSON.
func definition(tables ...string) string {
	for i, table := range tables {
		if table[0] != '{' {
			tables[i] = `{"table":"` + table + `"}`
		}
	}
	return `{"kind":"postgres","url":"{{ secret('db') }}","tables":[` + strings.Join(tables, ",") + `]}`
}

// connect declares the connection shop, and waits until it streams.
func (a app) connect(tables ...string) {
	a.t.Helper()
	a.OK("PUT /v1/connections/shop", definition(tables...))
	a.becomes("streaming")
}

func (a app) shown() enginetest.Reply { return a.Get("/v1/connections/shop") }

func (a app) becomes(status string) enginetest.Reply {
	a.t.Helper()
	a.until(func() string { return a.shown().Text("status") }, status)
	return a.shown()
}

// until waits for a value, and shows the connection if it does not come.
func (a app) until(value func() string, want string) {
	a.t.Helper()
	got := value()
	for deadline := time.Now().Add(enginetest.Patience); got != want && time.Now().Before(deadline); got = value() {
		time.Sleep(20 * time.Millisecond)
	}
	require.Equal(a.t, want, got, a.Send("GET /v1/connections/shop", "").Body)
}

// has waits until a record has the given data. It is empty for a record that does not exist.
func (a app) has(record, data string) {
	a.t.Helper()
	a.until(func() string { return a.Send("GET /v1/records/shop/"+record, "").Get("data").Raw }, data)
}

// onSales saves a trigger whose input names each activity, with the result of an expression.
func (a app) onSales(expression string, members ...string) {
	input := fmt.Sprintf(`"input":{"mode":"once","expression":%q}`, "activity.change + ' ' + activity.ref.id + ' ' + string("+expression+")")
	a.OnSales("sales", "follow", append(members, `"on":["created","updated","deleted"]`, input)...)
}

// worked completes all that is due, and returns the inputs.
func (a app) worked() (inputs []string) {
	for items := a.Claim("follow"); len(items) > 0; items = a.Claim("follow") {
		for _, item := range items {
			inputs = append(inputs, item.Get("input").String())
		}
		a.Complete(items...)
	}
	return inputs
}

func (a app) fired(want ...string) {
	a.t.Helper()
	require.Equal(a.t, want, a.worked())
}

// lastChanges returns what a record's latest activity changed.
func (a app) lastChanges(record string) string {
	return a.Timeline("shop/" + record).Get(`items.#(kind=="activity").changes`).Raw
}
