package forms_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

func TestInChromiumAVisitorMendsAnAnswerAndKeepsTheRest(t *testing.T) {
	o := newOffice(t)
	link, b := o.link(everyType), o.browser()
	require.Equal(t, http.StatusOK, b.open(link))
	b.inspect("form")

	status := b.load(
		write("email", "name@example.com"), write("details", "\n<b>R&D</b>\nline"), write("amount", "12345678901234567890.123456789"),
		write("due", "01312027"), write("size", "L"), click(`[value="Billing"]`), click(`[value="R&D"]`), click(`[name=customer][value=false]`),
		click(`label[for=q8]`), write("orders", "9007199254740993\n2"), write("extra", `{"n": 1`), click("main button"),
	)

	require.Equal(t, http.StatusUnprocessableEntity, status)
	require.Equal(t, "This must be a JSON object.", read[string](b, `document.querySelector('[aria-invalid]').previousElementSibling.innerText`))
	require.Empty(t, o.inputs())
	b.prefer("dark")
	b.inspect("refused")

	b.do(click(".alert a"))
	require.Equal(t, "extra", read[string](b, `document.activeElement.name`))
	require.Equal(t, http.StatusOK, b.load(chromedp.KeyEvent(kb.End+"}"), click("main button")))
	b.inspect("sent")
	require.Equal(t, http.StatusOK, b.load(chromedp.Reload()))

	require.Contains(t, b.words(), "Thank you")
	require.Equal(t, []string{`{"amount":12345678901234567890.123456789,"areas":["Billing","R&D"],"customer":false,"details":"\n<b>R&D</b>\nline",` +
		`"due":"2027-01-31","email":"name@example.com","extra":{"n":1},"orders":[9007199254740993,2],"size":"Large","urgent":true}`}, o.inputs())
}

func TestInChromiumAMemberNeedsOnlyTheKeyboard(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	o.form(contact)
	b := o.browser()
	press := func(keys ...string) int { return b.load(chromedp.KeyEvent(strings.Join(keys, ""))) }
	awaitFocus := func(name string) {
		o.Eventually(name+" has the focus", func() bool { return read[bool](b, `document.activeElement.name == '`+name+`'`) })
	}

	b.open("/forms")
	awaitFocus("name")
	require.Equal(t, http.StatusUnprocessableEntity, press("clerk", kb.Tab, "a wrong one", kb.Enter))
	b.inspect("sign-in")
	awaitFocus("password")
	require.Equal(t, http.StatusOK, press(password, kb.Enter))
	b.inspect("list")
	require.Empty(t, read[string](b, `document.cookie`))

	const pastTheHeader = kb.Tab + kb.Tab + kb.Tab
	press(pastTheHeader, kb.Enter)
	b.inspect("members-form")
	press(pastTheHeader, "name@example.com", kb.Tab, "7", kb.Enter)
	require.Contains(t, b.words(), "Thank you")
	require.Equal(t, []string{`{"amount":7,"email":"name@example.com"}`}, o.inputs())

	press(kb.Tab, kb.Tab, kb.Enter)
	require.Contains(t, b.words(), "Sign in")
	require.Empty(t, o.Get("/v1/sessions").Texts("items"))
}

func TestInChromiumALongTitleFitsAndARevokedFormTakesNothing(t *testing.T) {
	o := newOffice(t)
	long := strings.Repeat("Wide", 30)
	o.publish(long, `{"id":"work","kind":"worker"}`)
	link, b := o.link(`"fields":[{"name":"`+long+`","type":"enum","options":["`+long+`"]}]`), o.browser()
	b.open(link)
	b.inspect("long")
	const background = `getComputedStyle(document.body).backgroundColor`
	b.prefer("dark")
	dark := read[string](b, background)
	b.prefer("light")
	require.NotEqual(t, dark, read[string](b, background), "the stylesheet passes the policy, and has both schemes")

	o.OK("POST /v1/triggers/ask/revoke-link", "")

	require.Equal(t, http.StatusNotFound, b.load(click("main button")))
	require.Contains(t, b.words(), "This form is not available")
	b.inspect("not-available")
	require.Empty(t, o.inputs())
}
