package console_test

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// withOutage makes three runs fail at a receiver, and returns the id of their incident.
func (s shop) withOutage(t *testing.T) (incident string) {
	broken := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) { w.WriteHeader(http.StatusInternalServerError) })
	s.Publish("invoice", broken.Step())
	s.OnSales("sales", "invoice")
	s.Batch("shop/sale", `{"id":"ann","who":"ann"}`, `{"id":2}`, `{"id":3}`)
	return s.awaitIncident()
}

func (s shop) awaitIncident() (id string) {
	s.DetectIncidents()
	s.Eventually("an incident", func() bool {
		s.After(5 * time.Second)
		id = s.Get("/v1/incidents").Text("items.0.id")
		return id != ""
	})
	return id
}

// press posts the action of the button with a label, and returns the page that it leads to once the engine is idle.
func (s shop) press(v *web.Visitor, page, label string) string {
	found := regexp.MustCompile(`hx-post="([^"]*)"[^>]*>` + regexp.QuoteMeta(label) + `<`).FindStringSubmatch(v.Page(page).Body)
	require.NotNil(s.T, found, "no button %s in: %s", label, v.Reads(page))
	reply := v.Act(html.UnescapeString(found[1]), "")
	require.Equal(s.T, http.StatusNoContent, reply.Status, reply.Body)
	s.WaitIdle()
	return reply.Header.Get("HX-Redirect")
}

func TestAnIncidentLeadsToItsRunsAndTheirRepair(t *testing.T) {
	s := newShop(t)
	incident, working := s.withOutage(t), enginetest.NewReceiver(t, nil)
	v, affected := s.signedIn("admin"), "/runs?incident="+incident

	require.Regexp(t, `Open incidents .* Receiver failing Deliveries to .* Affected runs Activities`, v.Reads("/"))
	require.Contains(t, v.Page("/incidents/"+incident).Body, `href="`+affected+`"`)
	require.Contains(t, v.Reads("/incidents?status=resolved"), "No incident has been resolved")
	require.Equal(t, 3, strings.Count(v.Page(affected).Body, `id="run-`))
	run := "/runs/" + s.Runs("q=ann").Text("items.0.id")
	require.Regexp(t, `POST http://127.0.0.1:\d+/hook Body .*"who":"ann"`, v.Reads(run))
	require.Contains(t, v.Reads(run+"/attempts?step=call"), "Attempt 1 Failed")

	v.Act("/workflows/invoice/pause", "freeze=true")
	s.WaitIdle()
	require.Contains(t, v.Reads("/workflows/invoice"), "This workflow is frozen.")
	require.Contains(t, v.Reads(run), "Workflow frozen")
	counted := s.press(v, affected+"&q=ann", "Cancel…")
	require.Empty(t, s.Runs("status=cancelled").Texts("items"))
	require.Contains(t, v.Reads(counted), "It would cancel 1 run.")
	bare, _, _ := strings.Cut(counted, "?")
	require.Equal(t, http.StatusUnprocessableEntity, v.Act(bare+"/confirm", "").Status, "without its text, the task would cancel more")
	require.Contains(t, v.Reads(s.press(v, counted, "Cancel 1 run")), "It cancelled 1 run.")

	s.Publish("invoice", working.Step())
	retried := s.press(v, s.press(v, affected, "Retry on the published version…"), "Retry 2 runs")
	s.press(v, "/workflows/invoice", "Resume")

	require.Len(t, working.Calls(), 2)
	require.Contains(t, v.Reads(retried), "It retried 2 runs on the published version.")
	require.Contains(t, v.Page(retried).Body, `href="/runs?task=`+strings.TrimPrefix(retried, "/tasks/"))
	require.Contains(t, v.Reads(s.press(v, "/runs?status=succeeded", "Rerun…")), "2 runs may deliver again")
	require.Len(t, working.Calls(), 2)
}

func TestTheOverviewDoesNotRepeatAnIncident(t *testing.T) {
	s := newShop(t)
	s.OnSales("sales", "invoice", `"discard_if":"1 / record.zero > 0"`)
	s.Batch("shop/sale", `{"id":1,"zero":0}`, `{"id":2,"zero":0}`, `{"id":3,"zero":0}`)
	s.awaitIncident()

	overview := s.signedIn("viewer").Reads("/")

	require.Regexp(t, `The rules of the trigger sales are failing. .* sales could not apply its rules 3 times · .*division by zero`, overview)
	require.Contains(t, overview, "Nothing does, apart from the open incidents.")
	require.Contains(t, s.Get("/metrics").Body, "\nonset_incidents_open 1\n")
}

func TestAnAdminSetsAndClearsTheAlertsURL(t *testing.T) {
	s := newShop(t)
	v, url := s.signedIn("admin"), enginetest.NewReceiver(t, nil).URL+"/hush"

	require.Contains(t, v.Act("/incidents/alerts", "alerts.url=nowhere").Body, `"field":"alerts.url"`)
	v.Act("/incidents/alerts", "alerts.url="+url)
	require.Contains(t, v.Page("/incidents/alerts").Body, url)
	viewed := s.signedIn("viewer").Page("/incidents").Body
	require.Contains(t, viewed, "Alerts are on")
	require.NotContains(t, viewed, "hush")
	v.Act("/incidents/alerts", "alerts.url=")
	require.Contains(t, v.Reads("/incidents"), "Alerts are off")
}

func TestADiscardedCallIsExplainedBacktestedAndReplayed(t *testing.T) {
	s := newShop(t)
	hook := s.OK("PUT /v1/triggers/paid", `{"workflow":"invoice","kind":"api","discard_if":"body.n > 0"}`)
	for range 12 {
		s.With(hook.Text("token")).OK("POST "+strings.TrimPrefix(hook.Text("url"), s.URL), `{"n":1}`)
	}
	v, run := s.signedIn("admin"), s.Runs().Text("items.0.id")
	call := "/records/activities/" + run

	require.Contains(t, v.Page("/runs/"+run).Body, call+"/why?trigger=paid")
	require.Contains(t, v.Reads(call+"/why?trigger=paid"), "Why paid did not fire")
	require.Contains(t, v.Page("/triggers/~editor?trigger=paid").Body, "/backtest?")
	require.Equal(t, 12, strings.Count(v.Act("/triggers/~editor/backtest?kind=api&trigger=paid", "name=paid&workflow=invoice&discard_if=").Body, "<small>gained"))

	s.OK("PATCH /v1/triggers/paid", `{"discard_if":null}`)
	one := v.Act(call+"/replay?trigger=paid", "").Header.Get("HX-Redirect")
	s.WaitIdle()
	require.Contains(t, v.Reads(one), "It started 1 run.")
	require.Contains(t, v.Reads(call+"/replay?trigger=paid"), "This call has already started 1 run")
	require.Contains(t, v.Page("/tasks/replay?trigger=paid").Body, `value="paid" selected`)
	rest := v.Act("/tasks/replay", "trigger=paid&dry_run=true").Header.Get("HX-Redirect")
	s.WaitIdle()
	require.Contains(t, v.Reads(s.press(v, rest, "Replay and start 11 runs")), "It started 11 runs. Executed 11")

	again := v.Act("/tasks/replay", "trigger=paid&outcomes=executed").Header.Get("HX-Redirect")
	s.WaitIdle()
	require.Contains(t, v.Reads(again), "It would start 12 runs. 12 runs may deliver again")
}

func TestTheDryRunOfOneReplayIsDoneForThatOneAlone(t *testing.T) {
	s := newShop(t)
	s.OnSales("sales", "invoice", `"discard_if":"true"`)
	hook := s.OK("PUT /v1/triggers/paid", `{"workflow":"invoice","kind":"api","discard_if":"true"}`)
	ids := map[string]string{}
	for _, id := range []string{"1", "2"} {
		ids["sales"] = s.OK("PUT /v1/records/shop/sale/"+id, `{}`).Text("activity")
		s.With(hook.Text("token")).OK("POST "+strings.TrimPrefix(hook.Text("url"), s.URL), `{}`)
	}
	ids["paid"] = s.Runs("trigger=paid").Text("items.0.id")
	v := s.signedIn("admin")

	for trigger, id := range ids {
		s.OK("PATCH /v1/triggers/"+trigger, `{"discard_if":null}`)
		dry := s.Await(s.OK("POST /v1/activities/"+id+"/replay", `{"trigger":"`+trigger+`","dry_run":true}`))
		require.Contains(t, v.Reads(s.press(v, "/tasks/"+dry.Text("id"), "Replay and start 1 run")), "It started 1 run.")
	}
}

func TestASweepAndABackfillAreDoneFromTheirDryRuns(t *testing.T) {
	s := newShop(t, enginetest.At("2027-03-01T09:30:00Z"))
	s.OnSales("sales", "invoice", `"discard_if":"1 / record.zero > 0"`)
	s.Put("shop/sale/1", `{"zero":0}`)
	s.WaitIdle()
	s.OK("PATCH /v1/triggers/sales", `{"discard_if":null}`)
	s.OK("PUT /v1/triggers/hourly", `{"workflow":"invoice","kind":"schedule","cron":"0 * * * *"}`)
	s.After(time.Minute)
	v := s.signedIn("admin")
	counted := func(call, body string) string { return "/tasks/" + s.Await(s.OK(call, body)).Text("id") }

	swept := s.press(v, counted("POST /v1/sweep", `{"to":"2027-03-01T09:31:00Z","dry_run":true}`), "Sweep and start 1 run")
	filled := s.press(v, counted("POST /v1/triggers/hourly/backfill", `{"from":"2027-03-01T07:30:00Z","dry_run":true}`), "Backfill and start 2 runs")

	require.Contains(t, v.Reads(swept), "It started 1 run.")
	require.Contains(t, v.Reads(swept), "Covers until 2027-03-01 09:31:00 UTC")
	require.Regexp(t, `Covers from 2027-02-26 09:3.* Covers until 2027-03-01 03:3`, v.Reads(v.Act("/tasks/sweep", "").Header.Get("HX-Redirect")))
	require.Contains(t, v.Reads(filled), "It started 2 runs.")
	require.Len(t, s.Runs().Texts("items"), 3)
}

func TestARunLinksToItsOlderAttempts(t *testing.T) {
	s := newShop(t)
	busy := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) { w.WriteHeader(http.StatusServiceUnavailable) })
	s.Publish("invoice", busy.Step())
	run := "/runs/" + s.OK("POST /v1/workflows/invoice/run", "").Text("id")
	for s.WaitIdle(); len(busy.Calls()) < 52; s.WaitIdle() {
		s.OK("POST /v1"+run+"/retry", "{}")
	}
	v := s.signedIn("viewer")

	require.Contains(t, v.Page(run).Body, `href="`+run+`/attempts?step=call"`)
	require.NotContains(t, v.Reads(run), "Attempt 1 ")
	older := regexp.MustCompile(`href="([^"]*)">Older`).FindStringSubmatch(v.Page(run + "/attempts?step=call").Body)
	require.Contains(t, v.Reads(html.UnescapeString(older[1])), "Attempt 1 Failed")
}

func TestExtra_InChromiumAnIncidentIsRepaired(t *testing.T) {
	s := newShop(t)
	incident := s.withOutage(t)
	b := s.browser(t, "admin")

	b.InspectEach("overview")
	b.Open("/incidents")
	b.InspectEach("incidents")
	b.Load(chromedp.Focus(chromedp.CSS(".tabs a:last-child")), chromedp.KeyEvent(kb.Tab+kb.Enter))
	b.Sees("Onset keeps trying")
	b.Open("/incidents")
	b.Do(web.Press("Set the alerts URL"))
	b.Sees("Slack")
	b.InspectEach("alerts")
	b.Open("/incidents/" + incident)
	b.InspectEach("incident")
	b.Load(web.Press("Affected runs"))
	b.Load(chromedp.SendKeys(chromedp.CSS(".filters [name=q]"), "ann"+kb.Enter))
	require.Equal(t, 1, web.Read[int](b, `document.querySelectorAll('tbody tr').length`))
	require.Contains(t, web.Read[string](b, `location.search`), "incident="+incident)
	b.InspectEach("runs")
	b.Load(web.Click("tbody a"))
	b.Do(web.Press("Body"))
	b.InspectEach("run")

	s.Publish("invoice", enginetest.NewReceiver(t, nil).Step())
	b.Load(web.Press("Retry on the published version"), web.Confirm())
	b.Sees("Succeeded")
	b.Open("/runs?status=succeeded")
	b.Load(web.Press("Rerun…"))
	b.Sees("Start 1 run")
	b.InspectEach("dry-run")
	b.Load(web.Press("Start 1 run"))
	b.Sees("It started 1 run.")
	b.Open("/workflows/invoice")
	b.Do(web.Press("Pause"), web.Click("[name=freeze]"))
	b.InspectEach("pause")
	b.Load(web.Click("dialog button.primary"))
	b.Sees("This workflow is frozen.")
}

func TestAnIncidentWithoutRunsLeadsToItsTrigger(t *testing.T) {
	s := newShop(t)
	s.OnSales("sales", "invoice", `"discard_if":"record.total / 0 > 1"`)
	s.Batch("shop/sale", `{"id":1,"total":1}`, `{"id":2,"total":1}`, `{"id":3,"total":1}`)
	incident, v := s.awaitIncident(), s.signedIn("viewer")

	for _, page := range []string{"/", "/incidents", "/incidents/" + incident} {
		require.NotContains(t, v.Reads(page), "Affected runs")
		require.Contains(t, v.Page(page).Body, `href="/triggers/sales">Open the trigger<`)
	}
}
