package schedule_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/schedule"
)

func FuzzACronIsRefusedOrHasSlotsInOrder(f *testing.F) {
	for _, cron := range []string{"*/7,3 9-17/2,23 * JAN-mar,12 1-5", "0 0 L,15W * *", "30 2 * * 5L,sun#2", "0 0 29 2 *", "@weekly", "70/5 *,abc * * *"} {
		f.Add(cron, uint32(1_806_195_600))
	}
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, cron string, seconds uint32) {
		s, err := schedule.Parse(cron, berlin)
		if err != nil {
			refused, _ := errors.AsType[*refusal.Error](err)
			require.Equal(t, "cron", refused.Field)
			return
		}
		after := time.Unix(int64(seconds), 0)
		slot := s.Next(after)

		require.True(t, slot.After(after), "%s does not follow %s", slot, after)
		require.Equal(t, slot, s.Next(slot.Add(-time.Second)))
		require.Equal(t, slot, s.Next(after.Add(slot.Sub(after)/2)))
		require.NotEmpty(t, s.Words())
		if s = s.In(time.UTC); s.CheckInterval(time.Hour) == nil {
			require.GreaterOrEqual(t, s.Next(s.Next(after)).Sub(s.Next(after)), time.Hour)
		}
		requireListsAreUnions(t, strings.Fields(cron), after, s.Next(after))
	})
}

// requireListsAreUnions leaves out the two fields of days, where a * changes how they combine.
func requireListsAreUnions(t *testing.T, fields []string, after, slot time.Time) {
	for _, i := range []int{0, 1, 3} {
		if len(fields) != 5 {
			return
		}
		var slots []time.Time
		for item := range strings.SplitSeq(fields[i], ",") {
			if part, err := schedule.Parse(strings.Join(slices.Concat(fields[:i], []string{item}, fields[i+1:]), " "), nil); err == nil {
				slots = append(slots, part.Next(after))
			}
		}
		require.NotEmpty(t, slots)
		require.Equal(t, slot, slices.MinFunc(slots, time.Time.Compare), "field %d", i)
	}
}
