package scenario_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/cmd/onset/sandbox"
	"github.com/onset-engine/onset/cmd/onset/scenario"
)

// read reads tests of a configuration whose every address is that of a server which must never be reached.
func read(t *testing.T, tests string) (*scenario.Suite, error) {
	t.Helper()
	outside := httptest.NewUnstartedServer(http.NotFoundHandler())
	outside.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("the sandbox has opened a connection") }
	outside.Start()
	t.Cleanup(outside.Close)
	files, err := configfile.Read([]string{"testdata/onset.yaml"}, configfile.Values{Var: []string{"OUTSIDE=" + outside.Listener.Addr().String()}})
	require.NoError(t, err)
	valid, err := files.Validate()
	require.NoError(t, err)
	require.Empty(t, valid.Warnings)
	return scenario.Read(files, valid, []string{tests})
}

// withSteps writes a file with one test, whose first step is on line 4.
func withSteps(t *testing.T, steps ...string) string {
	path := filepath.Join(t.TempDir(), "t.yaml")
	require.NoError(t, os.WriteFile(path, []byte("tests:\n- name: one\n  steps:\n  - "+strings.Join(steps, "\n  - ")), 0o600))
	return path
}

func start(t *testing.T) *sandbox.Sandbox {
	t.Parallel()
	box, err := sandbox.Start(t.Context(), "test")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, box.Close()) })
	return box
}

func run(t *testing.T, box *sandbox.Sandbox, timeout time.Duration, tests string) (results []scenario.Result) {
	t.Helper()
	suite, err := read(t, tests)
	require.NoError(t, err)
	for _, s := range suite.Scenarios {
		result, err := suite.Run(t.Context(), box, s, timeout)
		require.NoError(t, err)
		results = append(results, result)
	}
	return results
}

func TestScenariosPassAndSendNothing(t *testing.T) {
	box := start(t)
	asksAModel := withSteps(t, `api: {method: PATCH, path: /v1/workspace, body: {model: {url: "http://${OUTSIDE}", models: null}}}`, "expect: {runs: 0}")

	for _, result := range run(t, box, time.Minute, "testdata/passing.yaml") {
		require.True(t, result.Passed, result.Text())
	}
	require.Contains(t, run(t, box, time.Minute, asksAModel)[0].Text(), "opens no connections")
}

func TestAnUnmetExpectationFailsAndSaysWhy(t *testing.T) {
	box := start(t)
	const client, sale = "write: {record: crm/client/7, data: {name: Ann}}", "write: {record: shop/sale/1, data: {status: paid, total: 5, client: 7}}"
	for _, c := range []struct {
		steps []string
		wants []string
	}{
		{[]string{sale, "expect: {trigger: paid, runs: 1}"}, []string{
			"t.yaml:5: expected 1 run of the trigger paid, and found 0\n", "The trigger paid did not fire (requeued) on shop/sale/1.", "stop  requeue_if", "crm/client/7 = null"}},
		{[]string{"write: {record: shop/sale/1, data: {status: paid, client: 7}}", "expect: {trigger: paid, runs: 0}"}, []string{"but only because it errored"}},
		{[]string{sale, "expect: {trigger: paid, outcome: executed}"}, []string{"expected the outcome executed of the trigger paid for shop/sale/1, and found requeued"}},
		{[]string{sale, "expect: {trigger: paid, outcome: requeued, reason: other}"}, []string{"expected the outcome requeued (other)"}},
		{[]string{"expect: {trigger: paid, outcome: not_selected}"}, []string{"has had no record or call"}},
		{[]string{sale, "expect: {record: shop/sale/11, runs: 0}"}, []string{"nothing has written the record shop/sale/11"}},
		{[]string{sale, `expect: {record: shop/sale/1, data: {total: "5"}}`}, []string{`expected the data of shop/sale/1.total to be "5", and found 5`}},
		{[]string{`write: {record: a/b/c, data: {n: "\u00fc"}}`, `expect: {record: a/b/c, data: {n: "u\u0308"}}`}, []string{`to be "u\u0308", and found "\u00fc", which looks the same`}},
		{[]string{sale, `expect: {record: shop/sale/1, data: null}`}, []string{`to be null, and found {`}},
		{[]string{sale, `expect: {record: shop/sale/2, data: {}}`}, []string{`to be {}, and it is missing`}},
		{[]string{client, sale, "expect: {trigger: paid, status: failed}"}, []string{"expected a run of the trigger paid with the status failed, and found none", "invoice  succeeded"}},
		{[]string{client, sale, "expect: {trigger: paid, input: {sale: 1}}"}, []string{"expected input.sale to be 1, and it is missing"}},
		{[]string{client, sale, "expect: {trigger: paid, inputs: []}"}, []string{"expected inputs to be []"}},
		{[]string{"expect: {trigger: paid, inputs: [{}]}"}, []string{"expected inputs to be [{}], and found []"}},
		{[]string{client, sale, "expect: {trigger: paid, output: {change: created}}"}, []string{`expected output.change to be "created", and found "updated"`}},
		{[]string{client, sale, "expect: {workflow: invoice, requests: 1}"}, []string{"expected 1 request of the workflow invoice, and found 2", "invoice/tell  POST http://127.0.0.1"}},
		{[]string{client, sale, "expect: {step: tell, request: {body: {total: 6}}}"}, []string{"expected request.body.total to be 6, and found 5"}},
		{[]string{"expect: {step: tell, request: {}}"}, []string{"expected a request from the step tell, and found none"}},
		{[]string{"write: {record: shop/sale/1, data: {total: many}}", "expect: {runs: 0}"}, []string{"t.yaml:4: total: "}},
		{[]string{"call: {trigger: signup, body: {}}", "expect: {runs: 0}"}, []string{"t.yaml:4: the request was refused with 422"}},
		{[]string{"call: {trigger: signup, body: {email: a}, status: 422}"}, []string{"expected the status 422, and found 202"}},
		{[]string{"call: {connection: billing, body: {payments: [{}]}}", "expect: {runs: 0}"}, []string{"t.yaml:4: the message was set aside: ", "map.id"}},
		{[]string{"call: {connection: billing, body: {payments: []}, set_aside: true}"}, []string{"expected the message to be set aside"}},
		{[]string{"approve: {workflow: refund}", "expect: {runs: 0}"}, []string{"t.yaml:4: expected a run of the workflow refund with the reason awaiting_approval, and found none"}},
		{[]string{"advance: 2029-01-01", "expect: {runs: 0}"}, []string{"only moves forward"}},
	} {
		result := run(t, box, time.Minute, withSteps(t, c.steps...))[0]

		require.False(t, result.Passed, c.steps)
		for _, want := range c.wants {
			require.Contains(t, result.Text(), want)
		}
	}

	endless := withSteps(t, `api: {method: PUT, path: /v1/triggers/often, body: {workflow: work, kind: schedule, cron: "* * * * *"}}`, "advance: 3000d", "expect: {runs: 0}")
	require.Contains(t, run(t, box, 300*time.Millisecond, endless)[0].Text(), "longer than the --timeout of 300ms")
	next := run(t, box, time.Minute, withSteps(t, client, sale, "expect: {runs: 1}"))[0]
	require.True(t, next.Passed, next.Text())
}

func TestAMistakeInAScenarioIsRefusedBeforeAnythingRuns(t *testing.T) {
	for step, want := range map[string]string{
		"expect: {trigger: piad, runs: 0}":                   `t.yaml:4: steps[0].expect.trigger: the configuration has no trigger "piad"; did you mean "paid"?`,
		"expect: {workflow: invoices, runs: 0}":              `no workflow "invoices"`,
		"expect: {trigger: paid, workflow: work, runs: 0}":   "no run can have both",
		"expect: {trigger: paid, run: 0}":                    "steps[0].expect.run: unknown field",
		"expect: {trigger: paid}":                            "expects nothing",
		"expect: {trigger: paid, runs: null}":                "expects nothing",
		"expect:":                                            "expects nothing",
		"expect: {runs: -1}":                                 "below zero",
		"expect: {status: Succeeded, runs: 0}":               `did you mean "succeeded"?`,
		"expect: {reason: debonced, runs: 0}":                `no run has the reason "debonced"`,
		"expect: {trigger: paid, outcome: fired}":            "is not one of executed",
		"expect: {trigger: paid, step: do, requests: 0}":     `no step "do"`,
		"expect: {step: tell, runs: 1}":                      "needs requests or request",
		"expect: {data: {}}":                                 "record: is required with data",
		"exepct: {runs: 0}":                                  `"exepct" is not a kind of step; did you mean "expect"?`,
		"write:\n    record: shop/sale/1":                    "a step has exactly one key",
		"write: {record: shop/sale/1}":                       "needs either data",
		"write: {record: shop/sale, data: {}}":               "steps[0].write.record: ",
		"write: {record: shop/sale/1, data: {zip: 01067}}":   "t.yaml:4: 01067 could be a number or text",
		"write: {record: shop/sale/1, data: {}}":             "t.yaml:3: steps: has no expect",
		"advance: 5":                                         "5 is neither a duration",
		"advance: -1h":                                       "advance: ",
		"advance: 9000-01-01":                                "between the years",
		"stub: {step: tell, output: 1}":                      "tell is a step of the kind http, whose stub takes status, headers, body, error",
		"stub: {step: mark, error: x}":                       "runs for real",
		"stub: {step: make, error: x, output: 1}":            "each stand alone",
		"stub: {step: make, final: true}":                    "is required with final",
		"stub: {step: tell, error: x, final: true}":          "whose stub takes status",
		"stub: {step: make, error: x, retry_after: 31d}":     "retry_after: must be between",
		"stub: {step: make, times: 0}":                       "is at least 1",
		"call: {trigger: paid}":                              "neither an API trigger nor a form",
		"call: {body: {}}":                                   "needs either a trigger",
		"call: {connection: biling}":                         `no connection "biling"; did you mean "billing"?`,
		"call: {connection: app}":                            "only a webhook can be called",
		"call: {trigger: signup, set_aside: true}":           "applies only to a connection",
		"event: {trigger: paid, data: {}}":                   "not of the kind event",
		"api: {path: \"@127.0.0.1/v1/status\", method: GET}": "must begin with /v1/",
	} {
		_, err := read(t, withSteps(t, step))

		require.ErrorContains(t, err, want, step)
	}
}
