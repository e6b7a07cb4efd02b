package forms_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

func TestAnAnswerToARenamedFieldIsShownAgainAndNotDropped(t *testing.T) {
	o := newOffice(t)
	link, v := o.link(contact), o.visitor()
	loaded := v.get(link)
	o.link(strings.Replace(contact, "amount", "total", 1))

	again := v.submit(loaded, "email=ann&amount=12")

	require.Regexp(t, `Nothing was sent.* no longer has a place for these answers amount : 12`, again.words())
	require.Contains(t, again.Body, `value="ann"`)
	require.Empty(t, o.inputs())
	require.Equal(t, link+"/sent", v.submit(again, "email=ann&total=12").leadsTo())
}

func TestAMembersAnswersOutlastTheirSession(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	form, v := o.form(contact), o.signedIn("clerk")
	loaded := v.get(form)
	o.OK("DELETE /v1/sessions/"+o.Get("/v1/sessions").Text("items.0.id"), "")

	held := v.submit(loaded, "email=ann")
	v.signIn("/sign-in", "clerk", password)
	again := v.submit(held, "")

	require.Contains(t, again.Body, `value="ann"`)
	require.Empty(t, o.inputs())
	require.Equal(t, form+"/sent", v.submit(again, "email=ann").leadsTo())
}

func TestExtra_InChromiumSubmitBackAndSubmitIsOneRun(t *testing.T) {
	o := newOffice(t)
	link, b := o.link(contact), o.browser()
	b.Open(link)
	b.Load(web.Write("email", "ann"), web.Click("main button"))

	b.Do(web.Back())
	b.Sees("amount")
	require.Equal(t, "ann", web.Read[string](b, `document.querySelector('[name=email]').value`))
	web.Read[bool](b, `document.querySelector('main button').click(), true`) // chromedp finds no node in a page from the back/forward cache.

	b.Sees("Thank you")
	require.Equal(t, []string{`{"email":"ann"}`}, o.inputs())

	b.Open(link)
	b.Load(web.Write("email", "ann"), web.Click("main button"))
	require.Len(t, o.inputs(), 2, "a new visit is a new submission")
}
