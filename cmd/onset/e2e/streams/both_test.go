package streams_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/handlers/evaluator"
)

// cases hold for both kinds.
var cases = map[string]func(fixture, testBroker){
	"ExistingMessagesAreSilentAndEachLaterOneAppliesOnce": existingMessagesAreSilent,
	"RepeatsAndLateMessagesChangeNothing":                 repeatsAndLateMessages,
	"RetentionAndANewTopicAreGaps":                        gaps,
	"AResyncKeepsTheOrderOfWhatIsSetAside":                retryAfterResync,
	"GarbageIsSetAsideAndTriedAgain":                      garbage,
	"AResyncAppliesANewMapSilently":                       resync,
	"ATopicIsAwaitedAndThenFires":                         missingTopic,
	"AnotherNodeTakesOver":                                takeover,
	"ReadingWaitsForTheTriggersAndDropsNothing":           backPressure,
}

func TestKafka(t *testing.T) {
	t.Parallel()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) { test(newFixture(t), startKafka(t)) })
	}
}

func TestExtra_NATS(t *testing.T) {
	t.Parallel()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) { test(newFixture(t), startNATS(t, "")) })
	}
}

func existingMessagesAreSilent(f fixture, b testBroker) {
	b.send(`{"id":1,"total":5}`, `{"id":2}`)
	f.connect(b.settings(), sales)
	require.Equal(f.t, "5", f.Get(sale(1)).Text("data.total"))

	b.send(`{"id":1,"total":6}`, `{"id":1,"total":7}`)
	f.await(sale(1), "data.total", "7")
	f.Stop()
	b.send(`{"id":3}`)
	f.Start()
	f.awaitSale(3)

	require.ElementsMatch(f.t, []string{"updated 1", "updated 1", "created 3"}, f.fired())
	require.Regexp(f.t, `"(SHOP@5|shop.public.sale@4)"`, f.Timeline("shop/sale/3").Body)
	require.Empty(f.t, f.Get(shop).Get("gaps").Array())

	f.OK("PUT /v1/connections/late", "{"+b.settings()+`,"start":"latest",`+sales+"}")
	f.await("/v1/connections/late", "status", "streaming")
	b.send(`{"id":4}`)
	f.await("/v1/records/late/sale", "items.#.id", `["4"]`)
}

func repeatsAndLateMessages(f fixture, b testBroker) {
	b.send(`{"id":1,"v":2}`, `{"id":1,"v":1}`, `{"id":1,"v":2}`, `{"id":2,"v":1}`, `{"id":2,"v":2,"gone":true}`, `{"id":2,"v":1}`, `{"id":3,"v":1}`)
	f.connect(b.settings(), versionedSales, `"fire_existing":true`)
	f.awaitSale(3)

	require.Equal(f.t, "2", f.Get(sale(1)).Text("data.v"))
	require.False(f.t, f.exists(2))
	require.ElementsMatch(f.t, []string{"created 1", "created 2", "deleted 2", "created 3"}, f.fired())
}

func gaps(f fixture, b testBroker) {
	f.connect(b.settings(), sales)
	b.send(`{"id":1}`)
	f.awaitSale(1)
	b.expire() // only what has been read
	b.send(`{"id":2}`)
	f.awaitSale(2)
	require.Empty(f.t, f.Get(shop).Get("gaps").Array())

	f.Stop()
	b.send(`{"id":3}`, `{"id":4}`)
	b.expire()
	b.send(`{"id":5}`)
	f.Start()
	f.awaitSale(5)
	require.Regexp(f.t, `removed the messages (2 to 3 of shop.public.sale|3 to 4 of SHOP) before`, f.Get(shop).Text("gaps.0.message"))

	b.drop()
	b.create()
	b.send(numbered(10, 20)...)
	f.awaitSale(19)
	require.Contains(f.t, f.Get(shop).Text("gaps.0.message"), "made anew")
	require.Len(f.t, f.Get(shop).Get("gaps").Array(), 2)
	require.Len(f.t, f.fired(), 13)
}

func garbage(f fixture, b testBroker) {
	f.connect(b.settings(), sales)
	b.send("\xff\x00 no JSON", `{"number":1}`, `{"id":2}`)
	f.awaitSale(2)

	aside := f.Get(shop + "/set-aside")
	require.Contains(f.t, aside.Text("items.0.error"), "map.id")
	require.Equal(f.t, topic, aside.Text("items.0.message.origin.topic"))
	require.Contains(f.t, aside.Text("items.1.error"), "not valid JSON")

	f.save(b.settings(), `"map":{"type":"'sale'","id":"item.number"}`)
	retried := f.OK("POST "+shop+"/set-aside/retry", `{}`)
	require.Equal(f.t, []string{"1", "1"}, []string{retried.Text("settled"), retried.Text("failed")})
	require.ElementsMatch(f.t, []string{"created 2", "created 1"}, f.fired())
}

func retryAfterResync(f fixture, b testBroker) {
	f.OK("PUT /v1/record-types/shop/sale", `{"fields":{"n":{"type":"number"}}}`)
	f.connect(b.settings(), sales)
	b.send(`{"id":1,"n":"old"}`, `{"id":1,"n":2}`, `{"id":2,"n":1}`, `{"id":2,"n":"new"}`)
	f.await(shop, "set_aside", "2")
	f.OK("POST "+shop+"/resync", `{}`)
	f.await(shop, "status", "streaming")
	b.send(`{"id":3}`)
	f.awaitSale(3)

	f.OK("PUT /v1/record-types/shop/sale", `{}`)
	require.Equal(f.t, "2", f.OK("POST "+shop+"/set-aside/retry", `{}`).Text("settled"))

	require.Equal(f.t, []string{"2", "new"}, []string{f.Get(sale(1)).Text("data.n"), f.Get(sale(2)).Text("data.n")})
}

func resync(f fixture, b testBroker) {
	f.connect(b.settings(), sales)
	b.send(`{"id":1,"total":5}`)
	f.awaitSale(1)
	f.OK("POST "+shop+"/pause", "")
	f.save(b.settings(), `"map":{"type":"'sale'","data":"{'cents': item.total * 100}"}`)
	b.send(`{"id":2,"total":1}`)

	f.OK("POST "+shop+"/resync", `{}`)
	f.OK("POST "+shop+"/resume", "")
	f.awaitSale(2)
	f.await(shop, "status", "streaming")

	require.Equal(f.t, "500", f.Get(sale(1)).Text("data.cents"))
	require.ElementsMatch(f.t, []string{"created 1", "created 2"}, f.fired())
}

func missingTopic(f fixture, b testBroker) {
	require.Empty(f.t, f.problems(b.settings(), sales))
	b.drop()
	require.Contains(f.t, f.problems(b.settings(), sales), topic)
	f.connect(b.settings(), sales, `"start":"latest"`)
	require.Contains(f.t, f.Get(shop).Text("waiting"), topic)

	b.create()
	b.send(`{"id":1}`)
	f.awaitSale(1)

	require.Equal(f.t, []string{"created 1"}, f.fired())
	f.await(shop, "waiting", "")
}

// takeover sends changes that are not the same when repeated, so a message that applied twice would start a run too many.
func takeover(f fixture, b testBroker) {
	f.connect(b.settings(), sales)
	peer := fixture{f.Peer(f.t), f.t}
	toggles := slices.Repeat([]string{`{"id":1,"on":true}`, `{"id":1,"on":false}`}, 100)
	b.send(toggles...)
	f.Stop()
	b.send(append(toggles, `{"id":2}`)...)

	peer.awaitSale(2)
	require.Len(f.t, peer.fired(), 2*len(toggles)+1)
}

func backPressure(f fixture, b testBroker) {
	f.connect(b.settings(), sales)
	restore := f.FailCommitsOf(event.ActorEvaluator)
	f.Put("shop/sale/0", `{}`)
	f.Numbered("site/visit", evaluator.MaxBacklog+1)
	f.Clock.Advance(evaluator.MaxBacklogAge + time.Second)

	b.send(numbered(1, 4)...)
	f.await(shop, "lag.messages", "3")
	require.Positive(f.t, f.Get(shop).Get("lag.seconds").Float())
	require.False(f.t, f.exists(1))

	restore()
	f.awaitSale(3)
	f.await(shop, "lag", `{"seconds":0}`)
	require.Len(f.t, f.fired(), 4)
	f.Errors.Take()
}
