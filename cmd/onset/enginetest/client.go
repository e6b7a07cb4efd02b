package enginetest

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var transport = &http.Transport{MaxIdleConnsPerHost: 64}

// Client calls the API with one key, and fails its test on anything unexpected.
type Client struct {
	T   require.TestingT
	URL string
	Key string
}

// Reply is an answer, whose body can be read by gjson paths.
type Reply struct {
	gjson.Result
	Status int
	Header http.Header
	Body   string
}

// Text reads a path as text.
func (r Reply) Text(path string) string { return r.Get(path).String() }

// Texts reads a path that gives a list, such as items.#.status.
func (r Reply) Texts(path string) []string {
	texts := []string{}
	for _, element := range r.Get(path).Array() {
		texts = append(texts, element.String())
	}
	return texts
}

// With gives a client that holds another key.
func (c Client) With(key string) Client {
	c.Key = key
	return c
}

// Try sends "METHOD /path" with a body, and headers as names and values in turn.
func (c Client) Try(call, body string, headers ...string) (Reply, error) {
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return Reply{gjson.ParseBytes(content), response.StatusCode, response.Header, string(content)}, err
}

// Send is Try for a call that must get an answer.
func (c Client) Send(call, body string, headers ...string) Reply {
	reply, err := c.Try(call, body, headers...)
	require.NoError(c.T, err, call)
	return reply
}

// OK is Send for a call that must succeed.
func (c Client) OK(call, body string, headers ...string) Reply {
	reply := c.Send(call, body, headers...)
	require.Equal(c.T, 2, reply.Status/100, "%s answered %d %s", call, reply.Status, reply.Body)
	return reply
}

// Get reads a path.
func (c Client) Get(path string) Reply { return c.OK("GET "+path, "") }

// Refused is Send for a call that must be answered with a status and a code.
func (c Client) Refused(status int, code, call, body string, headers ...string) Reply {
	reply := c.Send(call, body, headers...)
	require.Equal(c.T, fmt.Sprint(status, " ", code), fmt.Sprint(reply.Status, " ", reply.Text("code")), "%s answered %.500s", call, reply.Body)
	require.Equal(c.T, "application/problem+json", reply.Header.Get("Content-Type"))
	return reply
}

// Publish saves and publishes a workflow. With no steps given, it has one for a worker.
func (c Client) Publish(name string, steps ...string) Reply {
	if steps == nil {
		steps = []string{`{"id":"work","kind":"worker"}`}
	}
	c.OK("PUT /v1/workflows/"+name, `{"steps":[`+strings.Join(steps, ",")+`]}`)
	return c.OK("POST /v1/workflows/"+name+"/publish", "")
}

// OnSales saves an activity trigger on shop/sale, with more members if any are given.
func (c Client) OnSales(name, workflow string, members ...string) Reply {
	members = append([]string{`"kind":"activity","connection":"shop","type":"sale","workflow":"` + workflow + `"`}, members...)
	return c.OK("PUT /v1/triggers/"+name, "{"+strings.Join(members, ",")+"}")
}

// Put writes a record such as shop/sale/1, and gives its activity's id, if any.
func (c Client) Put(record, data string) string {
	return c.OK("PUT /v1/records/"+record, data).Text("activity")
}

// Batch writes records of a type such as shop/sale, a line each.
func (c Client) Batch(of string, lines ...string) Reply {
	return c.OK("POST /v1/records/"+of, strings.Join(lines, "\n"), "Content-Type", "application/x-ndjson")
}

// Numbered writes so many records that have only an id, in one batch.
func (c Client) Numbered(of string, n int) Reply {
	lines := make([]string, n)
	for id := range lines {
		lines[id] = fmt.Sprintf(`{"id":%d}`, id)
	}
	return c.Batch(of, lines...)
}

// Timeline reads the first thousand entries of a record's.
func (c Client) Timeline(record string) Reply {
	return c.Get("/v1/records/" + record + "/timeline?limit=1000")
}

// Outcomes gives the statuses of a record's trigger entries, oldest first.
func (c Client) Outcomes(record string) []string {
	return c.Timeline(record).Texts(`items.#(kind=="trigger")#.status|@reverse`)
}

// Runs reads the first thousand runs that match a query such as status=failed.
func (c Client) Runs(query ...string) Reply {
	return c.Get("/v1/runs?" + strings.Join(append(query, "limit=1000"), "&"))
}

// Run reads one run.
func (c Client) Run(id string) Reply { return c.Get("/v1/runs/" + id) }

// Claim leases all that is due in a queue, once the handlers have caught up.
func (c Client) Claim(queue string) []gjson.Result {
	require.True(c.T, c.Get("/v1/status?wait=60s").Get("idle").Bool())
	return c.OK("POST /v1/runs/claim", `{"queue":"`+queue+`","max":2000}`).Get("items").Array()
}

// Result is a claimed item's entry in a completion, with more members.
func Result(item gjson.Result, members string) string {
	return `{"run":` + item.Get("run").Raw + `,"lease":` + item.Get("lease").Raw + "," + members + "}"
}

// Complete reports success for claimed items.
func (c Client) Complete(items ...gjson.Result) Reply {
	results := make([]string, len(items))
	for i, item := range items {
		results[i] = Result(item, `"status":"succeeded"`)
	}
	return c.OK("POST /v1/runs/complete", `{"results":[`+strings.Join(results, ",")+`]}`)
}

// Await waits for the task that a reply names to end, and gives it.
func (c Client) Await(started Reply) (task Reply) {
	c.Eventually("the task ends", func() bool {
		task = c.Get("/v1/tasks/" + started.Text("task"))
		return task.Text("finished_at") != ""
	})
	return task
}

// Eventually waits for something that needs no move of the clock.
func (c Client) Eventually(what string, happened func() bool) {
	for deadline := time.Now().Add(Patience); !happened(); time.Sleep(5 * time.Millisecond) {
		require.True(c.T, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}
