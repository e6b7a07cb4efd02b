package console_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

const billing = `{"workflows":{"bill":{"steps":[{"id":"work","kind":"worker"}]}},
	"triggers":{"orders":{"workflow":"bill","kind":"activity","connection":"store","type":"order"}}}`

func TestExtra_InChromiumAnAdminRunsTheWorkspace(t *testing.T) {
	s := newShop(t)
	s.OK("PUT /v1/modules/billing", billing)
	s.Put("shop/sale/1", `{}`)
	s.OnSales("late", "invoice", `"apply_from":"2020-01-01T00:00:00Z"`)
	b := s.browser(t, "admin")
	const shownOnce = `document.querySelector('dialog .copy code').innerText`

	b.Open("/me")
	b.Do(web.Fill("password", "short"), web.Press("Set password"))
	b.Sees("This must have at least 10 characters")
	b.Load(web.Fill("password", web.Password), web.Press("Set password"))
	b.Sees("Your password is set")

	b.Open("/members/keys")
	b.Do(web.Press("New key"), web.Fill("name", "importer"), web.Press("Make the key"))
	b.Sees("It is shown only now.")
	key := s.With(web.Read[string](b, shownOnce))
	require.Equal(t, "ingest", key.Get("/v1/me").Text("role"))
	b.Load(web.Press("Close"))
	b.Do(web.Press("Revoke"))
	b.Load(web.Confirm())
	key.Refused(401, "unauthenticated", "GET /v1/me", "")

	b.Open("/modules")
	b.Do(web.Press("Connect"), web.Fill("connections.store", "not a name"), web.Press("Connect"), web.Click("dialog .field .error"))
	b.Load(web.Fill("connections.store", "shop"), web.Press("Connect"))
	b.Load(web.Press("billing is on"))
	require.JSONEq(t, `[false,{"store":"shop"}]`, s.Get("/v1/connected-modules/billing").Text("[active,connections]"))

	b.LiveIn("Asia/Kathmandu")
	b.Open("/tasks")
	b.Do(web.Press("Replay many"), web.Fill("trigger", "late"), web.Fill("from", "2021-06-01T12:00"))
	b.Load(web.Press("Start"))
	b.Sees("Done Dry run")
	b.Sees("It would start 1 run.")
	b.Sees(`"from": "2021-06-01T06:15:00Z"`)
	require.Empty(t, s.Runs().Texts("items"))

	b.Open("/audit")
	b.Load(web.Fill("from", "2021-06-01T12:00"), web.Fill("type", "key"))
	require.Contains(t, web.Read[string](b, `location.search`), "from=2021-06-01T06%3A15")
	require.Equal(t, "2021-06-01T12:00", web.Read[string](b, `document.querySelector('[name=from]').value`))
	require.Equal(t, []string{"key.revoked", "key.created", "key.created"}, web.Read[[]string](b, `[...document.querySelectorAll('td > code')].map(c => c.innerText)`))

	b.Load(web.Fill("to", "2099-06-01T12:00"), web.Press("Filter"))
	require.Contains(t, web.Read[string](b, `location.search`), "to=2099-06-01T06%3A15%3A59.999", "the period has its last minute")

	b.Open("/members")
	b.Do(web.Press("Invite a member"), web.Fill("name", "clerk"), web.Press("Add and make a link"))
	b.Sees("Sign-in link for clerk")
	b.Open(strings.TrimPrefix(web.Read[string](b, shownOnce), s.URL))
	b.Load(web.Press("Sign in"))
	require.Equal(t, 403, b.Open("/members"))
	require.Equal(t, []string{"Runs", "Approvals", "Workflows", "Forms", "Accounts"}, web.Read[[]string](b, `[...document.querySelectorAll('.sidebar nav a')].map(a => a.innerText)`))
}

func TestADamagedViewIsFoundAndRepaired(t *testing.T) {
	s := newShop(t)
	s.Put("shop/sale/1", `{}`)
	v := s.signedIn("admin")
	s.WaitIdle()
	s.SQL(`UPDATE onset.type_stats SET activities = 7`)

	require.Contains(t, v.Act("/projections/verify?name=stats", "").Body, "Differs")
	require.Regexp(t, `(?s)<!--progress .*"text":"\d+ of \d+ events".*Repaired`, v.Act("/projections/rebuild?name=stats", "").Body)

	require.Contains(t, v.Reads("/records"), "shop/sale 1 ")
}

func TestTheAuditPageExportsWhatItsFiltersMatch(t *testing.T) {
	s := newShop(t)
	s.OnSales("sales", "invoice")
	s.Put("shop/sale/1", `{"note":"private"}`)
	v := s.signedIn("auditor")

	file := v.Request("POST /audit/export?type=record", "format=csv&onset:csrf="+v.CSRF)

	require.Equal(t, `attachment; filename="onset-audit.csv"`, file.Header.Get("Content-Disposition"))
	require.Regexp(t, `^position,.*\r\n\d+,record.created,.*,1\r\n$`, file.Body)
	require.NotContains(t, file.Body, "private")
	require.Contains(t, v.Request("POST /audit/export", "format=ndjson&scope=all&payloads=true&onset:csrf="+v.CSRF).Body, "private")
	require.Equal(t, 2, strings.Count(v.Reads("/audit?type=deeds"), "audit.exported member the auditor"))
	require.Contains(t, v.Reads("/audit"), "trigger.saved key owner")
	require.NotContains(t, v.Reads("/audit"), "record.created key owner")
}

func TestEventsArePagedNewestFirstUnderEachFilter(t *testing.T) {
	s := newShop(t)
	for _, name := range []string{"a", "b", "a", "b", "a"} {
		s.OnSales(name, "invoice", `"note":"`+s.Get("/v1/audit/head").Text("position")+`"`)
	}

	var notes []string
	for cursor, more := "", true; more; more = cursor != "" {
		page := s.Get("/v1/audit/events?type=trigger&trigger=a&actor=owner&limit=2&cursor=" + cursor)
		notes, cursor = append(notes, page.Texts("items.#.after.note")...), page.Text("next")
	}

	require.Equal(t, s.Get("/v1/triggers/a/history").Texts("items.#.after.note"), notes)
	require.Len(t, notes, 3)
	require.Empty(t, s.Get("/v1/audit/events?actor=nobody").Texts("items"))
	require.Equal(t, []string{"3", "2"}, s.Get("/v1/audit/events?from=2&to=3").Texts("items.#.position"))
	s.Refused(422, "invalid", "GET /v1/audit/events?type=unknown", "")
}

func TestAnAdminEndsASessionChangesARoleAndRemovesAMember(t *testing.T) {
	s := newShop(t)
	admin, viewer := s.signedIn("admin"), s.signedIn("viewer")
	session := s.Get("/v1/sessions").Get("items.0")
	member := "/members/" + session.Get("member").Str
	require.Regexp(t, `the viewer .* the admin this one`, admin.Reads("/members/sessions"))

	admin.Act("/members/sessions/"+session.Get("id").Str+"/end", "")
	require.Equal(t, 303, viewer.Page("/runs").Status)
	admin.Act(member+"/role", "role=auditor")
	require.Regexp(t, `the viewer Auditor .* the viewer now has the role auditor`, admin.Reads("/members"))
	require.Equal(t, 403, admin.Act(member+"/role", "role=owner").Status)
	admin.Act(member+"/remove", "")

	require.Equal(t, []string{"the admin"}, s.Get("/v1/members").Texts("items.#.name"))
}
