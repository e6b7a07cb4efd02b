package forms_test

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// limitedTogether uses up one visitor's submissions, and reports whether another is refused for that.
func limitedTogether(t *testing.T, trusted, first, second string) bool {
	o := newOffice(t, func(e *enginetest.Engine) { e.Config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix(trusted)} })
	link := o.link(contact)
	refused := func(forwarded string) bool {
		return o.With("").Send("POST "+link, "email=a", "Content-Type", "application/x-www-form-urlencoded", "X-Forwarded-For", forwarded).Status == http.StatusTooManyRequests
	}
	for sent := 0; !refused(first); sent++ {
		require.Less(t, sent, 500, "nothing is limited")
	}
	for range 5 { // an allowance that has just refilled lets one or two through
		if refused(second) {
			return true
		}
	}
	return false
}

func TestVisitorsBehindATrustedProxyAreCountedApart(t *testing.T) {
	require.False(t, limitedTogether(t, "127.0.0.0/8", "192.0.2.1, 127.0.0.2", "192.0.2.2, 127.0.0.2"))
}

func TestWhatAVisitorSaysOfEarlierHopsIsNotBelieved(t *testing.T) {
	require.True(t, limitedTogether(t, "127.0.0.0/8", "192.0.2.8, 192.0.2.1", "192.0.2.9, 192.0.2.1"))
}

func TestOnlyATrustedProxyIsBelieved(t *testing.T) {
	require.True(t, limitedTogether(t, "127.0.0.2/32", "192.0.2.1", "192.0.2.2"))
}
