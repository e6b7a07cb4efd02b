package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const berlin = `"timezone":"Europe/Berlin"`

func TestTicksInTheHourThatDoesNotExist(t *testing.T) {
	e := scheduled(t, "2030-03-31T00:20:00Z", `"cron":"*/30 * * * *"`, berlin)
	e.save("fixed", `"cron":"15,45 2 * * *"`, berlin)

	for range 3 {
		e.After(30 * time.Minute)
	}

	require.Equal(t, []string{"00:30", "01:00", "01:30"}, e.slots("trigger=tick"))
	require.Equal(t, []string{"01:00"}, e.slots("trigger=fixed"))
}

func TestTicksInTheHourThatComesTwice(t *testing.T) {
	e := scheduled(t, "2030-10-26T23:50:00Z", `"cron":"*/30 2 * * *"`, berlin)
	e.save("fixed", `"cron":"0,30 2 * * *"`, berlin)

	for range 5 {
		e.After(30 * time.Minute)
	}

	require.Equal(t, []string{"00:00", "00:30", "01:00", "01:30"}, e.slots("trigger=tick"))
	require.Equal(t, []string{"00:00", "00:30"}, e.slots("trigger=fixed"))
}

func TestAChangeOfTheWorkspacesZoneMovesNoSlot(t *testing.T) {
	e := scheduled(t, "2030-01-07T07:00:00Z", `"cron":"0 9 * * *"`)
	e.OK("PATCH /v1/workspace", "{"+berlin+"}")

	e.OK("PATCH /v1/triggers/tick", `{"note":"Still in UTC"}`)
	e.until("2030-01-07T08:30:00Z")
	e.until("2030-01-07T09:30:00Z")

	require.Equal(t, []string{"09:00"}, e.slots())
}

func TestAnEditKeepsASlotThatWaitsForItsJitter(t *testing.T) {
	e := scheduled(t, "2030-01-07T09:59:00Z", `"cron":"@hourly","jitter":"59m"`)
	e.until("2030-01-07T10:00:01Z")
	require.Empty(t, e.slots(), "the jitter of this name and slot is minutes long")

	e.OK("PATCH /v1/triggers/tick", `{"title":"Renamed","note":"Edited","payload":{"n":1}}`)
	e.until("2030-01-07T10:59:30Z")

	require.Equal(t, `[["2030-01-07T10:00:00Z"],[{"n":1}]]`, e.Runs().Get("[items.#.cause.slot,items.#.input]").Raw)
}

func TestAScheduleMadeAgainUnderItsNameKnowsWhatRan(t *testing.T) {
	e := scheduled(t, "2030-01-07T10:01:00Z", everyFive)
	e.until("2030-01-07T10:06:00Z")
	e.OK("DELETE /v1/triggers/tick", "")
	e.until("2030-01-07T10:11:00Z")
	e.save("tick", everyFive)

	e.Await(e.OK("POST /v1/triggers/tick/backfill", `{"from":"2030-01-07T10:05:00Z"}`))

	require.Equal(t, []string{"10:05", "10:10"}, e.slots())
}
