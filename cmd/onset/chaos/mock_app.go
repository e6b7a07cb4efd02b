package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

// feedLength is how many items the feed lists. The load takes minutes to publish so many.
const feedLength = 200

// mockApp is the server on loopback that a tenant's steps call, and that the tenant's event trigger polls.
type mockApp struct {
	*httptest.Server
	observed         *checker.Observations
	failing, hanging atomic.Int32 // how many faults currently ask for each behaviour
	items            []string     // the feed's items; guarded by the lock of observed
}

func newMockApp(r *checker.Observations) *mockApp {
	o, routes := &mockApp{observed: r}, http.NewServeMux()
	routes.HandleFunc("POST /steps", o.receive)
	routes.HandleFunc("GET /feed", o.list)
	o.Server = httptest.NewServer(routes)
	return o
}

func (o *mockApp) list(w http.ResponseWriter, _ *http.Request) {
	var feed string
	o.observed.WithLock(func() { feed = list(o.items[max(0, len(o.items)-feedLength):]) })
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, feed)
}

// publish adds an item to the feed. Onset must store the item as a record, and start a run for it.
func (o *mockApp) publish(number int64) {
	o.observed.WithLock(func() {
		o.items = append(o.items, fmt.Sprintf(`{"id":%d,"n":%[1]d}`, number))
		o.observed.Changes[number] = 0
		o.observed.Expect(checker.Firing{Trigger: "feed", Number: number}, 0)
	})
}

func (o *mockApp) receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	failing, hanging := o.failing.Load() > 0, o.hanging.Load() > 0
	o.observed.WithLock(func() {
		o.observed.Delivered(checker.PositionOf(gjson.GetBytes(body, "run").Str), r.Header.Get("Webhook-Id"), !failing && !hanging)
	})
	switch {
	case hanging:
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case failing && rand.N(2) == 0:
		panic(http.ErrAbortHandler)
	case failing:
		w.WriteHeader(http.StatusInternalServerError)
	}
}
