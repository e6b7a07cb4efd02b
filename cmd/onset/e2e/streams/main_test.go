// Package streams_test reads connections from a real nats-server, and from kfake, which speaks Kafka's protocol.
package streams_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	shop = "/v1/connections/shop"
	// topic is a Kafka topic, and a subject of a stream.
	topic = "shop.public.sale"

	sales          = `"map":{"type":"'sale'"}`
	versionedSales = `"map":{"type":"'sale'","version":"item.v","deleted":"item.gone == true"}`
)

// testBroker is what the tests that hold for both kinds do to a broker.
type testBroker interface {
	// settings returns the members of a definition that name the broker and the topic.
	settings() string
	send(values ...string)
	// expire removes every message, as retention does.
	expire()
	create()
	drop()
}

// fixture is an engine in which each change to a sale of the connection shop starts a run.
type fixture struct {
	*enginetest.Engine
	t *testing.T
}

func newFixture(t *testing.T, options ...func(*enginetest.Engine)) fixture {
	t.Helper()
	t.Parallel()
	e := enginetest.New(t, options...)
	e.Publish("invoice")
	e.OnSales("sales", "invoice", `"on":["created","updated","deleted"]`)
	return fixture{e, t}
}

func (f fixture) save(members ...string) { f.OK("PUT "+shop, "{"+strings.Join(members, ",")+"}") }

// connect declares the connection, and waits until it has read what the broker has.
func (f fixture) connect(members ...string) {
	f.t.Helper()
	f.save(members...)
	f.await(shop, "status", "streaming")
}

// await waits until a member of a resource has a value.
func (f fixture) await(path, member, want string) {
	f.t.Helper()
	for deadline := time.Now().Add(enginetest.Patience); ; time.Sleep(20 * time.Millisecond) {
		reply := f.Send("GET "+path, "")
		if reply.Text(member) == want {
			return
		} else if time.Now().After(deadline) {
			require.Failf(f.t, "waited in vain", "%s of %s is not %s: %s\n%s", member, path, want, reply.Body, f.Send("GET "+shop, "").Body)
		}
	}
}

func sale(id any) string { return fmt.Sprint("/v1/records/shop/sale/", id) }

func (f fixture) awaitSale(id any) {
	f.t.Helper()
	f.await(sale(id), "id", fmt.Sprint(id))
}

func (f fixture) exists(id any) bool { return f.Send("GET "+sale(id), "").Get("data").IsObject() }

// fired returns the change and the record of each run that has not been claimed.
func (f fixture) fired() (changes []string) {
	for _, item := range f.Claim("invoice") {
		changes = append(changes, item.Get("activity.change").Str+" "+item.Get("activity.ref.id").Str)
	}
	return changes
}

// problems checks a definition, and returns the findings as one text.
func (f fixture) problems(members ...string) string {
	return strings.Join(f.OK("POST "+shop+"/check", "{"+strings.Join(members, ",")+"}").Texts("problems.#.message"), "\n")
}

func quoted(text string) string { return string(data.AppendText(nil, text)) }

func numbered(first, end int) (values []string) {
	for id := first; id < end; id++ {
		values = append(values, fmt.Sprintf(`{"id":%d}`, id))
	}
	return values
}
