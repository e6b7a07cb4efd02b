package people_test

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

var wrongForAna = credentials("default", "ana", "a wrong password")

func TestAllNodesCountWrongPasswordsTogether(t *testing.T) {
	e := newEngine(t)
	nodes := []enginetest.Client{e.Client, e.Peer(t).Client}
	e.OK("POST /v1/members", newMember("ana", "member"))
	var checked atomic.Int32
	var guessing sync.WaitGroup

	for i := range 12 {
		guessing.Go(func() {
			if reply, _ := nodes[i%2].Try(signingIn, wrongForAna); reply.Status != 429 {
				checked.Add(1)
			}
		})
	}
	guessing.Wait()

	require.EqualValues(t, 5, checked.Load())
	e.Restart()
	e.Refused(429, "too_fast", signingIn, credentials("default", "ana", password))
	e.Clock.Advance(time.Minute)
	e.Refused(401, "unauthenticated", signingIn, wrongForAna)
	e.Refused(429, "too_fast", signingIn, wrongForAna)
}

func TestAllNodesCountAnAddressTogether(t *testing.T) {
	e := newEngine(t, func(e *enginetest.Engine) { e.Config.TrustedProxies = e.Config.AllowNetwork })
	nodes := []enginetest.Client{e.Client, e.Peer(t).Client}
	from := func(address netip.Addr, try int, name string) string {
		return nodes[try%2].Send(signingIn, credentials("default", name, "a wrong password"), "X-Forwarded-For", address.String()).Text("detail")
	}
	address := netip.MustParseAddr("2001:db8::1")

	for try := range 30 {
		address = address.Next()
		require.NotContains(t, from(address, try, "ana"), "from this address")
	}
	for try := 0; !strings.Contains(from(address, try, fmt.Sprint("name ", try)), "wrong passwords from this address"); try++ {
		require.Less(t, try, 20, "each node alone has seen fewer than 30")
	}

	require.Contains(t, from(netip.MustParseAddr("2001:db8:0:1::1"), 0, "ben"), "password is wrong")
}

func TestAClockThatJumpsBackLocksNobodyOut(t *testing.T) {
	e := newEngine(t)
	e.OK("POST /v1/members", newMember("ana", "member"))
	e.Refused(401, "unauthenticated", signingIn, wrongForAna)

	e.SQL(`UPDATE onset.guesses SET forgiven_at = (forgiven_at AT TIME ZONE 'UTC' + interval '1 year') AT TIME ZONE 'UTC'`)

	signIn(e.Client, "default", "ana", password)
}

func TestCountsHoldNoNameAndArePruned(t *testing.T) {
	e := newEngine(t)
	e.WaitIdle()
	e.Refused(401, "unauthenticated", signingIn, wrongForAna)
	require.Equal(t, 2, rowsIn(e, "guesses WHERE name ~ '^[0-9a-f]{32}$'"))

	e.After(time.Hour)
	e.After(time.Hour)

	require.Zero(t, rowsIn(e, "guesses"))
}
