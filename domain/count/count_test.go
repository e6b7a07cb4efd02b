package count_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/times"
)

func minute(n int64) time.Time {
	return time.Date(2031, 3, 3, 23, 50, 0, 0, time.UTC).Add(time.Duration(n) * time.Minute)
}

// counter has a member at each of some minutes, which are also its positions.
func counter(minutes ...int64) (c count.Counter) {
	for _, n := range minutes {
		c = append(c, count.Member{Activity: n, At: minute(n)})
	}
	return c
}

func TestTheWindowSlidesAcrossMidnightAndExcludesItsStart(t *testing.T) {
	rule := count.Rule{AtLeast: 3, Within: times.Duration(10 * time.Minute)}
	for _, c := range []struct {
		members  count.Counter
		activity event.Position
		want     count.Counter
	}{
		{counter(8, 9, 11), 11, counter(8, 9, 11)},
		{counter(1, 9, 11), 11, counter(9, 11)},
		{counter(1, 2, 3, 4), 4, counter(2, 3, 4)},
		{counter(1, 2, 3, 4), 2, counter(1, 2, 3)},
		{counter(1, 20, 21, 22), 20, counter(20, 21, 22)},
		{counter(1, 2, 3, 30), 30, counter(30)},
	} {
		require.Equal(t, c.want, rule.Window(c.members, c.activity))
	}
}

func TestAWindowIsTheLongestRunThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		minutes := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.Int64Range(1, 40), 1, 12, rapid.ID).Draw(t, "minutes")))
		atLeast, within, at := rapid.IntRange(1, 5).Draw(t, "at least"), rapid.Int64Range(1, 20).Draw(t, "within"), rapid.IntRange(0, len(minutes)-1).Draw(t, "at")
		var want []int64
		for first := range at + 1 {
			for last := at; last < min(first+atLeast, len(minutes)); last++ {
				if minutes[last]-minutes[first] < within && last-first >= len(want) {
					want = minutes[first : last+1]
				}
			}
		}
		rule := count.Rule{AtLeast: atLeast, Within: times.Duration(time.Duration(within) * time.Minute)}
		require.Equal(t, counter(want...), rule.Window(counter(minutes...), minutes[at]))
	})
}

func TestAMemberIsAddedOnceAndInOrder(t *testing.T) {
	before := counter(1, 5, 9)
	require.Equal(t, counter(1, 5, 7, 9), before.With(counter(7)[0], minute(0)))
	require.Equal(t, before, before.With(counter(5)[0], minute(0)))
	require.Equal(t, counter(9, 15), before.With(counter(15)[0], minute(5)))
	require.Equal(t, counter(5), before.Without([]event.Position{1, 2, 9}))
	require.Equal(t, counter(1, 5, 9), before, "a counter is never changed in place")
}

func TestOnlyAReplayDropsWhatAReplayHasCounted(t *testing.T) {
	old, live := count.Member{Activity: 1, At: minute(1), Replayed: true}, counter(90)[0]
	require.Equal(t, count.Counter{old, live}, count.Counter{old}.With(live, minute(80)))

	later := count.Member{Activity: 50, At: minute(50), Replayed: true}
	require.Equal(t, count.Counter{later, live}, count.Counter{old, live}.With(later, minute(40)))
}

func TestACounterIsBounded(t *testing.T) {
	full := make(count.Counter, 10*count.MaxAtLeast)
	for i := range full {
		full[i] = counter(int64(i + 1))[0]
	}
	newest := counter(int64(len(full) + 1))[0]
	bounded := full.With(newest, minute(0))
	require.Less(t, len(bounded), 3*count.MaxAtLeast)
	require.Equal(t, newest, bounded[len(bounded)-1])
}

func TestTheLatestMemberIsTheHeirOfAnErasedOne(t *testing.T) {
	reached := count.Reached{Activity: 2, Members: []event.Position{1, 2, 3}}
	heir, found := reached.Heir(counter(1, 3))
	require.True(t, found)
	require.EqualValues(t, 3, heir.Activity)
	for _, left := range []count.Counter{nil, counter(1, 2)} {
		_, found = reached.Heir(left)
		require.False(t, found)
	}
}

func TestTheLimitsOfARule(t *testing.T) {
	const hour = times.Duration(time.Hour)
	require.NoError(t, (&count.Rule{AtLeast: count.MaxAtLeast, Within: times.Duration(times.MaxAhead)}).Check())
	for rule, field := range map[count.Rule]string{
		{Within: hour}: "at_least", {AtLeast: count.MaxAtLeast + 1, Within: hour}: "at_least", {AtLeast: 2}: "within",
		{AtLeast: 2, Within: -hour}: "within", {AtLeast: 2, Within: times.Duration(times.MaxAhead) + hour}: "within",
	} {
		require.ErrorContains(t, rule.Check(), field)
	}
}
