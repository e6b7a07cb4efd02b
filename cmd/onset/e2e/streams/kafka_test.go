package streams_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

type kafka struct {
	*kfake.Cluster
	t *testing.T
}

func startKafka(t *testing.T, options ...kfake.Opt) kafka {
	cluster, err := kfake.NewCluster(append(options, kfake.SeedTopics(1, topic))...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return kafka{cluster, t}
}

func (k kafka) at(scheme string) string {
	return fmt.Sprintf(`"kind":"kafka","broker":"%s://%s","topics":[%q]`, scheme, k.ListenAddrs()[0], topic)
}

func (k kafka) settings() string { return k.at("kafka") }
func (k kafka) expire() {
	require.NoError(k.t, k.DeleteRecords(topic, 0, k.PartitionInfo(topic, 0).HighWatermark))
}
func (k kafka) create() { require.NoError(k.t, k.CreateTopic(topic, 1, nil)) }
func (k kafka) drop()   { require.NoError(k.t, k.DeleteTopic(topic)) }

func (k kafka) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(k.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(k.t, err)
	k.t.Cleanup(client.Close)
	return client
}

func (k kafka) produce(records ...*kgo.Record) {
	require.NoError(k.t, k.client().ProduceSync(k.t.Context(), records...).FirstErr())
}

func (k kafka) send(values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	k.produce(records...)
}

func tombstone(key string) *kgo.Record { return &kgo.Record{Key: []byte(key)} }

func TestANewPartitionIsReadFromItsBeginningAndATombstoneDeletes(t *testing.T) {
	f, k := newFixture(t), startKafka(t)
	f.connect(k.settings(), sales, `"start":"latest"`)
	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: 3}}
	_, err := grow.RequestWith(t.Context(), k.client())
	require.NoError(t, err)

	k.produce(&kgo.Record{Partition: 2, Value: []byte(`{"id":1}`)}, &kgo.Record{Partition: 2, Key: []byte("1")}, &kgo.Record{Partition: 2, Value: []byte(`{"id":2}`)})
	f.awaitSale(2)
	k.ShufflePartitionLeaders()
	k.send(`{"id":3}`)
	f.awaitSale(3)

	require.ElementsMatch(t, []string{"created 1", "deleted 1", "created 2", "created 3"}, f.fired())
	require.Empty(t, f.Get(shop).Get("gaps").Array())
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	f, k := newFixture(t), startKafka(t)
	producer := k.client(kgo.TransactionalID("shop"))
	transact := func(value string, end kgo.TransactionEndTry) {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		require.NoError(t, producer.EndTransaction(t.Context(), end))
	}
	transact(`{"id":1}`, kgo.TryCommit)
	transact(`{"id":2}`, kgo.TryAbort)

	f.connect(k.settings(), sales) // though the topic ends with no message
	transact(`{"id":3}`, kgo.TryAbort)
	transact(`{"id":4}`, kgo.TryCommit)
	f.awaitSale(4)

	require.ElementsMatch(t, []string{"1", "4"}, f.Get("/v1/records/shop/sale").Texts("items.#.id"))
	require.Equal(t, []string{"created 4"}, f.fired())
	require.Zero(t, f.Get(shop).Get("set_aside").Int())
}

func TestDebeziumNeedsNoMap(t *testing.T) {
	f, k := newFixture(t), startKafka(t)
	change := func(op string, lsn int, after string) *kgo.Record {
		return kgo.KeyStringRecord(`{"number":7}`, fmt.Sprintf(`{"op":%q,"before":null,"after":%s,"source":{"connector":"postgresql","table":"sale","lsn":%d}}`, op, after, lsn))
	}
	f.connect(k.settings(), `"format":"debezium"`)

	paid := change("u", 90, `{"number":7,"paid":true,"note":"__debezium_unavailable_value"}`)
	k.produce(change("r", 100, `{"number":7,"paid":false,"note":"long"}`), paid)
	f.await(sale(7), "data.paid", "true")
	require.Equal(t, "long", f.Get(sale(7)).Text("data.note"))

	k.produce(change("d", 110, "null"), tombstone(`{"number":7}`), kgo.KeySliceRecord(paid.Key, paid.Value), change("c", 120, `{"number":7,"paid":"again"}`),
		change("d", 110, "null"), tombstone(`{"number":7}`), change("t", 130, "null"))
	f.await(shop, "gaps.#", "1")

	require.Equal(t, "again", f.Get(sale(7)).Text("data.paid"))
	require.ElementsMatch(t, []string{"updated 7", "deleted 7", "created 7"}, f.fired())
	require.Zero(t, f.Get(shop).Get("set_aside").Int())
}

func TestKafkaOverTLSWithEachMechanism(t *testing.T) {
	authority := enginetest.NewAuthority(t)
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			f := newFixture(t)
			k := startKafka(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{authority.Issue(t, "127.0.0.1", time.Hour)}}),
				kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "onset", "r1ght"))
			auth, trust := `"auth":{"mechanism":"`+mechanism+`","username":"onset","password":"{{ secret('kafka') }}"}`, `"tls":{"ca":`+quoted(authority.PEM())+`}`
			f.OK("PUT /v1/secrets/kafka", `{"value":"wr0ng"}`)
			require.Contains(t, f.problems(k.at("kafka+tls"), sales, auth), "certificate")

			f.save(k.at("kafka+tls"), sales, auth, trust)
			f.await(shop, "status", "failing")
			f.OK("PUT /v1/secrets/kafka", `{"value":"r1ght"}`)
			f.await(shop, "status", "streaming")

			require.NotRegexp(t, "wr0ng|r1ght", f.Get("/v1/audit/export?payloads=true").Body)
		})
	}
}

func TestTheGuardHoldsForAnAddressThatKafkaAdvertises(t *testing.T) {
	f := newFixture(t, func(e *enginetest.Engine) {
		e.Config.AllowNetwork = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	})
	hosts := []string{"127.0.0.1", "127.0.0.2"}
	k := startKafka(t, kfake.NumBrokers(2), kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		host := hosts[0]
		hosts = hosts[1:]
		return net.Listen(network, net.JoinHostPort(host, "0"))
	}))
	require.NoError(t, k.MoveTopicPartition(topic, 0, 1))

	require.Contains(t, f.problems(k.settings(), sales), "--allow-network 127.0.0.2/32")
}

func TestACheckFindsATopicThatMayBeSeenAndNotRead(t *testing.T) {
	describe := kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: topic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationDescribe, Allow: true}
	f, k := newFixture(t), startKafka(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "viewer", "v13w", describe))
	f.OK("PUT /v1/secrets/kafka", `{"value":"v13w"}`)

	found := f.problems(k.settings(), sales, `"auth":{"username":"viewer","password":"{{ secret('kafka') }}"}`)

	require.Contains(t, found, "cannot read the topic "+topic+": TOPIC_AUTHORIZATION_FAILED")
}
