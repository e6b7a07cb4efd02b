package connection_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
)

func TestClaimsWithTheSameIDOnTwoSourcesHaveDifferentNames(t *testing.T) {
	on := func(source byte) string {
		return connection.NameOf(event.Event{Workspace: 1, Position: 8, At: time.Unix(1e9, 0), Data: &connection.Claimed{Source: event.Key{source}}})
	}

	require.NotEqual(t, on(1), on(2))
	require.Regexp(t, `^onset_[0-9a-f]{40}$`, on(1))
}
