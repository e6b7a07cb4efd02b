package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/eventstore/wakeup"
)

// requestLimit is how long a client waits for a node before it tries another node.
const requestLimit = 15 * time.Second

var transport = &http.Transport{MaxIdleConnsPerHost: 64}

type request struct {
	call  string // method and path
	body  string
	token string
	once  string // the Idempotency-Key
	limit time.Duration
}

// reply is a node's answer. Its status is zero if no complete answer arrived.
type reply struct {
	gjson.Result
	body   string
	status int
	header http.Header
}

func (r request) open(ctx context.Context, url string) (*http.Response, error) {
	method, path, _ := strings.Cut(r.call, " ")
	outgoing, err := http.NewRequestWithContext(ctx, method, url+path, strings.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	if outgoing.Header.Set("Authorization", "Bearer "+r.token); r.once != "" {
		outgoing.Header.Set("Idempotency-Key", r.once)
	}
	outgoing.GetBody = nil // Otherwise the transport would silently repeat requests.
	return transport.RoundTrip(outgoing)
}

func send(ctx context.Context, url string, r request) reply {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.limit, requestLimit))
	defer cancel()
	response, err := r.open(ctx, url)
	if err != nil {
		return reply{}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{}
	}
	text := string(body)
	return reply{gjson.Parse(text), text, response.StatusCode, response.Header}
}

// isFinal reports whether repeating the request would make no sense.
func (r reply) isFinal() bool {
	switch r.status {
	case 0, http.StatusMisdirectedRequest, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return false
	}
	return true
}

// mayHaveStored reports whether a failed request may still have been stored.
func (r reply) mayHaveStored() bool { return r.status == 0 || r.Get("code").Str == "outcome_unknown" }

// client is a careful user of one workspace. It repeats a request at random nodes until it gets a final answer.
type client struct {
	nodes []*node
	key   string
}

// answer is the final reply to a request.
type answer struct {
	reply
	maybeStored bool // an earlier attempt may have been stored
	slowed      int  // how many attempts got a 429
}

func (c client) retry(ctx context.Context, r request) (a answer, _ error) {
	for r.token = cmp.Or(r.token, c.key); ctx.Err() == nil; {
		pause := 20 * time.Millisecond
		if url := c.nodes[mathrand.N(len(c.nodes))].url.Load(); url != nil {
			if a.reply = send(ctx, *url, r); a.isFinal() {
				return a, nil
			} else if a.maybeStored = a.maybeStored || a.mayHaveStored(); a.status == http.StatusTooManyRequests {
				pause, _ = time.ParseDuration(a.header.Get("Retry-After") + "s")
				a.slowed++
			}
		}
		wakeup.Sleep(ctx, pause)
	}
	return a, fmt.Errorf("%s: %w", r.call, context.Cause(ctx))
}

// succeed is like retry, but fails if the request is refused.
func (c client) succeed(ctx context.Context, r request) (answer, error) {
	a, err := c.retry(ctx, r)
	if err == nil && a.status/100 != 2 {
		err = fmt.Errorf("%s was answered with %d %.300s", r.call, a.status, a.Raw)
	}
	return a, err
}

// do makes a call with a new idempotency key, so that the call takes effect once.
func (c client) do(ctx context.Context, call, body string) (answer, error) {
	return c.succeed(ctx, request{call: call, body: body, once: rand.Text()})
}

// publish saves and publishes a workflow.
func (c client) publish(ctx context.Context, name string, steps ...string) error {
	_, err := c.do(ctx, "PUT /v1/workflows/"+name, `{"steps":`+list(steps)+`}`)
	if err == nil {
		_, err = c.do(ctx, "POST /v1/workflows/"+name+"/publish", "")
	}
	return err
}

// watch saves a trigger that watches a record type of the connection "shop". The trigger has the type's name.
func (c client) watch(ctx context.Context, of, workflow string, members ...string) error {
	members = append(members, fmt.Sprintf(`"kind":"activity","connection":"shop","type":%q,"workflow":%q`, of, workflow))
	_, err := c.do(ctx, "PUT /v1/triggers/"+of, "{"+strings.Join(members, ",")+"}")
	return err
}

// catchUp returns once every handler has read all that the log holds now.
func (c client) catchUp(ctx context.Context) error {
	target := int64(-1)
	return until(ctx, "the handlers have caught up", func() (bool, error) {
		status, err := c.do(ctx, "GET /v1/status?wait=100ms", "")
		if target < 0 {
			target = status.Get("position").Int()
		}
		return !status.Get(fmt.Sprintf("handlers.#(position<%d)", target)).Exists(), err
	})
}

// newWorkspace creates a workspace, and returns a client for it.
func (c *cluster) newWorkspace(ctx context.Context, name string) (client, error) {
	made, err := client{c.nodes, ownerKey}.do(ctx, "POST /v1/workspaces", `{"name":"`+name+`"}`)
	return client{c.nodes, made.Get("key").Str}, err
}

func list(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

const workerStep = `{"id":"work","kind":"worker","queue":"work"}`

func httpStep(url, timeout string) string {
	return fmt.Sprintf(`{"id":"call","kind":"http","url":%q,"timeout":%q,"retry":{"max_backoff":"2s"}}`, url, timeout)
}

// id reads the workspace's id from the client's key.
func (c client) id() (id int) {
	_, _ = fmt.Sscanf(c.key, "onset_%d_", &id)
	return id
}
