package console_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const (
	askRefund = `{"id":"ask","kind":"approval","message":"Refund {{ input }}?\nIt was returned.","timeout":"1d"}`
	markup    = `<img src=x> & <b>40</b>`
)

// refunds publishes the workflow refund, which sends the link of its approval. The function starts a run of it.
func (s shop) refunds(t *testing.T, steps ...string) func(input string) (run, link string) {
	receiver := enginetest.NewReceiver(t, nil)
	s.OK("PUT /v1/secrets/chat", `{"value":"not to be shown"}`)
	s.Publish("refund", append([]string{receiver.Step(`"headers":{"X-Key":"{{ secret('chat') }}"},"body":{"link":"{{ approval_url('ask') }}"}`)}, steps...)...)
	return func(input string) (string, string) {
		id := s.OK("POST /v1/workflows/refund/run", `{"input":"`+input+`"}`).Text("id")
		s.WaitIdle()
		calls := receiver.Calls()
		return id, strings.TrimPrefix(gjson.Get(calls[len(calls)-1].Body, "link").Str, s.URL)
	}
}

func TestAnApprovalsLinkDecidesOnceAndOnlyByAPost(t *testing.T) {
	s := newShop(t)
	id, link := s.refunds(t, askRefund)(markup)
	v := s.visitor()

	page := v.Page(link + "?decision=approve")
	require.Equal(t, 200, v.Request("HEAD "+link, "").Status)
	require.Contains(t, web.TextOf(page), "Refund "+markup+"?")
	require.NotContains(t, page.Body, "<img")
	require.Equal(t, []string{"no-referrer", "no-store", ""}, []string{page.Header.Get("Referrer-Policy"), page.Header.Get("Cache-Control"), page.Header.Get("Set-Cookie")})
	for body, status := range map[string]int{
		"": 400, "decision=yes": 400, "decision=approve&decision=reject": 400, "decision=approve&comment=%ff": 422,
	} {
		require.Equal(t, status, v.Request("POST "+link, body).Status, body)
	}
	long := v.Request("POST "+link, "decision=approve&comment="+strings.Repeat("é", 2001))
	require.Contains(t, web.TextOf(long), "Nothing was decided. The comment is longer than the limit of 4000 bytes.")
	require.Contains(t, long.Body, strings.Repeat("é", 2001))
	require.Equal(t, "awaiting_approval", s.Run(id).Text("reason"))

	require.Equal(t, link, v.Request("POST "+link, "decision=reject&comment="+url.QueryEscape("Too\r\nmuch\x00")).Header.Get("Location"))
	late := v.Request("POST "+link, "decision=approve")
	require.Equal(t, 409, late.Status)
	require.Regexp(t, `This answer changed nothing.*Rejected.*Too much`, web.TextOf(late))
	require.NotContains(t, v.Page(link).Body, "<form")
	require.JSONEq(t, `{"approved":false,"by":"link","comment":"Too\nmuch\u0000","timed_out":false}`, s.Run(id).Get("steps.1.output").Raw)

	for _, broken := range []string{link[:len(link)-2], link + "/more", "/approve/", "/approve/%ff%00"} {
		page := v.Page(broken)
		require.Equal(t, 404, page.Status, broken)
		require.Contains(t, web.TextOf(page), "This link does not work")
	}
}

func TestAnApprovalsLinkSaysWhyItIsNotOpen(t *testing.T) {
	s := newShop(t)
	start, v := s.refunds(t, `{"id":"cool","kind":"sleep","for":"1h"}`, askRefund), s.visitor()
	_, ignored := start("1")
	cancelled, withdrawn := start("2")
	erased, gone := start("Zenobia")
	says := func(link, text string) {
		t.Helper()
		require.Contains(t, v.Reads(link), text)
		require.Equal(t, 409, v.Request("POST "+link, "decision=approve").Status)
	}

	says(ignored, "This is not ready to be decided")
	s.After(time.Hour)
	s.OK("POST /v1/runs/"+cancelled+"/cancel", "")
	says(withdrawn, "This no longer needs a decision")
	v.Request("POST "+gone, "decision=approve&comment=Zenobia")
	s.Await(s.OK("POST /v1/runs/"+erased+"/erase", ""))
	says(gone, "This approval is closed")
	require.NotContains(t, v.Reads(gone), "Zenobia")
	s.After(24 * time.Hour)
	says(ignored, "The time to decide has passed")
}

func TestTheInboxLetsEachRoleDecideOnlyWhatItMay(t *testing.T) {
	s := newShop(t)
	id, _ := s.refunds(t, askRefund, `{"id":"second","kind":"approval","message":"Really?","roles":["member"]}`)(markup)
	admin, viewer, member, path := s.signedIn("admin"), s.signedIn("viewer"), s.signedIn("member"), "/approvals/"+id

	require.Contains(t, viewer.Reads("/approvals"), "Refund "+markup+"?")
	require.NotContains(t, viewer.Reads("/approvals")+viewer.Reads("/runs/"+id), "Decide…")
	require.Equal(t, 403, viewer.Act(path, "decision=approve").Status)
	require.Contains(t, member.Reads("/approvals"), "Nothing waits for a decision")
	require.Equal(t, 403, member.Page(path).Status)
	require.Contains(t, admin.Reads("/runs/"+id), "Decide…")

	dialog := web.HiddenIn(admin.Page(path))
	for range 2 { // A double click is one decision.
		require.Equal(t, 204, admin.Act(path, dialog+"&decision=approve&comment=Fine").Status)
	}
	s.WaitIdle()
	require.Contains(t, viewer.Reads("/runs/"+id), "Approved by the admin Fine")
	require.Equal(t, 409, s.signedIn("owner").Act(path, dialog+"&decision=approve").Status, "the dialog was of the first approval")

	require.Regexp(t, `Decide…\s*Really\?`, member.Reads("/approvals"))
	require.Equal(t, 204, member.Act(path, web.HiddenIn(member.Page(path))+"&decision=reject").Status)
	require.Equal(t, "rejected", s.Run(id).Text("reason"))
	require.Equal(t, 409, admin.Page(path).Status)
}

func TestExtra_InChromiumApprovalsAreDecidedByKeyboardAlone(t *testing.T) {
	s := newShop(t)
	start := s.refunds(t, askRefund)
	first, _ := start("€40 to Ada")
	second, link := start(markup + strings.Repeat("long", 30))
	b := s.browser(t, "admin")
	tabTo := func(label string) {
		t.Helper()
		for i := 0; web.Read[string](b, `document.activeElement.name == 'comment' ? 'Comment' : document.activeElement.textContent`) != label; i++ {
			require.Less(t, i, 40, "Tab does not reach %s", label)
			b.Do(web.Keys(kb.Tab))
		}
	}

	b.Open("/approvals")
	b.InspectEach("inbox")
	tabTo("Decide…")
	b.Do(web.Keys(kb.Enter))
	b.Sees("A decision cannot be changed")
	b.Do(web.Keys("No receipt" + kb.Enter))
	b.InspectEach("decision")
	tabTo("Reject")
	b.Load(web.Keys(kb.Enter))
	b.Sees("You have rejected it.")
	require.Equal(t, "No receipt", s.Run(first).Text("steps.1.output.comment"))
	b.Open("/runs/" + first)
	b.InspectEach("rejected-run")

	b.Open(link)
	b.InspectEach("link")
	tabTo("Approve")
	b.Load(web.Keys(kb.Enter))
	b.Sees("The decision is recorded")
	b.InspectEach("link-approved")
	require.Equal(t, "succeeded", s.Run(second).Text("status"))
}
