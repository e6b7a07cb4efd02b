package console_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const paidFor2Days = `"when":{"conditions":[{"field":"status","op":"is","value":"paid"}],"for":"48h"}`

// withTimers gives sale 1 a date that has moved, and a duration that was called off. The duration of sale 2 has fired.
func (s shop) withTimers() {
	due := func(days int) string { return s.Clock.Now().AddDate(0, 0, days).Format(time.DateOnly) }
	s.Publish("later", `{"id":"nap","kind":"sleep","for":"3h"}`, `{"id":"back","kind":"wait","until":"false","timeout":"1d"}`)
	s.OnSales("chase", "later", paidFor2Days)
	s.OnSales("third", "invoice", `"count":{"at_least":30,"within":"7d"}`)
	s.OK("PUT /v1/triggers/remind", `{"workflow":"invoice","kind":"date","connection":"shop","type":"sale","field":"due","offset":"-3d","time":"09:00"}`)
	s.Put("shop/sale/1", `{"status":"paid","due":"`+due(10)+`"}`)
	s.Put("shop/sale/2", `{"status":"paid"}`)
	s.WaitIdle()
	s.After(24 * time.Hour)
	s.Put("shop/sale/1", `{"status":"shipped","due":"`+due(19)+`"}`)
	s.WaitIdle()
	s.After(24 * time.Hour)
}

func TestTheTimelineSaysWhichWriteCancelledARun(t *testing.T) {
	s := newShop(t)
	s.OnSales("remind", "invoice", `"on":["created"]`, `"cancel_if":"record.status == 'refunded'"`)
	for _, status := range []string{"new", "late", "refunded"} {
		s.Put("shop/sale/1", `{"status":"`+status+`"}`)
		s.WaitIdle()
	}
	v := s.signedIn("admin")
	require.Regexp(t, `remind cancelled its run .* remind stayed silent .* remind Executed`, v.Reads(timelineOf("1")))
	whyNot := questionsOn(v, timelineOf("1"), "Why not?")
	require.Contains(t, v.Reads(whyNot[0]), "so the trigger cancelled the record's unfinished runs")
	require.NotContains(t, v.Reads(whyNot[1]), "Cancel if")
	require.Regexp(t, `Cancel if .*was cancelled at`, v.Reads(questionsOn(v, timelineOf("1"), "Why?")[0]))
}

func TestPagesSayWhatBecameOfEachTimer(t *testing.T) {
	s := newShop(t, enginetest.At("2031-03-03T12:00:00Z"))
	s.withTimers()
	v := s.signedIn("admin")
	shows := func(path string, patterns ...string) {
		t.Helper()
		text := v.Reads(path)
		for _, pattern := range patterns {
			require.Regexp(t, pattern, text, path)
		}
	}
	const noon = ` 12:0\d:\d\d UTC`

	shows(timelineOf("1"), `Upcoming 2031-03-20 09:00:00 UTC .* The timer fires: remind`, `Due 2031-03-20 09:00:00 UTC .*moved from 2031-03-10 09:00:00 UTC`,
		`Was set for 2031-03-10 09:00:00 UTC`, `chase Called off .* The timer for 2031-03-05`+noon+` was called off by a later write`, `chase called off its timer`, `Counted .* That makes 3 of 30`)
	shows(timelineOf("2"), `chase Executed .* Was due 2031-03-05`+noon, `The sleep “nap” ends`)
	shows("/runs/"+s.Runs("trigger=chase").Text("items.0.id"), `Sleeps until 2031-03-05 15:0`)
	shows("/triggers/remind", `shop/sale, 3d before due at 09:00`, `The timer fires: shop/sale/1`)
	shows("/triggers", `held for 2d`, `30 within 7d`, `before due at 09:00 2031-03-20 09:00:00 UTC`)
	shows("/triggers/remind/delete", `It calls off 1 timer\.`)
	shows("/?period=7d", `Scheduled`, `Counted`)

	explain := func(trigger, asOf string) string {
		return "/records/explain?connection=shop&type=sale&id=1&trigger=" + trigger + "&as_of=" + url.QueryEscape(asOf)
	}
	shows(explain("chase", "2031-03-04T00:00:00Z"), `had not fired yet`, `It is due at 2031-03-05`+noon)
	shows(explain("chase", ""), `did not fire`, `was called off at 2031-03-04`+noon)
	require.Equal(t, 404, v.Page(explain("chase", "2031-03-01T00:00:00Z")).Status)

	delayed := v.Act("/workflows/invoice/run", "delay=2h").Header.Get("HX-Redirect")
	shows(delayed, `Queued Delayed until 2031-03-05 14:0`)
	require.Contains(t, v.Act("/workflows/invoice/run", "delay=2h&at=2031-04-01T00:00:00Z").Body, `"field":"delay"`)
	shows("/upcoming", `The run begins .* The sleep “nap” ends .* The timer fires remind invoice shop/sale/1`)
	require.NotContains(t, v.Reads("/upcoming?record=shop/sale/2"), "The timer fires")
	shows("/upcoming?trigger=third", `Nothing that matches is due`)
	require.Equal(t, 422, v.Page("/upcoming?record=sale").Status)
}

func TestExtra_InChromiumTimersAreShownAndExplainedAsOfATime(t *testing.T) {
	s := newShop(t)
	began := s.Clock.Now()
	s.withTimers()
	b := s.browser(t, "admin")
	b.LiveIn("UTC")
	b.Open("/workflows/invoice")
	b.Do(web.Press("Start"), web.Fill("at", began.UTC().AddDate(0, 0, 9).Format("2006-01-02T15:04")))
	b.InspectEach("start")
	b.Load(web.Press("Start the run"))
	b.Sees("Queued Delayed until")

	for name, path := range map[string]string{
		"upcoming": "/upcoming", "date-trigger": "/triggers/remind", "fired": timelineOf("2"), "sleeping": "/runs/" + s.Runs("trigger=chase").Text("items.0.id"),
	} {
		b.Open(path)
		b.InspectEach(name)
	}
	b.Open(timelineOf("1"))
	b.InspectEach("timers")
	b.Do(web.Press("Explain as of…"), web.Fill("trigger", "chase"), web.Press("Explain"))
	b.Sees("Why chase did not fire")
	b.Do(web.Fill("as_of", began.UTC().Add(time.Hour).Format("2006-01-02T15:04")), web.Press("Explain"))
	b.Sees("Why chase had not fired yet")
	b.InspectEach("as-of")
}
