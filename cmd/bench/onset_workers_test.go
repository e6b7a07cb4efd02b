package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const twoClaims = `{"items":[
	{"run":"r1","lease":"l1","input":{"input_object":{"id":"a"}},"record":{"run":"not this"}},
	{"run":"r2","lease":"l2","input":{"input_object":{"id":"b"}}}]}`

func TestClaimsAreCompletedUnderTheirLeases(t *testing.T) {
	require.JSONEq(t, `{"results":[
		{"run":"r1","lease":"l1","status":"succeeded"},
		{"run":"r2","lease":"l2","status":"succeeded"}]}`, string(successes(parseClaims(twoClaims, time.Time{}))))
}

func TestEachChangeMustRunExactlyOnce(t *testing.T) {
	claims := parseClaims(twoClaims, time.Time{})
	secondRun := claim{run: `"r3"`, input: claims[0].input}

	require.NoError(t, exactlyOnce(claims, 2))
	require.Error(t, exactlyOnce(claims, 3), "a lost run")
	require.Error(t, exactlyOnce(append(claims, claims[0]), 2), "a run delivered twice")
	require.Error(t, exactlyOnce([]claim{claims[0], secondRun}, 2), "two runs for one record")
}
