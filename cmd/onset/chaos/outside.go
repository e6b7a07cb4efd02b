package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// outside is the server on loopback that a tenant's steps call, and that its event trigger polls.
type outside struct {
	*httptest.Server
	record           *record
	failing, hanging atomic.Int32 // how many faults ask for it
	items            []string     // of the feed, under the record's lock
}

func newOutside(r *record) *outside {
	o, routes := &outside{record: r}, http.NewServeMux()
	routes.HandleFunc("POST /steps", o.receive)
	routes.HandleFunc("GET /feed", o.list)
	o.Server = httptest.NewServer(routes)
	return o
}

func (o *outside) list(w http.ResponseWriter, _ *http.Request) {
	var feed string
	o.record.note(func() { feed = list(o.items) })
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, feed)
}

// publish adds an item to the feed, which Onset is to store as a record and give a run.
func (o *outside) publish(number int64) {
	o.record.note(func() {
		o.items = append(o.items, fmt.Sprintf(`{"id":%d,"n":%[1]d}`, number))
		o.record.changes[number] = 0
		o.record.owe(firing{trigger: "feed", number: number}, 0)
	})
}

func (o *outside) receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	failing, hanging := o.failing.Load() > 0, o.hanging.Load() > 0
	o.record.note(func() {
		o.record.delivered(step{positionOf(gjson.GetBytes(body, "run").Str), "call"}, r.Header.Get("Webhook-Id"), !failing && !hanging)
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
