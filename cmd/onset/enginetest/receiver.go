package enginetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Receiver is a server on loopback that keeps what it is sent.
type Receiver struct {
	URL string

	mu    sync.Mutex
	calls []Call
}

// Call is one request that a receiver got.
type Call struct {
	*http.Request
	Body string
}

// NewReceiver starts one. Answer is told each call's number, from 1; nil answers 200.
func NewReceiver(t *testing.T, answer func(w http.ResponseWriter, call Call, number int)) *Receiver {
	r := &Receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		call := Call{request, string(body)}
		r.mu.Lock()
		r.calls = append(r.calls, call)
		number := len(r.calls)
		r.mu.Unlock()
		if answer != nil {
			answer(w, call, number)
		}
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// NewStallingReceiver answers so many calls at once, and the rest when it is released.
func NewStallingReceiver(t *testing.T, quick int) (_ *Receiver, release func()) {
	released := make(chan struct{})
	r := NewReceiver(t, func(_ http.ResponseWriter, _ Call, number int) {
		if number > quick {
			<-released
		}
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return r, release
}

// Calls gives those so far.
func (r *Receiver) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Step is an http step that calls the receiver, with more members if any are given.
func (r *Receiver) Step(members ...string) string {
	step := `{"id":"call","kind":"http","url":"` + r.URL + `/hook"`
	for _, member := range members {
		step += "," + member
	}
	return step + "}"
}
