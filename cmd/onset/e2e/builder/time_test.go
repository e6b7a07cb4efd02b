package builder_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

func TestExtra_InChromiumTheRulesAboutTimeAreBuiltAndTried(t *testing.T) {
	e := newShop(t)
	e.Put("shop/sale/1", `{"status":"paid","due":"`+e.Clock.Now().AddDate(0, 0, 5).Format(time.DateOnly)+`"}`)
	e.Put("shop/sale/2", `{"status":"paid"}`)
	e.Put("shop/sale/2", `{"status":"shipped"}`)
	e.After(72 * time.Hour)
	b := signedIn(t, e, "admin")
	begin := func(kind, name string) {
		b.Open("/triggers/~new?workflow=invoice")
		pick(b, kind)
		b.Do(web.Fill("name", name), web.Fill("connection", "shop"), web.Fill("type", "sale"), drawn())
	}

	begin("date in a record", "remind")
	b.Do(web.Fill("field", "due"), web.Fill("offset", "soon"), drawn())
	b.Sees("Not complete yet. offset")
	require.Equal(t, []string{"due", "@changed", "@created"}, web.Read[[]string](b, `[...document.querySelector('[name=field]').list.options].map(o => o.value)`))
	b.Do(web.Fill("offset", "-3d"), web.Fill("time", "09:00"), web.Fill("test.record", "1"), press("Test"))
	b.Sees("so a live trigger would not fire")
	b.Do(press("Backtest"))
	b.Sees("Timers due 1 Called off 0 Runs 1 Gained 1")
	b.InspectEach("date-editor")
	b.Load(press("Apply now"))
	require.JSONEq(t, `["date","due","-3d","09:00"]`, e.Get("/v1/triggers/remind").Get(`[kind,field,offset,time]`).Raw)

	begin("record activity", "chase")
	b.Do(press("Add condition"), drawn(), web.Fill("when.conditions[0].field", "status"), drawn(), web.Fill("when.conditions[0].value", "paid"),
		web.Fill("when.for", "48h"), web.Fill("cancel_if", "record.status == 'refunded'"), press("Backtest"))
	b.Sees("Timers due 1 Called off 1")
	b.Do(web.Fill("when.for", ""), tick("count"), drawn(), web.Fill("count.at_least", "2"), web.Fill("count.within", "7d"), press("Backtest"))
	b.Sees("Counted 1")
	require.False(t, web.Read[bool](b, `document.querySelector('[name=recheck]').checked`), "a count turns the recheck off")
	b.InspectEach("count-editor")
	b.Load(press("Apply now"))
	require.JSONEq(t, `[{"at_least":2,"within":"7d"},"record.status == 'refunded'"]`, e.Get("/v1/configuration").Get(`triggers.chase.[count,cancel_if,recheck,when.for]`).Raw)

	b.Open("/workflows/~editor?workflow=invoice")
	b.Do(web.Fill("steps[0].kind", "sleep"), drawn(), web.Fill("steps[0].for", "1h"),
		press("Add step"), drawn(), web.Fill("steps[1].id", "back"), web.Fill("steps[1].kind", "wait"), drawn(), web.Fill("steps[1].until", "record.returned"),
		press("Add step"), drawn(), web.Fill("steps[2].id", "ask"), web.Fill("steps[2].kind", "approval"), drawn(), web.Click(`[name="steps[2].roles"][value=member]`), drawn())
	b.InspectEach("step-editors")
	b.Load(press("Save the draft"))
	require.JSONEq(t, `["1h","record.returned",["member"]]`, e.Get("/v1/workflows/invoice").Get(`[steps.0.for,steps.1.until,steps.2.roles]`).Raw)
}
