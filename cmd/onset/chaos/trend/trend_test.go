package trend_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/chaos/trend"
)

func TestOnlyASteadyRiseBeyondTheSlackFails(t *testing.T) {
	check := func(samples ...float64) error {
		return trend.Check(io.Discard, []trend.Series{{Limit: trend.Limit{Name: "queue", Unit: "MiB", Factor: 1.5, Slack: 4}, Samples: samples}})
	}

	require.NoError(t, check(1, 5, 9, 20, 20, 21, 20, 22, 21, 20, 90, 22), "it warms up, and has one spike")
	require.NoError(t, check(0.1, 0.2, 0.3, 0.4), "it stays small")
	require.EqualError(t, check(10, 20, 30, 40), "queue rose from 20.0 to 40.0 MiB")
}
