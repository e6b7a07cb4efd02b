package edges_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestNoEdgeValueIsADefect(t *testing.T) {
	w := &walk{furniture: furnish(t), t: t, random: rand.New(rand.NewPCG(*seed, 0))}
	w.document = document{w.Get("/openapi.json").Result}
	operations := w.document.operations()
	w.random.Shuffle(len(operations), func(i, j int) { operations[i], operations[j] = operations[j], operations[i] })

	for _, op := range operations {
		w.visit(op)
	}
	t.Logf("seed %d: %d requests to %d operations, of which %d were taken", *seed, w.sent, len(operations), w.taken)

	w.After(25 * time.Hour)
	w.requireNothingStuck()
	require.Zero(t, lookups.Load(), "a name was looked up")
}

type walk struct {
	*furniture
	t           *testing.T
	document    document
	random      *rand.Rand
	sent, taken int
}

func (w *walk) visit(op operation) {
	valid := bodies[op.call]
	if valid == nil && op.Get("requestBody").Exists() {
		valid = []string{"{}"}
	} else if valid == nil {
		valid = []string{""}
	}
	visited := map[string]bool{}
	for _, body := range valid {
		reply := w.request(op, body)
		if !slices.Contains(neverTaken, op.call) {
			assert.Less(w.t, reply.Status, 300, "the walk needs a valid request for %s, and %.200s got %.300s", op.call, body, reply.Body)
		}
		// What several kinds share is visited once, and again wherever the valid body sets it.
		places := slices.DeleteFunc(w.document.places(op, w.fill(body)), func(p place) (again bool) {
			path := strings.Join(p.path, ".")
			again, visited[path] = visited[path] && !gjson.Get(body, path).Exists(), true
			return again
		})
		for _, edits := range w.choose(places) {
			w.request(op, body, edits...)
		}
	}
	if op.call == "PATCH /v1/workspace" {
		w.send(op.call, settings)
	}
	clear(w.made)
}

// neverTaken are the operations that get past their own checks, but ask what the walk's receiver does not give.
var neverTaken = []string{"POST /v1/consents", "POST /v1/accounts/{name}/choices", "GET /v1/incidents/{id}"}

// choose gives every edge time and number by itself, a sample of the other values, and some pairs.
func (w *walk) choose(places []place) (chosen [][]edit) {
	var always, sampled []edit
	for _, p := range places {
		first, second := p.edits()
		always, sampled = append(always, first...), append(sampled, second...)
	}
	w.random.Shuffle(len(sampled), func(i, j int) { sampled[i], sampled[j] = sampled[j], sampled[i] })
	for _, e := range slices.Concat(always, sampled[:min(len(sampled), len(places)*(1+*sample/50), *sample)]) {
		chosen = append(chosen, []edit{e})
	}
	for range min(len(always), *sample/5) {
		chosen = append(chosen, []edit{always[w.random.IntN(len(always))], always[w.random.IntN(len(always))]})
	}
	return chosen
}

var parameter = regexp.MustCompile(`\{\w+\}`)

// request sends an operation's valid request with some edits.
func (w *walk) request(op operation, validBody string, edits ...edit) enginetest.Reply {
	method, path, _ := strings.Cut(op.call, " ")
	query, _ := url.ParseQuery(queries[op.call])
	body, inPath, names, pieces := w.fill(validBody), map[string]string{}, namesIn(path), validBody
	for i, name := range parameter.FindAllString(path, len(names)) {
		inPath[name], pieces = w.fill(names[i]), pieces+" "+names[i]
	}
	var headers []string
	for _, e := range edits {
		switch e.in {
		case "path":
			inPath["{"+e.path[0]+"}"] = e.value
		case "query":
			query.Set(e.path[0], e.value)
		case "header":
			headers = append(headers, e.path[0], strings.ReplaceAll(e.value, "\x00", "")) // Go's client does not send that
		case "body":
			body = put(gjson.Parse(body), e.path, e.value)
		}
	}
	call := method + " " + parameter.ReplaceAllStringFunc(path, func(name string) string { return url.PathEscape(inPath[name]) }) + "?" + query.Encode()
	reply, err := w.caller(op).Try(call, body, headers...)
	what := fmt.Sprintf("seed %d: %s with %.80q", *seed, op.call, describe(edits))
	require.NoError(w.t, err, what)
	w.sent++
	assert.Less(w.t, reply.Status, http.StatusInternalServerError, "%s in %.100s", what, validBody)
	if reply.Status < 300 && method != http.MethodGet {
		w.taken++
		w.exercise(op, call)
		w.useUp(pieces)
	}
	assert.Empty(w.t, w.Errors.Take(), "errors were logged, perhaps for %s", what)
	return reply
}

func describe(edits []edit) (described []string) {
	for _, e := range edits {
		described = append(described, strings.Join(e.path, ".")+"="+e.value)
	}
	return described
}

func (w *walk) caller(op operation) enginetest.Client {
	switch {
	case op.call == "PUT /v1/me/password":
		return w.member
	case strings.Contains(op.call, " /hooks/{workspace}/connections/"):
		return w.With(w.fixed["webhookToken"])
	case strings.Contains(op.call, " /hooks/"):
		return w.With(w.fixed["token"])
	}
	return w.Client
}

// uses are the requests that put a saved definition to work, by the operation that saves it.
var uses = map[string][][2]string{
	"PUT /v1/workflows/{name}":                 {{"POST {saved}/publish", ""}, {"POST {saved}/run", ""}, {"GET {saved}", ""}},
	"PUT /v1/triggers/{name}":                  triggerUses,
	"PATCH /v1/triggers/{name}":                triggerUses,
	"PATCH /v1/workspace":                      {{"POST /v1/workflows/flow/run", ""}, {"POST /v1/workspace/retention", ""}, {"GET /v1/overview", ""}, {"GET /v1/triggers", ""}},
	"PUT /v1/record-types/{connection}/{type}": {{"PUT /v1/records/shop/spare/1", sale}, {"POST /v1/workspace/retention", ""}},
}

var triggerUses = [][2]string{
	{"POST /v1/records/shop/sale", `[{"id":"$unused","total":5},{"id":"$unused-b","total":6}]`}, {"POST {saved}/test", ""}, {"GET {saved}", ""},
}

func (w *walk) exercise(op operation, call string) {
	saved, _, _ := strings.Cut(strings.Fields(call)[1], "?")
	for _, use := range uses[op.call] {
		w.useUp("$unused")
		reply := w.Send(strings.Replace(use[0], "{saved}", saved, 1), w.fill(use[1]))
		assert.Less(w.t, reply.Status, http.StatusInternalServerError, "%s after %.200s", use[0], call)
	}
}

// requireNothingStuck allows only the replays that were asked to be slow to be unfinished.
// The engine verifies the projections when the test ends.
func (w *walk) requireNothingStuck() {
	w.Get("/readyz")
	for _, projection := range w.Get("/v1/projections").Get("items").Array() {
		require.Empty(w.t, projection.Get("error").Str, projection.Get("name").Str)
	}
	stuck := map[string]string{}
	for _, status := range []string{"queued", "running", "failed"} {
		for _, task := range w.Get("/v1/tasks?limit=1000&status=" + status).Get("items").Array() {
			if status == "failed" || task.Get("order.rate").Float() != 0.001 {
				stuck[status+" "+task.Get("kind").Str+task.Get("error").Str] = task.Raw
			}
		}
	}
	require.Empty(w.t, slices.Collect(maps.Values(stuck)))
	for _, list := range []string{"runs", "tasks", "triggers", "workflows", "waits", "sources", "audit/events"} {
		w.Get("/v1/" + list + "?limit=1000")
	}
	w.Get("/v1/overview")
	w.VerifyChain()
}

func TestATimeBeforeTheYearZeroIsRefusedByItsName(t *testing.T) {
	e := enginetest.Invoicing(t)
	const early = "0000-01-01T00:00:00+01:00"

	for field, request := range map[string][2]string{
		"at":         {"PUT /v1/records/a/b/1?at=" + url.QueryEscape(early), `{}`},
		"as_of":      {"GET /v1/triggers/sales?as_of=" + url.QueryEscape(early), ``},
		"apply_from": {"PATCH /v1/triggers/sales", `{"apply_from":"` + early + `"}`},
		"from":       {"POST /v1/sweep", `{"from":"` + early + `"}`},
	} {
		require.Equal(t, field, e.Refused(422, "invalid", request[0], request[1]).Text("field"))
	}
}

func TestTheLastSecondOfAnyZoneMeansNever(t *testing.T) {
	e := enginetest.Invoicing(t)

	saved := e.OK("PUT /v1/triggers/daily", `{"workflow":"invoice","kind":"schedule","cron":"@daily","ends_at":"9999-12-31T23:59:59-05:00"}`)

	require.Len(t, saved.Texts("next_runs"), 3)
	e.Get("/v1/triggers/daily?as_of=9999-12-31T23:59:59-05:00")
}
