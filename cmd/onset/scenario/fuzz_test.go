package scenario_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/cmd/onset/scenario"
)

func FuzzAStepIsReadOrItsMistakeNamesTheFile(f *testing.F) {
	for _, step := range []string{
		"write: {record: shop/sale/1, merge: {total: 5}}", "delete: {record: shop/sale/1}", "advance: 1d", "advance: 2031-01-01", "run: {workflow: invoice, input: {}}",
		"stub: {step: make, error: late, retry_after: 90s}", "expect: {step: tell, requests: 1, request: {url: '${OUTSIDE}'}}", "api: {path: /v1/runs}", "approve: {}", "call: {trigger: paid}",
	} {
		f.Add(step)
	}

	files, err := configfile.Read([]string{"testdata/onset.yaml"}, configfile.Values{Var: []string{"OUTSIDE=" + unusedAddress(f)}})
	require.NoError(f, err)
	valid, err := files.Validate()
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, step string) {
		suite, err := scenario.Read(files, valid, []string{withSteps(t, "expect: {trigger: paid, runs: 0}", step)})
		if err != nil {
			require.ErrorContains(t, err, "t.yaml:")
		} else {
			require.NotEmpty(t, suite.Scenarios)
		}
	})
}

// unusedAddress returns an address at which nothing answers, because reading a scenario sends nothing.
func unusedAddress(f *testing.F) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(f, err)
	f.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}
