package client_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/http/client"
)

// scripted answers each request with the next handler, and gives the requests so far.
func scripted(t *testing.T, replies ...http.HandlerFunc) (*client.Client, func() []*http.Request) {
	var mu sync.Mutex
	var seen []*http.Request
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		seen = append(seen, r)
		reply := replies[min(len(seen), len(replies))-1]
		mu.Unlock()
		reply(w, r)
	}))
	t.Cleanup(server.Close)
	c, err := client.New(server.URL, "key")
	require.NoError(t, err)
	return c, func() []*http.Request {
		mu.Lock()
		defer mu.Unlock()
		return seen
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestAWriteIsRetriedUnderOneKey(t *testing.T) {
	t.Parallel()
	c, seen := scripted(t, answer(503, `{"code":"outcome_unknown"}`), hangUp, answer(429, ""), answer(200, `{"change":"created"}`))
	written, err := c.Put(client.WithRun(t.Context(), "run"), client.Ref("shop", "sale", "a/b?"), client.JSON(`{}`))
	require.NoError(t, err)
	require.Equal(t, "created", written.Change)
	require.Len(t, seen(), 4)
	for _, r := range seen() {
		require.Equal(t, "/v1/records/shop/sale/a%2Fb%3F", r.RequestURI)
		require.Equal(t, "run", r.Header.Get("Onset-Run"))
		require.NotEmpty(t, r.Header.Get("Idempotency-Key"))
		require.Equal(t, seen()[0].Header.Get("Idempotency-Key"), r.Header.Get("Idempotency-Key"))
	}
}

func TestRefusalsAndRedirectsAreProblemsAndFinal(t *testing.T) {
	t.Parallel()
	c, seen := scripted(t, answer(422, `{"code":"invalid","field":"n","detail":"n: is text"}`), answer(301, ""))
	for _, want := range []client.Problem{{Status: 422, Code: "invalid", Field: "n"}, {Status: 301}} {
		_, err := c.Delete(t.Context(), client.Ref("shop", "sale", "1"))
		var got *client.Problem
		require.ErrorAs(t, err, &got)
		want.Detail = got.Detail
		require.Equal(t, want, *got)
	}
	require.Len(t, seen(), 2)
}

func TestPatienceEnds(t *testing.T) {
	t.Parallel()
	c, _ := scripted(t, hangUp)
	c.Patience = 0
	_, err := client.LogOf(c).AuditHead(t.Context())
	require.ErrorIs(t, err, client.ErrUnreachable)
}

func TestAListFollowsItsCursor(t *testing.T) {
	t.Parallel()
	c, seen := scripted(t, answer(200, `{"items":[{"id":"b","new":9007199254740993}],"next":"7"}`), answer(200, `{"items":[{"id":"a"}],"next":null}`))
	runs, err := client.Collect(c.Runs(t.Context(), client.RunFilter{Status: "failed"}), 0)
	require.NoError(t, err)
	require.Len(t, runs, 2)
	require.Equal(t, `{"id":"b","new":9007199254740993}`, string(runs[0].JSON()))
	require.Equal(t, "cursor=7&limit=200&status=failed", seen()[1].URL.RawQuery)
}

func TestAPanicOrABadOutputFailsItsStepAlone(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	var reported []byte
	var mu sync.Mutex
	c, _ := scripted(t, answer(200, `{"items":[{"run":"panic"},{"run":"bad"},{"run":"good"}]}`), func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		reported = append(reported, body...)
		fmt.Fprint(w, "{}")
	})
	require.NoError(t, c.Work(ctx, client.Worker{Queue: "q", Concurrency: 3, Handle: func(_ context.Context, step client.Step) (client.JSON, error) {
		if stop(); step.Run == "panic" {
			panic("oops")
		}
		return map[string]client.JSON{"bad": client.JSON("{"), "good": client.JSON("1")}[step.Run], nil
	}}))
	mu.Lock()
	defer mu.Unlock()
	require.Contains(t, string(reported), `"status":"failed","error":"the worker panicked: oops"`)
	require.Contains(t, string(reported), `"status":"failed","error":"the worker's output:`)
	require.Contains(t, string(reported), `"status":"succeeded","output":1`)
}

func TestTheClientStaysLight(t *testing.T) {
	t.Parallel()
	imports, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.NotRegexp(t, `pgx|cel-go|fiber|/handlers|/eventstore`, string(imports))
}
