package console_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/handlers/audit"
)

func TestATaskCountsOnlyTheRunsThatItStarted(t *testing.T) {
	s := newShop(t, enginetest.At("2027-03-01T09:30:00Z"))
	s.OK("PUT /v1/triggers/hourly", `{"workflow":"invoice","kind":"schedule","cron":"0 * * * *"}`)
	s.OK("PATCH /v1/workspace", `{"run_quota":{"limit":2,"per":"day"}}`)
	v := s.signedIn("viewer")

	filled := s.Await(s.OK("POST /v1/triggers/hourly/backfill", `{"from":"2027-03-01T04:30:00Z"}`))

	page := v.Reads("/tasks/" + filled.Text("id"))
	require.Contains(t, page, "It started 2 runs. Executed 2 Skipped 3 3 Run quota exceeded")
	require.NotContains(t, page, "Affected")
	require.Contains(t, v.Reads("/tasks"), "It started 2 runs.")
}

func TestAnExplanationPromisesNoReplayThatWouldBeRefused(t *testing.T) {
	s := newShop(t)
	activity := "/records/activities/" + s.Put("shop/sale/1", `{}`)
	s.OnSales("sales", "invoice")
	s.OnSales("early", "invoice", `"apply_from":"2020-01-01T00:00:00Z"`)
	v := s.signedIn("admin")

	require.Contains(t, v.Reads(activity+"/why?trigger=sales"), "a replay would be refused")
	require.GreaterOrEqual(t, v.Page(activity+"/replay?trigger=sales").Status, 400)
	require.Contains(t, v.Reads(activity+"/why?trigger=early"), "a replay can still fire it")
}

// questionsOn returns the paths of a page's buttons that have a label, in the page's order.
func questionsOn(v *web.Visitor, page, label string) (paths []string) {
	for _, found := range regexp.MustCompile(`hx-get="([^"]*)"[^>]*>`+regexp.QuoteMeta(label)+`<`).FindAllStringSubmatch(v.Page(page).Body, -1) {
		paths = append(paths, html.UnescapeString(found[1]))
	}
	require.NotEmpty(v.T, paths, "no button %s in: %s", label, v.Reads(page))
	return paths
}

func TestAHeldRunIsExplainedAndWarnsBeforeAReplay(t *testing.T) {
	s := newShop(t)
	s.OnSales("sales", "invoice", `"throttle":{"limit":1,"period":"1h"}`)
	s.Batch("shop/sale", `{"id":1}`, `{"id":2}`)
	s.WaitIdle()
	v := s.signedIn("admin")
	replay := questionsOn(v, timelineOf("2"), "Replay trigger")[0]

	dialog := v.Page(replay)
	require.Contains(t, web.TextOf(dialog), "has already started 1 run of this trigger")
	for range 2 {
		v.Act(replay, web.HiddenIn(dialog))
		s.WaitIdle()
	}
	require.Len(t, s.Get("/v1/tasks?kind=replay").Texts("items"), 1, "one dialog replays once")

	s.After(time.Hour + time.Minute)
	require.Regexp(t, `(?i)was held .*throttle`, v.Reads(questionsOn(v, timelineOf("2"), "Why held?")[0]))
	require.Contains(t, v.Reads(questionsOn(v, timelineOf("2"), "Why?")[0]), "The run was held first, for the reason throttled")
}

func TestWhyNotOnARequeueExplainsTheRequeueAndNotTheLaterRun(t *testing.T) {
	s := newShop(t)
	s.OnSales("sales", "invoice", `"requeue_if":"blank(lookup('crm/client', record.client))"`)
	s.Put("shop/sale/1", `{"client":"ann"}`)
	s.WaitIdle()
	s.Put("crm/client/ann", `{"name":"Ann"}`)
	s.WaitIdle()
	v := s.signedIn("viewer")

	require.Regexp(t, "Why sales did not fire.* not found", v.Reads(questionsOn(v, timelineOf("1"), "Why not?")[0]))
	require.Contains(t, v.Reads(questionsOn(v, timelineOf("1"), "Why?")[0]), "Why sales fired")
}

func TestAFinishedRunHasNoPendingStepAndLinksToItsOldCause(t *testing.T) {
	s := newShop(t)
	s.Publish("invoice", `{"id":"gate","kind":"filter","if":"false"}`, `{"id":"work","kind":"worker"}`)
	s.OnSales("sales", "invoice", `"on":["created"]`)
	for n := range 25 {
		s.Put("shop/sale/1", fmt.Sprintf(`{"n":%d}`, n))
	}
	s.WaitIdle()
	v := s.signedIn("viewer")

	page := v.Page("/runs/" + s.Runs().Text("items.0.id"))

	require.Contains(t, web.TextOf(page), "work worker Not reached")
	cause := regexp.MustCompile(`href="(/records/timeline[^"#]*)#(at-\d+)"`).FindStringSubmatch(page.Body)
	require.Contains(t, v.Page(html.UnescapeString(cause[1])).Body, `id="`+cause[2]+`"`)
}

func TestTheLastOwnerWhoIsAMemberCannotStepDown(t *testing.T) {
	s := newShop(t)
	v := s.signedIn("owner")
	self := "/members/" + s.Get("/v1/members").Text(`items.#(name=="the owner").id`)

	require.Contains(t, v.Act(self+"/remove", "").Body, "make another member an owner first")
	require.Contains(t, v.Act(self+"/role", "role=admin").Body, "make another member an owner first")

	s.invite("heir", "owner")
	require.Equal(t, 204, v.Act(self+"/remove", "").Status)
}

func TestTheAuditPageNamesPeopleAndItsUsualExportVerifies(t *testing.T) {
	s := newShop(t)
	adam := s.visitor()
	adam.UseLink(s.invite("adam", "admin"), "")
	clerk := s.OK("POST /v1/members", `{"name":"clerk","role":"member","password":"`+web.Password+`"}`).Text("id")
	adam.Page("/me")
	adam.Act("/members/"+clerk+"/remove", "")

	require.Contains(t, adam.Reads("/audit?actor=Adam"), "member.removed member adam member clerk")

	require.Regexp(t, `name="scope"[^>]*><option value="all"`, adam.Page("/audit/export").Body)
	exported := adam.Act("/audit/export", "scope=all&format=ndjson")
	_, err := audit.Verify(strings.NewReader(exported.Body), "")
	require.NoError(t, err)
}

func TestReplayingWhatWasExecutedBeginsWithADryRunThatWarns(t *testing.T) {
	s := newShop(t)
	s.OnSales("sales", "invoice")
	s.Batch("shop/sale", `{"id":1}`, `{"id":2}`)
	s.Complete(s.Claim("invoice")...)
	v := s.signedIn("admin")

	counted := v.Act("/tasks/replay", "trigger=sales&outcomes=executed").Header.Get("HX-Redirect")
	s.WaitIdle()

	require.Contains(t, v.Reads(counted), "2 runs may deliver again")
	require.Len(t, s.Runs().Texts("items"), 2)
	require.Equal(t, s.press(v, counted, "Replay and start 2 runs"), s.press(v, counted, "Replay and start 2 runs"), "a dry run is carried out once")
	require.Len(t, s.Runs().Texts("items"), 4)
}
