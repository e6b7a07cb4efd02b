package limits_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// repeating never ends, so only a server that refuses before the end can answer it.
type repeating struct {
	part []byte
	at   int
}

func (r *repeating) Read(p []byte) (int, error) {
	n := copy(p, r.part[r.at:])
	r.at = (r.at + n) % len(r.part)
	return n, nil
}

func compressed(plain string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, plain)
	_ = w.Close()
	return packed.Bytes()
}

// stream sends a body without an end: in chunks, or after announcing a length.
func (s server) stream(call string, part []byte, length int64, encoding string) enginetest.Reply {
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequest(method, s.URL+path, &repeating{part: part})
	require.NoError(s.t, err)
	request.ContentLength = length
	request.Header = http.Header{"Authorization": {"Bearer " + s.Key}, "Content-Encoding": {encoding}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := (&http.Client{Timeout: enginetest.Patience, Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return enginetest.Reply{Status: response.StatusCode, Body: string(body)}
}

func (s server) pathOf(trigger enginetest.Reply) string {
	address, err := url.Parse(trigger.Text("url"))
	require.NoError(s.t, err)
	return address.RequestURI()
}

func (s server) form(name string) string {
	return s.pathOf(s.OK("PUT /v1/triggers/"+name, `{"workflow":"w","kind":"public_form","fields":[{"name":"a","type":"text"}]}`))
}

func bodies(s server) {
	hook := s.OK("PUT /v1/triggers/hook", `{"workflow":"w","kind":"api"}`)
	spaces := strings.Repeat(" ", mib)
	for _, door := range []struct{ name, call, key, says string }{
		{"a batch", "POST /v1/records/big/body", s.Key, "64 MiB"},
		{"a call", "POST " + s.pathOf(hook), hook.Text("token"), "1 MiB"},
		{"a form", "POST " + s.form("large"), "", "1 MiB"},
		{"a sign-in", "POST /v1/sessions", "", "16 KiB"},
	} {
		for _, way := range []struct {
			name, encoding string
			part           []byte
			length         int64
		}{
			{"announced", "", []byte(spaces), 1 << 40},
			{"chunked", "", []byte(spaces), -1},
			{"compressed", "gzip", compressed(spaces), -1},
			{"compressed to nothing", "gzip", bytes.Repeat(compressed(""), 4096), -1},
		} {
			s.t.Run(door.name+" "+way.name, func(t *testing.T) {
				sender := s.in(t)
				sender.Key = door.key
				requireRefusal(t, sender.stream(door.call, way.part, way.length, way.encoding), 413, door.says)
			})
		}
	}
	s.refuses(415, "gzip", "PUT /v1/records/big/body/1", "{}", "Content-Encoding", "br")
	s.refuses(431, "32 KiB", "GET /v1/runs", "", "X-Long", strings.Repeat("a", 33*kib))
	s.refuses(422, "512 bytes", "POST /v1/workflows/w/run", "{}", "Idempotency-Key", strings.Repeat("a", 513))
	s.OK("PUT /v1/records/big/body/1", string(compressed(`{"a":`+text(mib-8)+`}`)), "Content-Encoding", "gzip")
}

func rates(s server) {
	link := s.form("busy")
	for _, door := range []struct {
		call, body, contentType string
		burst                   int
	}{
		{"POST " + link, "a=1", "application/x-www-form-urlencoded", 20},
		{"GET " + s.form("watched"), "", "", 120},
		{"POST /v1/sessions", `{"name":"nobody","password":"a wrong password"}`, "application/json", 5},
	} {
		send := func() enginetest.Reply {
			return s.With("").Send(door.call, door.body, "Content-Type", door.contentType)
		}
		reply, allowed := send(), 0
		for ; reply.Status != 429 && allowed < 20*door.burst; allowed++ {
			reply = send()
		}
		require.Equal(s.t, 429, reply.Status, door.call)
		require.NotEmpty(s.t, reply.Header.Get("Retry-After"))
		require.GreaterOrEqual(s.t, allowed, door.burst)
	}
}
