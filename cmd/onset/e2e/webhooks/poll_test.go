package webhooks_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const apiKey = "key-of-the-list-api"

// list is an API that lists sales in pages of ten, and the connection shop that polls it.
type list struct {
	*enginetest.Engine
	url string

	mu       sync.Mutex
	items    []string
	requests int
	// answer, if set, may answer a request in place of the list.
	answer func(w http.ResponseWriter, from int) (answered bool)
}

// newList has the sales 0 to 24.
func newList(t *testing.T, options ...func(*enginetest.Engine)) *list {
	l := &list{Engine: newEngine(t, options...)}
	for id := range 25 {
		l.items = append(l.items, fmt.Sprintf(`{"id":%d}`, id))
	}
	server := httptest.NewServer(l)
	t.Cleanup(server.Close)
	l.url = server.URL
	l.OK("PUT /v1/secrets/key", `{"value":"`+apiKey+`"}`)
	return l
}

func (l *list) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, _ := strconv.Atoi(r.URL.Query().Get("after"))
	if l.requests++; r.Header.Get("X-Api-Key") != apiKey || r.Header.Get("Api-Version") != "2" {
		w.WriteHeader(http.StatusUnauthorized)
	} else if l.answer == nil || !l.answer(w, from) {
		to, next := min(from+10, len(l.items)), "null"
		if to < len(l.items) {
			next = strconv.Itoa(to)
		}
		fmt.Fprintf(w, `{"data":[%s],"next":%s,"request":%d}`, strings.Join(l.items[from:to], ","), next, l.requests)
	}
}

func (l *list) edit(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *list) definition(mapMembers string) string {
	return `{"kind":"json_api","url":"` + l.url + `/sales","interval":"1h","next_path":"next","cursor_param":"after","headers":{"Api-Version":"2"},
		"auth":{"token":"{{ secret('key') }}","header":"X-Api-Key"},"map":{"each":"body.data",` + mapMembers + `}}`
}

func (l *list) await(status string) {
	l.Eventually("the status "+status, func() bool { return l.Get(shop).Text("status") == status })
}

func (l *list) connect(mapMembers string) {
	l.OK("PUT "+shop, l.definition(mapMembers))
	l.poll("")
}

// poll has the list read at once, and waits until that is done.
func (l *list) poll(options string) {
	l.OK("POST "+shop+"/resync", options)
	l.await("streaming")
}

func (l *list) count() int {
	return int(l.Get("/v1/records/shop/sale?limit=1000").Get("items.#").Int())
}

func (l *list) gaps() []string { return l.Get(shop).Texts("gaps.#.message") }

func TestAPollFindsCreationsUpdatesAndDeletionsAfterASilentLoad(t *testing.T) {
	l := newList(t)
	l.OK("PUT "+shop, l.definition(sales))
	l.await("streaming")
	require.Equal(t, []int{25, 0}, []int{l.count(), countRuns(l.Engine)})

	l.edit(func() { l.items[3], l.items[14] = `{"id":3,"paid":true}`, `{"id":"new"}` })
	l.Clock.Advance(time.Hour)
	l.Eventually("the next poll", func() bool { return sale(l.Engine, "14") == "" })

	require.Equal(t, []string{`{"id":3,"paid":true}`, `{"id":"new"}`}, []string{sale(l.Engine, "3"), sale(l.Engine, "new")})
	require.Equal(t, 3, countRuns(l.Engine))
	require.Empty(t, l.gaps())
	require.Empty(t, l.Database().Contents().Found(apiKey))
}

func TestAPollThatChangesNothingAppendsNothing(t *testing.T) {
	l := newList(t)
	l.OK("PUT /v1/record-types/shop/sale", `{"fields":{"total":{"type":"number"}}}`)
	l.edit(func() {
		l.items = append(l.items, `{"no":"id","key":"`+apiKey+`"}`, `{"id":"private-id","total":"much"}`, `{"id":1,"twice":true}`)
	})
	l.connect(sales)
	l.WaitIdle()
	before := len(l.AllRows())

	var requests int
	l.edit(func() { requests = l.requests })
	l.Eventually("two whole polls", func() (done bool) {
		l.Clock.Advance(time.Hour)
		l.edit(func() { done = l.requests > requests+6 })
		return done
	})
	l.Restart()
	l.poll("")

	var types []string
	for _, row := range l.AllRows()[before:] {
		if of, _, _ := strings.Cut(row.Type, "."); slices.Contains([]string{"connection", "record", "message", "sync"}, of) {
			types = append(types, row.Type)
		}
	}
	require.Equal(t, []string{"connection.resync_requested", "connection.advanced"}, types)
	require.Equal(t, "2", l.Get(shop).Text("set_aside"))
	require.Empty(t, l.Database().Contents().Found(apiKey))
	require.NotContains(t, l.Get("/v1/audit/export").Body, "private-id")
}

func TestTheLoadAfterAMendedMapIsSilentToo(t *testing.T) {
	l := newList(t)
	l.connect(sales + `,"id":"item.number"`)
	require.Equal(t, "25", l.Get(shop).Text("set_aside"))

	l.connect(sales)

	require.Equal(t, "[25,0]", retry(l.Engine, ""))
	require.Equal(t, []int{25, 0}, []int{l.count(), countRuns(l.Engine)})
}

func TestARetryStoresAnItemAsTheListHasItNow(t *testing.T) {
	l := newList(t)
	l.OK("PUT /v1/record-types/shop/sale", `{"fields":{"n":{"type":"number"}}}`)
	l.connect(sales)
	l.edit(func() { l.items = append(l.items[2:], `{"id":0,"n":"a"}`, `{"id":1,"n":"a"}`, `{"id":"gone","n":"a"}`) })
	l.poll("")
	l.edit(func() { l.items = append(l.items[:23], `{"id":0}`, `{"id":1,"n":"b"}`) })
	l.poll("")
	l.OK("PUT /v1/record-types/shop/sale", `{}`)

	require.Equal(t, "[3,0]", retry(l.Engine, ""))

	require.Equal(t, []string{`{"id":0}`, `{"id":1,"n":"b"}`, ""}, []string{sale(l.Engine, "0"), sale(l.Engine, "1"), sale(l.Engine, "gone")})
	require.Equal(t, 1, countRuns(l.Engine))
}

func TestAListThatIsNotWholeDeletesNothing(t *testing.T) {
	l := newList(t)
	l.edit(func() { l.items = l.items[:21] })
	l.connect(sales)
	for name, c := range map[string]struct {
		from, status int
		body, ends   string
	}{
		"a failed page":          {20, 500, `{}`, "failing"},
		"an error with no items": {0, 200, `{"data":[],"error":"busy"}`, "failing"},
		"a proxy's page":         {20, 200, `<html>`, "failing"},
		"an expired cursor":      {20, 410, `{}`, "streaming"},
		"more without a link":    {20, 200, `{"data":[],"has_more":true}`, "streaming"},
		"items and an error":     {20, 200, `{"data":[{"id":1}],"errors":["partial"]}`, "streaming"},
	} {
		l.edit(func() {
			l.answer = func(w http.ResponseWriter, from int) bool {
				if from == c.from {
					w.WriteHeader(c.status)
					fmt.Fprint(w, c.body)
				}
				return from == c.from
			}
		})
		l.OK("POST "+shop+"/resync", `{"force":true}`)
		l.await(c.ends)
		require.Equal(t, 21, l.count(), name)
		l.edit(func() { l.answer = nil })
		l.poll("")
	}
	require.Len(t, l.gaps(), 3)
}

func TestAnItemThatHidesBetweenPagesOrIsPassedOverIsNotDeleted(t *testing.T) {
	l := newList(t)
	l.connect(sales + `,"if":"!has(item.draft)"`)
	l.edit(func() {
		l.items[20] = `{"id":20,"draft":true}`
		l.answer = func(_ http.ResponseWriter, from int) bool {
			if from == 10 { // the sale 10 moves to the page that has been read
				l.items, l.answer = l.items[1:], nil
			}
			return false
		}
	})

	l.poll("")

	require.Equal(t, []string{`{"id":10}`, `{"id":20}`}, []string{sale(l.Engine, "10"), sale(l.Engine, "20")})
	require.Zero(t, countRuns(l.Engine))
}

func TestManyDeletionsNeedForce(t *testing.T) {
	l := newList(t)
	l.connect(sales)
	l.Put("shop/client/1", `{}`)
	l.edit(func() { l.items = l.items[:5] })

	l.poll("")
	l.poll("")
	require.Equal(t, 25, l.count())
	require.Len(t, l.gaps(), 1)
	require.Contains(t, l.gaps()[0], "resync with force")

	l.poll(`{"force":true}`)
	require.Equal(t, []int{5, 20}, []int{l.count(), countRuns(l.Engine)})
	l.Get("/v1/records/shop/client/1")
}

func TestAFailingListIsAnIncidentUntilItsSecretIsMended(t *testing.T) {
	l := newList(t, (*enginetest.Engine).DetectIncidents)
	l.connect(sales)

	l.OK("PUT /v1/secrets/key", `{"value":"a-key-that-is-wrong"}`)
	l.await("failing")
	require.Contains(t, l.Get(shop).Text("last_error"), "401")
	require.Equal(t, []string{"connection_failing"}, openIncidents(l.Engine))

	l.OK("PUT /v1/secrets/key", `{"value":"`+apiKey+`"}`)
	l.poll("")
	require.Empty(t, openIncidents(l.Engine))
}

func TestAThrottledPollWaitsAndDoesNotFail(t *testing.T) {
	l := newList(t)
	l.edit(func() {
		l.answer = func(w http.ResponseWriter, _ int) bool {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}
	})
	l.OK("PUT "+shop, l.definition(sales))
	l.Eventually("the pause", func() bool { return l.Get(shop).Text("waiting") != "" })
	require.Equal(t, "snapshotting", l.Get(shop).Text("status"))

	l.edit(func() { l.answer = nil })
	l.Clock.Advance(10 * time.Minute)

	l.await("streaming")
	require.Equal(t, 25, l.count())
}

func TestACheckTriesTheFirstPageAndTheMap(t *testing.T) {
	l := newList(t)
	check := func(definition string) string {
		return strings.Join(l.OK("POST "+shop+"/check", definition).Texts("problems.#.message"), "\n")
	}

	require.Empty(t, check(l.definition(sales)))
	l.edit(func() { require.Equal(t, 1, l.requests) })
	require.Contains(t, check(l.definition(sales+`,"id":"item.number"`)), "Item 1 cannot be mapped: map.id")
	require.Contains(t, check(strings.Replace(l.definition(sales), "body.data", "body.sales", 1)), `no list at map.each's path "sales"`)
	require.Contains(t, check(strings.Replace(l.definition(sales), "X-Api-Key", "X-Other", 1)), "401")
	require.Zero(t, l.count())
}

func TestTheAddressGuardAppliesToAList(t *testing.T) {
	l := newList(t, func(e *enginetest.Engine) { e.Config.AllowNetwork = nil })

	l.OK("PUT "+shop, l.definition(sales))

	l.await("failing")
	require.Contains(t, l.Get(shop).Text("last_error"), "--allow-network")
	l.edit(func() { require.Zero(t, l.requests) })
}

func TestALeaseFromBeforeTheClockJumpedBackIsTakenOver(t *testing.T) {
	l := newList(t)
	l.connect(sales)

	l.SQL(`UPDATE onset.connection_leases SET holder = '00000000-0000-0000-0000-000000000001', held_until = now() + interval '20 minutes'`)

	l.Eventually("a node has taken the lease", func() bool {
		return l.Database().Text(`SELECT (held_until < now() + interval '1 minute')::text FROM onset.connection_leases`) == "true"
	})
}
