package runner

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers/ledger"
)

func TestDeadHostsLeaveRoomForOtherHostsAndWorkspaces(t *testing.T) {
	r := &Runner{calling: map[ledger.LaneKey]int{}}
	host := func(i int) ledger.LaneKey {
		return ledger.LaneKey{Workspace: 1, Lane: domain.Lane(fmt.Sprint("host:", i))}
	}
	fill := func(hosts int) (calls int) {
		for i := range hosts {
			for room := r.room(host(i)); room > 0; room = r.room(host(i)) {
				r.count(host(i), room, 0)
			}
			calls += r.calling[host(i)]
		}
		return calls
	}

	require.Equal(t, PerHost, fill(1))
	require.Less(t, fill(PerWorkspace/PerHost+2), PerWorkspace)
	require.Positive(t, r.room(host(-1)))
	require.Equal(t, PerWorkspace, fill(5000))
	require.Equal(t, PerHost, r.room(ledger.LaneKey{Workspace: 2, Lane: "host:1"}))
}
