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
	value, err := chromedp.Run(b.patient(), chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return value
}

const words = `document.body.innerText.replace(/\s+/g, ' ')`

// Words gives the text that shows, on one line.
func (b *Browser) Words() string { return Read[string](b, words) }

// Sees waits until the page shows a text.
func (b *Browser) Sees(text string) {
	b.t.Helper()
	for deadline := time.Now().Add(enginetest.Patience); ; time.Sleep(50 * time.Millisecond) {
		shown, _ := chromedp.Run(b.patient(), chromedp.Evaluate[string](words)) // it fails between two pages
		if strings.Contains(shown, text) {
			return
		}
		require.True(b.t, time.Now().Before(deadline), "waited in vain for %q in: %s", text, shown)
	}
}

// Inspect requires of the page what holds for all. Under go test -artifacts it leaves a picture of it.
func (b *Browser) Inspect(name string) {
	b.t.Helper()
	if flag.Lookup("test.artifacts").Value.String() == "true" {
		picture, err := chromedp.Run(b.patient(), chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o600))
	}
	require.LessOrEqual(b.t, Read[int](b, `document.documentElement.scrollWidth`), b.width, "%s scrolls sideways", name)
	require.Empty(b.t, Read[[]string](b, `[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
		.filter(c => c.labels.length != 1 && !c.ariaLabel).map(c => c.name)`), "%s has controls without a label", name)
	require.Empty(b.t, Read[[]string](b, `[...document.querySelectorAll('[aria-describedby]')]
		.flatMap(c => c.getAttribute('aria-describedby').split(' ')).filter(id => !document.getElementById(id))`), "%s refers to what is not there", name)
}
