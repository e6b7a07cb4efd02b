package browsertest

import (
	"cmp"
	"fmt"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Step is something that a user does.
type Step = chromedp.Action[chromedp.Void]

// Do performs steps that stay on the page.
func (b *Browser) Do(steps ...Step) {
	b.t.Helper()
	if err := chromedp.Do(b.stepContext(), steps...); err != nil {
		require.NoError(b.t, err, "the page says: %s", b.Words())
	}
}

// Load performs steps that load a page, and returns the page's HTTP status. Each
// action of the console that ends with Done loads a page.
func (b *Browser) Load(steps ...Step) int {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.stepContext(), steps...)
	if err != nil {
		require.NoError(b.t, err, "the page says: %s", b.Words())
	}
	return int(response.Status)
}

// Open goes to a path, and returns the page's HTTP status.
func (b *Browser) Open(path string) int {
	b.t.Helper()
	return b.Load(chromedp.Navigate(cmp.Or(b.proxy, b.engine.URL) + path))
}

// Click waits until the element that a CSS selector finds is visible, and clicks it.
func Click(selector string) Step { return chromedp.Click(chromedp.CSS(selector)) }

// Press clicks the first button, link or summary with a label, in the open dialog if there is one.
func Press(label string) Step {
	return chromedp.Click(chromedp.JSPath(fmt.Sprintf(`[...([...document.querySelectorAll('dialog[open]')].pop() ?? document)
		.querySelectorAll('button, a, summary')].find(e => e.checkVisibility() && (e.ariaLabel ?? e.innerText).trim() == %q)`, label)))
}

// Confirm answers yes in an action's confirmation dialog.
func Confirm() Step { return Click("#confirm[open] [value=yes]") }

// Write types text at the end of the named control.
func Write(name, text string) Step { return chromedp.SendKeys(control(name), text) }

// Fill replaces the value of the named control. In a select, it chooses the option with that value.
func Fill(name, value string) Step {
	return chromedp.Steps(chromedp.WaitVisible(control(name)), chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`{
		const control = document.querySelector(%q);
		control.value = %q;
		for (const name of ['input', 'change']) control.dispatchEvent(new Event(name, {bubbles: true}));
	}`, control(name), value)))
}

func control(name string) chromedp.CSS {
	return chromedp.CSS(`:is(input:not([type=hidden]), select, textarea)[name="` + name + `"]`)
}

// Attach chooses a file in the named control.
func Attach(name, path string) Step { return chromedp.SetUploadFiles(control(name), []string{path}) }

// Back presses the browser's Back button, and does not wait. A page from the back/forward cache is not loaded.
func Back() Step { return chromedp.Evaluate[chromedp.Void](`history.back()`) }

// Keys types keys into whatever has the focus.
func Keys(keys string) Step { return chromedp.KeyEvent(keys) }
