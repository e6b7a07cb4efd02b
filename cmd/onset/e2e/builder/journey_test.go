package builder_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestExtra_InChromiumATriggerIsBuiltAndItsWrongDiscardMendedAndReplayed(t *testing.T) {
	t.Parallel()
	e := enginetest.New(t)
	e.Put("shop/sale/0", `{"status":"open","total":5}`)
	b := signedIn(t, e, "owner")

	b.Load(web.Press("Triggers"))
	b.Inspect("no-triggers")
	b.Load(web.Press("Make a workflow first"))
	b.Load(web.Fill("name", "invoice"), press("Save the draft"))
	b.Load(web.Press("Publish"))
	b.Load(web.Press("New trigger"))
	b.Inspect("picker")
	pick(b, "record activity")

	b.Do(web.Write("name", "large-sales"), web.Fill("connection", "shop"), web.Fill("type", "sale"), press("Add condition"))
	b.Do(web.Write("when.conditions[0].field", "total"), drawn())
	require.Equal(t, "number", valueOf(b, "when.conditions[0].type"), "the stored record tells the field's type")
	require.NotContains(t, web.Read[string](b, `document.querySelector('[name="when.conditions[0].op"]').innerText`), "contains")
	b.Do(web.Fill("when.conditions[0].op", "gt"), web.Write("when.conditions[0].value", "nil"))
	b.Sees("Value This must be a number")
	b.Do(web.Fill("when.conditions[0].value", "0.10"), web.Write("discard_if", "record.total >"))
	b.Sees("Discard if Syntax error")
	b.Inspect("expression-error")
	b.Do(chromedp.KeyEvent(" 100"), press("Test")) // the redrawing has left the focus where it was
	b.Sees("It would start 1 run on shop/sale/0")
	b.Load(press("Apply now"))
	require.Contains(t, saved(e, "triggers.large-sales"), `"when":{"conditions":[{"field":"total","op":"gt","value":0.10}]},"discard_if":"record.total > 100"`)

	e.Batch("shop/sale", `{"id":"1","total":250}`, `{"id":"2","total":20}`)
	e.WaitIdle()
	b.Load(web.Press("Records"))
	b.Load(web.Write("id", "1"+kb.Enter))
	b.Sees("large-sales Discarded")
	timeline := web.Read[string](b, `location.pathname + location.search`)

	b.Load(web.Press("large-sales"))
	b.Inspect("trigger")
	b.Load(web.Press("Edit"))
	b.Do(web.Fill("discard_if", "record.total < 100"), web.Write("test.record", "1"+kb.Enter))
	b.Sees("It would start 1 run on shop/sale/1")
	b.Do(press("Backtest"))
	b.Sees("Gained 1 Lost 1")
	b.Inspect("test-and-backtest")
	require.Equal(t, "1", e.Get("/v1/triggers/large-sales").Text("version"), "trying saves nothing")
	b.Load(press("Apply now"))

	b.Open(timeline)
	b.Do(web.Press("Replay trigger"))
	b.Load(web.Press("Replay"))
	b.Sees("large-sales Executed REPLAY")
	b.Load(web.Click("a.run"))
	b.Sees("Created shop/sale/1 REPLAY")
	require.Equal(t, []string{"discarded", "executed"}, e.Outcomes("shop/sale/1"))

	b.Open("/triggers/large-sales/history")
	b.Sees(`discard_if "record.total > 100" → "record.total < 100"`)
	b.Inspect("history")
}

func TestExtra_InChromiumASchedulePreviewsTicksAndKeepsAnEditForThePublish(t *testing.T) {
	e := newShop(t, enginetest.At("2027-03-01T06:00:00Z"))
	b := signedIn(t, e, "admin")
	b.LiveIn("UTC")

	b.Open("/triggers/~new?workflow=invoice")
	pick(b, "cron")
	b.Do(web.Fill("name", "digest"), web.Fill("repeat.every", ""))
	require.Equal(t, "0 9 * * *", valueOf(b, "cron"), "cron begins as the preset was")
	b.Do(web.Fill("cron", "* * * * *"))
	b.Sees("Not complete yet")
	b.Do(web.Fill("cron", "30 8 * * 2"), web.Fill("timezone", "Europe/Berlin"), drawn())
	coming := `[...document.querySelectorAll('[aria-label="Next runs"] time')].map(t => t.dateTime)`
	require.Equal(t, []string{"2027-03-02T07:30:00Z", "2027-03-09T07:30:00Z", "2027-03-16T07:30:00Z"}, web.Read[[]string](b, coming))
	b.Sees("Tue 2 Mar 2027, 08:30 Europe/Berlin")

	b.Do(web.Fill("repeat.every", "week"))
	b.Sees("The preset replaces your expression 30 8 * * 2")
	b.Do(web.Press("Go back"))
	require.Equal(t, "30 8 * * 2", valueOf(b, "cron"))
	b.Do(web.Fill("repeat.every", "week"), web.Confirm(), web.Fill("repeat.at", "10:00"), tick("repeat.weekdays"), web.Fill("payload", `{"n": 12345678901234567890.10}`), drawn())
	b.Inspect("schedule-editor")
	b.Load(press("Apply now"))

	e.After(3*time.Hour + time.Minute)
	require.Equal(t, `{"n":12345678901234567890.10}`, e.Runs().Get("items.0.input").Raw)
	b.Do(web.Press("Backfill"), web.Fill("from", "2027-02-20T00:00"), web.Click("[name=dry_run]"))
	b.Load(web.Press("Start"))
	e.WaitIdle()
	b.Open("/triggers/digest/ticks")
	require.Equal(t, 2, strings.Count(b.Words(), "Fired"))
	b.Inspect("ticks")

	b.Load(web.Press("Edit"))
	b.Load(web.Fill("repeat.at", "11:00"), press("Keep for the next publish"))
	b.Inspect("waiting-edit")
	require.Equal(t, "10:00", e.Get("/v1/triggers/digest").Text("repeat.at"))
	b.Open("/workflows/invoice")
	b.Load(web.Press("Publish"))
	require.Equal(t, "11:00", e.Get("/v1/triggers/digest").Text("repeat.at"))
}

func TestExtra_InChromiumAFormAndAnAPITriggerAreBuiltAndUsedAndAMemberIsKeptOut(t *testing.T) {
	e := newShop(t)
	b := signedIn(t, e, "admin")

	b.Open("/triggers/~editor?kind=public_form&workflow=invoice")
	b.Do(web.Fill("name", "intake"), press("Add question"), web.Fill("fields[0].name", "size"), web.Fill("fields[0].type", "enum"), web.Fill("fields[0].options", "small\nlarge"))
	b.Do(press("Add question"), web.Fill("fields[1].name", "mistake"), press("Add question"), web.Fill("fields[2].name", "email"), web.Fill("fields[2].label", "Your address"))
	b.Do(tick("fields[2].required"), press("Remove question 2"), press("Move question 2 up"))
	b.Load(press("Apply now"))
	b.Inspect("form-trigger")
	b.Load(web.Press("Open form"))
	require.Regexp(t, `Your address required size`, b.Words())
	b.Load(web.Fill("email", "a@example.com"), web.Fill("size", "large"), web.Click("form:has([name=email]) button"))
	require.JSONEq(t, `{"email":"a@example.com","size":"large"}`, e.Runs().Get("items.0.input").Raw)

	b.Open("/triggers/~editor?kind=api&workflow=invoice")
	b.Do(web.Fill("name", "intake"), press("Apply now"))
	b.Sees("This is taken")
	b.Do(web.Fill("name", "hook"), press("Apply now"))
	b.Sees("It is not shown again")
	b.Inspect("token")
	shownToken := `document.querySelector('dialog .copy code').textContent`
	token, call := web.Read[string](b, shownToken), "POST "+strings.TrimPrefix(e.Get("/v1/triggers/hook").Text("url"), e.URL)
	b.Load(chromedp.KeyEvent(kb.Escape))
	e.With(token).OK(call, `{}`)
	b.Inspect("api-trigger")
	b.Do(web.Press("Renew the token"), web.Confirm())
	b.Sees("It is not shown again")
	e.With(web.Read[string](b, shownToken)).OK(call, `{}`)
	require.Equal(t, 401, e.With(token).Send(call, `{}`).Status)

	e.OK("PUT /v1/triggers/mine", `{"workflow":"invoice","kind":"schedule","cron":"0 9 * * *","per_member":true}`)
	e.OK("PUT /v1/triggers/my-form", `{"workflow":"invoice","kind":"public_form","per_member":true}`)
	signIn(b, e, "member")
	require.Equal(t, 403, b.Open("/triggers/~editor?trigger=hook"))
	b.Sees("Your role does not allow this")
	require.NotContains(t, b.Words(), "Triggers")
	b.Load(web.Press("Workflows"))
	b.Inspect("offers")
	b.Load(web.Press("My setup"))
	b.Load(web.Fill("time", "07:15"), web.Fill("timezone", "Asia/Tokyo"), web.Press("Save my setup"))
	b.Inspect("my-setup")
	setup := e.Get("/v1/workflows/invoice/setups").Get("items.0")
	require.Equal(t, "07:15 Asia/Tokyo", setup.Get("time").Str+" "+setup.Get("timezone").Str)
	b.Sees(setup.Get(`triggers.#(name=="my-form").url`).Str)
}
