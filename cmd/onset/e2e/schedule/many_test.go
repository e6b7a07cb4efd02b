package schedule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// applyMany saves schedules with the numbers from one and before another.
func (e engine) applyMany(from, to int, members ...string) []string {
	var triggers []string
	for n := from; n < to; n++ {
		triggers = append(triggers, fmt.Sprintf(`"s%d":%s`, n, definition(members...)))
	}
	return e.OK("POST /v1/apply", `{"triggers":{`+strings.Join(triggers, ",")+"}}").Texts("changes.#.name")
}

func TestAnApplicationReportsWhatItChangedAmongOtherSchedules(t *testing.T) {
	e := scheduled(t, "2030-01-07T10:01:00Z")
	e.applyMany(0, 3, everyFive)

	require.Equal(t, []string{"s3"}, e.applyMany(2, 4, everyFive))

	e.OK("PUT /v1/triggers/s0?draft=true", definition(`"cron":"@daily"`))
	published := e.OK("POST /v1/apply", `{"workflows":{"digest":{"steps":[{"id":"other","kind":"worker"}]}}}`)
	require.Equal(t, `[["digest","s0"],["updated","updated"]]`, published.Get("[changes.#.name,changes.#.change]").Raw)
}

func TestATriggerThatChangesKindStartsAndStopsWatchingAndTicking(t *testing.T) {
	e := scheduled(t, "2030-01-07T10:01:00Z", everyFive)
	e.Put("shop/sale/1", `{}`)
	e.OnSales("tick", "digest")
	e.Put("shop/sale/2", `{}`)
	e.until("2030-01-07T10:06:00Z")
	e.save("tick", everyFive)
	e.Put("shop/sale/3", `{}`)
	e.until("2030-01-07T10:11:00Z")

	require.Equal(t, []string{"schedule", "activity"}, e.Runs().Texts("items.#.cause.kind"))
	require.Equal(t, []string{"2030-01-07T10:10:00Z"}, e.Get("/v1/triggers/tick/ticks").Texts("items.#.slot"))
}
