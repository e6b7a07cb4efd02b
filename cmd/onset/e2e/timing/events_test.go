package timing_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// desk is a shop whose trigger tickets polls a list of tickets each hour.
type desk struct {
	shop
	listed *atomic.Value
}

func newDesk(t *testing.T, members string) desk {
	t.Helper()
	e := desk{newShop(t), &atomic.Value{}}
	e.listed.Store("")
	app := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) {
		_, _ = io.WriteString(w, "["+e.listed.Load().(string)+"]")
	})
	e.OK("PUT /v1/triggers/tickets", `{"workflow":"follow","kind":"event","provider":"json_api","event":"new_item","interval":"1h",
		"settings":{"url":"`+app.URL+`"},`+members+`}`)
	e.WaitIdle()
	return e
}

// list has the app list some tickets, and waits for the next poll.
func (e desk) list(tickets ...string) {
	e.listed.Store(strings.Join(tickets, ","))
	e.After(time.Hour + 10*time.Minute)
}

const urgent = `{"field":"urgent","op":"is","value":true}`

func TestAnAppEventWithForFiresOnceAfterThatLong(t *testing.T) {
	e := newDesk(t, `"when":{"conditions":[`+urgent+`],"for":"1d"}`)
	e.OK("PATCH /v1/workspace", `{"retention":"2h"}`)
	e.list(`{"id":1,"urgent":true}`, `{"id":2}`)
	require.Equal(t, []string{"timer"}, e.Get("/v1/upcoming?trigger=tickets").Texts("items.#.kind"))
	e.Restart()
	e.After(day - time.Minute)
	e.work()
	e.After(time.Minute)
	e.work(`{"id":1,"urgent":true}`)
	e.task("POST /v1/triggers/tickets/replay", `{}`)
	e.After(2 * day)
	e.work()
}

func TestAppEventsAreCountedOnceByTheirKey(t *testing.T) {
	e := newDesk(t, `"when":{"conditions":[`+urgent+`]},"count":{"key":"record.client","at_least":2,"within":"1d"}`)
	first := `{"id":1,"urgent":true,"client":"a"}`
	e.list(first, `{"id":2,"client":"a"}`, `{"id":3,"urgent":true,"client":"b"}`)
	e.list(first)
	e.work()
	e.list(first, `{"id":4,"urgent":true,"client":"a"}`)
	items := e.Claim("follow")
	require.Len(t, items, 1)
	require.Equal(t, `[4,2]`, items[0].Get("input.[id,counted.#]").Raw)
	e.Complete(items...)

	e.After(day)
	e.list(`{"id":5,"urgent":true,"client":"b"}`)
	e.task("POST /v1/triggers/tickets/replay", `{}`)
	e.work()
	require.Equal(t, `[1,3,0,0]`, e.OK("POST /v1/triggers/tickets/backtest", `{}`).Get("[runs,counted,gained,lost]").Raw)
}
