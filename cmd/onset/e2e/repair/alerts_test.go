package repair_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// withFailedRun starts an engine whose only run has failed half a minute ago, and which sends its alerts to a receiver.
func withFailedRun(t *testing.T, alertStatus int32) (*enginetest.Engine, *flaky) {
	e, alerts := newEngine(t), newFlaky(t, alertStatus)
	e.OK("PATCH /v1/workspace", `{"alerts":{"url":"`+alerts.URL+`"},"sweep":{"enabled":false}}`)
	e.Publish("invoice", newFlaky(t, 404).Step())
	e.OK("POST /v1/workflows/invoice/run", "")
	pass(e, 30*time.Second)
	return e, alerts
}

func alertEvents(alerts *flaky) (events []string) {
	for _, c := range alerts.Calls() {
		events = append(events, gjson.Get(c.Body, "event").Str)
	}
	return events
}

func TestAnIncidentWithoutASuccessIsReportedAsResolvedOnlyAfterADay(t *testing.T) {
	e, alerts := withFailedRun(t, 200)
	e.After(23 * time.Hour)
	e.Restart()
	pass(e, 30*time.Second)
	require.Equal(t, []string{"incident.opened"}, alertEvents(alerts))

	e.After(time.Hour)
	pass(e, 30*time.Second)

	require.Equal(t, []string{"incident.opened", "incident.resolved"}, alertEvents(alerts))
	require.Empty(t, e.Get("/v1/incidents").Texts("items"))
}

func TestAnAlertIsTriedForAnHourAndThenFails(t *testing.T) {
	e, alerts := withFailedRun(t, 503)
	alert := func() string { return e.Get("/v1/tasks?kind=alert").Text("items.0.[status,error]") }
	for range 5 {
		before := len(alerts.Calls())
		e.After(10 * time.Minute)
		require.Len(t, alerts.Calls(), before+1)
	}
	require.Equal(t, `["running",null]`, alert())

	e.After(11 * time.Minute)

	require.Equal(t, `["failed","the alerts URL answered 503"]`, alert())
	tried := alerts.Calls()
	require.Equal(t, tried[0].Header.Get("webhook-id"), tried[len(tried)-1].Header.Get("webhook-id"))
	e.After(time.Hour)
	require.Len(t, alerts.Calls(), len(tried))
	require.Equal(t, []string{"runs_failing"}, e.Get("/v1/incidents").Texts("items.#.kind"), "a failing alert opens no incident")
}
