package streams_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/extratest/natstest"
)

// jetStream is a server whose stream SHOP holds the subjects under shop.
type jetStream struct {
	*natstest.Server
	t  *testing.T
	js nats.JetStreamContext
}

func startNATS(t *testing.T, settings string, options ...nats.Option) *jetStream {
	s := &jetStream{Server: natstest.Start(t, settings), t: t}
	s.dial(options...)
	s.create()
	return s
}

func (s *jetStream) dial(options ...nats.Option) {
	conn, err := nats.Connect(s.URL(), append(options, nats.NoReconnect())...)
	require.NoError(s.t, err)
	s.t.Cleanup(conn.Close)
	s.js, err = conn.JetStream(nats.MaxWait(enginetest.Patience))
	require.NoError(s.t, err)
}

func (s *jetStream) reading(subjects ...string) string {
	return fmt.Sprintf(`"kind":"nats","broker":%q,"topics":["%s"]`, s.URL(), strings.Join(subjects, `","`))
}

func (s *jetStream) settings() string      { return s.reading(topic) }
func (s *jetStream) send(values ...string) { s.publish(topic, values...) }
func (s *jetStream) expire()               { require.NoError(s.t, s.js.PurgeStream("SHOP")) }
func (s *jetStream) drop()                 { require.NoError(s.t, s.js.DeleteStream("SHOP")) }
func (s *jetStream) create()               { s.add(nats.StreamConfig{Name: "SHOP", Subjects: []string{"shop.>"}}) }

func (s *jetStream) add(config nats.StreamConfig) {
	_, err := s.js.AddStream(&config)
	require.NoError(s.t, err)
}

func (s *jetStream) publish(subject string, values ...string) {
	for _, value := range values {
		_, err := s.js.Publish(subject, []byte(value))
		require.NoError(s.t, err)
	}
}

func TestExtra_SubjectsAreChosenAcrossStreamsAndStayOutOfWhatIsKept(t *testing.T) {
	f, s := newFixture(t), startNATS(t, "")
	s.add(nats.StreamConfig{Name: "EU", Subjects: []string{"till.eu.*"}})
	s.add(nats.StreamConfig{Name: "US", Subjects: []string{"till.us.*"}})
	s.publish("till.us.ada", `{"id":0}`)
	s.publish("shop.other", `{"id":"other"}`)
	f.connect(s.reading("shop.*.sale", "shop.public.>", "till.>"), sales)

	s.publish("till.eu.ada", `{"id":1}`)
	s.publish("shop.other.visit", `{"id":"other"}`)
	s.publish(topic, `{"id":2,"on":true}`, `{"id":2}`) // which two of the subjects match
	s.publish("shop.ada.sale", `{"id":3}`)
	f.awaitSale(1)
	f.awaitSale(3)

	require.ElementsMatch(t, []string{"created 1", "created 2", "updated 2", "created 3"}, f.fired())
	require.False(t, f.exists("other"))
	require.NotContains(t, f.Get("/v1/audit/export?payloads=true").Body, ".ada")
}

func TestExtra_AQuietSubjectCatchesUpAndOutlivesItsServer(t *testing.T) {
	f, s := newFixture(t), startNATS(t, "")
	s.send(`{"id":1}`)
	s.publish("shop.other", numbered(10, 15)...)
	f.connect(s.settings(), sales)

	s.Kill()
	f.await(shop, "status", "failing")
	s.Start("")
	s.dial()
	s.send(`{"id":2}`)
	f.awaitSale(2)
	f.await(shop, "status", "streaming")

	require.Equal(t, []string{"created 2"}, f.fired())
	require.Empty(t, f.Get(shop).Get("gaps").Array())
	f.OK("DELETE "+shop, "")
	f.Eventually("no consumer is left", func() bool {
		info, err := s.js.StreamInfo("SHOP")
		return err == nil && info.State.Consumers == 0
	})
}

func TestExtra_ACheckNamesWhatNATSRefuses(t *testing.T) {
	f := newFixture(t)
	s := startNATS(t, `authorization { users: [{user: admin, password: a}, {user: viewer, password: v13w, permissions: {publish: {deny: "$JS.API.CONSUMER.>"}}}] }`, nats.UserInfo("admin", "a"))
	s.add(nats.StreamConfig{Name: "JOBS", Subjects: []string{"jobs"}, Retention: nats.WorkQueuePolicy})
	f.OK("PUT /v1/secrets/nats", `{"value":"v13w"}`)
	const viewer = `"auth":{"username":"viewer","password":"{{ secret('nats') }}"}`

	require.Contains(t, f.problems(s.settings(), sales), "Authorization Violation")
	require.Contains(t, f.problems(s.settings(), sales, viewer), "$JS.API.CONSUMER.CREATE.SHOP")
	require.Contains(t, f.problems(s.reading("jobs"), sales, viewer), "retention WorkQueue")
}
