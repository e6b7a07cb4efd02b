package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/times"
)

func TestAGapLeavesTheOverviewAfterAWeek(t *testing.T) {
	s := newShop(t)
	answer, v := s.onTickets(t), s.signedIn("viewer")
	answer(http.StatusOK, `[{"key":1}]`)
	answer(http.StatusOK, `[]`)

	s.After(7*times.Day - time.Hour)
	require.Contains(t, v.Reads("/"), "triage may have missed events")
	s.After(time.Hour)
	require.NotContains(t, v.Reads("/"), "may have missed events")
}

func TestTheOverviewShowsAQuietTriggerUntilItFiresAgain(t *testing.T) {
	s := newShop(t, atNoon)
	s.OnSales("sales", "invoice")
	v := s.signedIn("viewer")
	for n := range 10 {
		s.Clock.Advance(time.Hour)
		s.Put(fmt.Sprint("shop/sale/", n), `{}`)
		s.WaitIdle()
	}
	require.NotContains(t, v.Reads("/"), "has stopped firing")

	s.After(3 * time.Hour)
	require.Contains(t, v.Reads("/"), "sales has stopped firing; its longest recent pause was 1")

	s.Put("shop/sale/late", `{}`)
	s.WaitIdle()
	require.NotContains(t, v.Reads("/"), "has stopped firing")
}
