package wakeup

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPollWaitsForAnotherButNotForLong(t *testing.T) {
	for takes, waited := range map[time.Duration]time.Duration{time.Millisecond: time.Millisecond, time.Hour: turnPatience} {
		synctest.Test(t, func(t *testing.T) {
			var turns Turns
			go turns.Take(func() { time.Sleep(takes) })
			synctest.Wait()
			began := time.Now()

			turns.Take(func() {})

			require.Equal(t, waited, time.Since(began))
			time.Sleep(takes)
		})
	}
}
