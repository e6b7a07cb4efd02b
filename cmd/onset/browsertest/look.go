package browsertest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// Read evaluates an expression from outside the page, as the developer tools do.
func Read[T any](b *Browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.stepContext(), chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return value
}

const words = `document.body.innerText.replace(/\s+/g, ' ')`

// Words returns the page's visible text, on one line.
func (b *Browser) Words() string { return Read[string](b, words) }

// Sees waits until the page shows a text.
func (b *Browser) Sees(text string) {
	b.t.Helper()
	for deadline := time.Now().Add(enginetest.Patience); ; time.Sleep(50 * time.Millisecond) {
		shown, _ := chromedp.Run(b.stepContext(), chromedp.Evaluate[string](words)) // this fails while the next page loads
		if strings.Contains(shown, text) {
			return
		}
		require.True(b.t, time.Now().Before(deadline), "waited in vain for %q in: %s", text, shown)
	}
}

// Inspect checks what must hold for every page: the page fits the screen, each
// control has a label, and each aria-describedby refers to an element that exists.
// Under go test -artifacts, Inspect also saves a screenshot.
func (b *Browser) Inspect(name string) {
	b.t.Helper()
	if flag.Lookup("test.artifacts").Value.String() == "true" {
		picture, err := chromedp.Run(b.stepContext(), chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o600))
	}
	require.LessOrEqual(b.t, Read[int](b, `document.documentElement.scrollWidth`), b.width, "%s scrolls sideways", name)
	require.Empty(b.t, Read[[]string](b, `[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
		.filter(c => c.labels.length != 1 && !c.ariaLabel).map(c => c.name)`), "%s has controls without a label", name)
	require.Empty(b.t, Read[[]string](b, `[...document.querySelectorAll('[aria-describedby]')]
		.flatMap(c => c.getAttribute('aria-describedby').split(' ')).filter(id => !document.getElementById(id))`), "%s refers to what is not there", name)
}

// InspectEach inspects the page on a desktop in the light scheme, and on a phone in the dark scheme.
func (b *Browser) InspectEach(name string) {
	b.t.Helper()
	b.Prefer("dark")
	b.Resize(Phone)
	b.Inspect(name + "-dark")
	b.Prefer("light")
	b.Resize(Desktop)
	b.Inspect(name + "-light")
}
