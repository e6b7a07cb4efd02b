package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAnUpdateThatDidNotWaitIsFound(t *testing.T) {
	claimAt := func(second int64, change string) claim {
		return claim{item: `{"activity":{"change":"` + change + `"}}`, input: `{"input_object":{"id":"a"}}`, at: time.Unix(second, 0)}
	}

	require.NoError(t, inOrder([]claim{claimAt(2, "updated"), claimAt(1, "created")}, 2))
	require.ErrorContains(t, inOrder([]claim{claimAt(1, "updated"), claimAt(2, "created")}, 2), "did not wait")
	require.ErrorContains(t, inOrder([]claim{claimAt(1, "created"), claimAt(1, "updated")}, 2), "did not wait")
	require.ErrorContains(t, inOrder([]claim{claimAt(1, "created")}, 2), "gave 1 claims")
}
