package scenario_test

import (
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

const chasing = `workflows:
  chase: {steps: [{id: send, kind: worker}]}
triggers:
  chase: {workflow: chase, kind: activity, connection: shop, type: order, when: {conditions: [{field: status, op: is, value: paid}], for: 48h}}
tests:
`

const chased = `  - name: an order that is not shipped is chased once
    steps:
      - write: {record: shop/order/1, data: {status: paid}}
      - advance: 47h
      - expect: {trigger: chase, runs: 0}
      - advance: 2h
      - expect: {trigger: chase, runs: 1}
`

// BenchmarkAHundredScenarios includes the start and the removal of the sandbox.
func BenchmarkAHundredScenarios(b *testing.B) {
	paths := []string{filepath.Join(b.TempDir(), "onset.yaml")}
	require.NoError(b, os.WriteFile(paths[0], []byte(chasing+strings.Repeat(chased, 100)), 0o600))
	files, err := configfile.Read(paths, configfile.Values{})
	require.NoError(b, err)
	valid, err := files.Validate()
	require.NoError(b, err)
	suite, err := scenario.Read(files, valid, paths)
	require.NoError(b, err)

	for b.Loop() {
		box, err := sandbox.Start(b.Context(), "benchmark")
		require.NoError(b, err)
		for _, s := range suite.Scenarios {
			result, err := suite.Run(b.Context(), box, s, time.Minute)
			require.NoError(b, err)
			require.True(b, result.Passed, result.Text())
		}
		require.NoError(b, box.Close())
	}
}
