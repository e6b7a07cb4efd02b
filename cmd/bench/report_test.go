package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQuantiles(t *testing.T) {
	require.InDelta(t, 7, median([]float64{7}), 1e-9)
	require.InDelta(t, 2, median([]float64{9, 1, 2}), 1e-9)
	require.InDelta(t, 2.5, median([]float64{4, 1, 3, 2}), 1e-9)
	require.InDelta(t, 99, quantile([]float64{100, 0}, 0.99), 1e-9)
}

func TestRatioIsTheMedianOfRoundsNotTheRatioOfMedians(t *testing.T) {
	var r report
	for _, round := range [][2]float64{{100, 400}, {200, 100}, {900, 300}} {
		r.add("single", onsetName, []figure{{unit: "changes/s", value: round[0]}})
		r.add("single", riverName, []figure{{unit: "changes/s", value: round[1]}})
	}
	require.Contains(t, printed(t, r), "single changes/s 200 River 300 2.00")
}

func TestHistoryIsComparedWithCopy(t *testing.T) {
	var r report
	r.add("history", onsetName, []figure{{name: "export", unit: "events/s", value: 100, peerName: "COPY", peer: 400}})
	require.Contains(t, printed(t, r), "history export events/s 100 COPY 400 0.25")
}

func TestOneContenderHasNoRatio(t *testing.T) {
	var r report
	r.add("single", riverName, []figure{{unit: "changes/s", value: 100}})
	require.Contains(t, printed(t, r), "single changes/s - River 100 -")
}

func printed(t *testing.T, r report) string {
	var out strings.Builder
	require.NoError(t, r.print(&out))
	return strings.Join(strings.Fields(out.String()), " ")
}
