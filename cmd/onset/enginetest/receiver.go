package enginetest

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Receiver is a server on loopback that records the requests that it gets.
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

// NewReceiver starts a receiver. answer gets each call with its number, which
// counts from 1. If answer is nil, the receiver answers 200.
func NewReceiver(t *testing.T, answer func(w http.ResponseWriter, call Call, number int)) *Receiver {
	return newReceiver(t, answer, (*httptest.Server).Start)
}

// NewTLSReceiver starts a receiver that speaks HTTP/2 over TLS, and answers 200.
func NewTLSReceiver(t *testing.T, certificate tls.Certificate) *Receiver {
	return newReceiver(t, nil, func(server *httptest.Server) {
		server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{certificate}}
		server.StartTLS()
	})
}

func newReceiver(t *testing.T, answer func(http.ResponseWriter, Call, int), start func(*httptest.Server)) *Receiver {
	r := &Receiver{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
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
	start(server)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// NewStallingReceiver starts a receiver that answers the first quick calls without
// delay. Later calls wait until the test calls release.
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

// Calls returns the calls so far.
func (r *Receiver) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Step returns the JSON of an http step that calls the receiver. members are more JSON members of the step.
func (r *Receiver) Step(members ...string) string {
	step := `{"id":"call","kind":"http","url":"` + r.URL + `/hook"`
	for _, member := range members {
		step += "," + member
	}
	return step + "}"
}
