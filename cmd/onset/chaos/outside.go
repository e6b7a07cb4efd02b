package main

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// outside is the server on loopback that a tenant's steps call.
type outside struct {
	*httptest.Server
	record           *record
	failing, hanging atomic.Int32 // how many faults ask for it
}

func newOutside(r *record) *outside {
	o, routes := &outside{record: r}, http.NewServeMux()
	routes.HandleFunc("POST /steps", o.receive)
	o.Server = httptest.NewServer(routes)
	return o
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
