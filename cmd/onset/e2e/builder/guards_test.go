package builder_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestPublishShipsOnlyWhatThePageShowed(t *testing.T) {
	e := newShop(t)
	for n := range 51 {
		e.OnSales(fmt.Sprint("sales-", n), "invoice")
	}
	draft := func(title string) {
		e.OK("PUT /v1/triggers/sales-0?draft=true", `{"workflow":"invoice","kind":"activity","connection":"shop","type":"sale","title":"`+title+`"}`)
	}
	v := web.SignedIn(e, "admin")
	button := func() string { return web.ActionIn(t, v.Page("/workflows/invoice"), "Publish") }

	for _, theirEdit := range []func(){
		func() { draft("Theirs") },
		func() { e.OK("PUT /v1/workflows/invoice", `{"steps":[{"id":"theirs","kind":"worker"}]}`) },
	} {
		draft("Mine")
		seen := button()
		theirEdit()
		require.Contains(t, v.Act(seen, "").Body, "changed since you opened it")
		require.Empty(t, e.Get("/v1/triggers/sales-0").Text("title"))
	}

	require.Equal(t, 204, v.Act(button(), "").Status)
	require.Equal(t, "Mine", e.Get("/v1/triggers/sales-0").Text("title"))
}

func TestAPauseBySomeoneElseDoesNotRefuseASave(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/triggers/ask", `{"workflow":"invoice","kind":"form"}`)
	v := web.SignedIn(e, "admin")
	trigger, workflow := revisionIn(v, "/triggers/~editor?trigger=ask"), revisionIn(v, "/workflows/~editor?workflow=invoice")
	e.OK("POST /v1/workflows/invoice/pause", "")
	e.OK("PATCH /v1/triggers/ask", `{"enabled":false}`)

	require.Equal(t, 204, v.Act("/workflows/~editor/save?workflow=invoice", workflow+"&steps=&steps[0].id=mine&steps[0].kind=worker").Status)
	require.Equal(t, 204, v.Act("/triggers/~editor/save?trigger=ask", trigger+"&enabled=true&title=Mine").Status)

	require.Equal(t, `["mine",true]`, e.Get("/v1/workflows/invoice").Text("[steps.0.id,paused]"))
	require.Equal(t, `["Mine",false]`, e.Get("/v1/triggers/ask").Text("[title,enabled]"))
}

func TestAQuestionThatIsNotAskedForNowKeepsItsWording(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/triggers/ask", `{"workflow":"invoice","kind":"form","title":"Ask us"}`)
	v := web.SignedIn(e, "admin")
	const editor = "/triggers/~editor?trigger=ask"

	v.Act("/triggers/~editor/save?trigger=ask", revisionIn(v, editor)+"&enabled=true&title=Ask us&fields=&fields[0].name=size&fields[0].type=text&fields[0].label=How large?&fields[0].unasked=true")

	require.Contains(t, v.Page(editor).Body, `value="How large?"`)
	require.Contains(t, v.Reads("/forms/ask"), "Ask us")
	require.NotContains(t, v.Reads("/forms/ask"), "How large?")
}

func TestDeletingASecretListsWhatUsesIt(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/secrets/key", `{"value":"hidden"}`)
	e.Publish("notify", enginetest.NewReceiver(t, nil).Step(`"headers":{"Authorization":"{{ secret('key') }}"}`))

	dialog := web.SignedIn(e, "admin").Reads("/workflows/~secrets/key/delete")

	require.Contains(t, dialog, "The workflow notify skips its new runs.")
	require.NotContains(t, dialog, "invoice")
}

func TestAnAccountThatNothingHasTestedIsNotCalledConnected(t *testing.T) {
	e := newShop(t)
	v := web.SignedIn(e, "admin")

	v.Act("/accounts/~connect?provider=json_api", "name=crm&token=wrong&settings.base_url=http://"+stub)

	require.Contains(t, v.Reads("/accounts"), "The account crm is saved. Its credentials cannot be tested until a trigger reads with them.")
}

func TestExtra_InChromiumAnEditSurvivesAndGoesLiveOnlyByItsButton(t *testing.T) {
	e := newShop(t)
	e.OnSales("sales", "invoice")
	e.Put("shop/sale/1", `{"total":1}`)
	b := signedIn(t, e, "admin")
	const editor, rule = "/triggers/~editor?trigger=sales", "record.total > 5"

	b.Open(editor)
	b.Do(web.Fill("test.record", "1"), press("Test"))
	b.Sees("It would start 1 run")
	b.Do(web.Fill("discard_if", rule), web.Write("title", "Mine"+kb.Enter), drawn())
	b.Sees("The trigger has been edited since.")

	b.Load(web.Press("Runs"))
	b.Do(web.Back())
	b.Sees("Your unsaved changes are back.")
	require.Equal(t, rule, valueOf(b, "discard_if"))
	require.Empty(t, e.Get("/v1/triggers/sales").Text("title"), "Enter saves nothing")

	e.OK("DELETE /v1/sessions/"+e.Get("/v1/sessions").Text("items.0.id"), "")
	b.Load(press("Apply now"))
	b.Open(web.Invite(e, "the admin", ""))
	b.Load(web.Press("Sign in"))
	b.Open(editor)
	require.Equal(t, "Mine", valueOf(b, "title"))

	e.OK("PATCH /v1/triggers/sales", `{"note":"theirs"}`)
	b.Do(press("Apply now"))
	b.Sees("These changes were made meanwhile")
	b.InspectEach("conflict")
	b.Load(web.Press("Save anyway"))
	require.JSONEq(t, `["Mine","theirs","`+rule+`"]`, e.Get("/v1/triggers/sales").Text("[title,note,discard_if]"))
	b.Open(editor)
	require.NotContains(t, b.Words(), "Your unsaved changes are back.")

	e.OK("PUT /v1/workflows/invoice", `{"steps":[{"id":"a","kind":"worker"},{"id":"b","kind":"worker","queue":"slow"}]}`)
	b.Open("/workflows/~editor?workflow=invoice")
	b.Do(web.Fill("steps[1].kind", "filter"), drawn(), web.Fill("steps[1].kind", "worker"))
	require.Equal(t, "slow", valueOf(b, "steps[1].queue"))
	require.True(t, web.Read[bool](b, `document.querySelector('[data-change="remove steps[0]"]').click(), document.getElementById('editor').inert`),
		"no click reaches a row until the rows have moved")
	require.Equal(t, "b", valueOf(b, "steps[0].id"))
}
