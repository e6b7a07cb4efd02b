package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestEveryScheduleHasTheSlotAndAnInputOfItsOwn(t *testing.T) {
	const n = 2*schedulesPerApply + 1
	slot := slotAfterLoading(n, time.Date(2030, 1, 7, 23, 58, 58, 0, time.UTC))
	require.Equal(t, time.Date(2030, 1, 8, 0, 0, 0, 0, time.UTC), slot, "the next minute is too near")

	var claims []claim
	for _, application := range dailyAt(slot, n) {
		for name, trigger := range gjson.GetBytes(application.body, "triggers").Map() {
			require.Equal(t, "0 0 * * *", trigger.Get("cron").Str)
			claims = append(claims, claim{run: name, input: trigger.Get("payload").Raw})
		}
	}
	require.NoError(t, exactlyOnce(claims, n))
}
