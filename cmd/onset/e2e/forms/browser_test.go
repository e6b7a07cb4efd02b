package forms_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const phoneWidth = 360

// browser is Chromium with a phone's screen, in which pages can run no script.
type browser struct {
	office
	ctx context.Context
}

type step = chromedp.Action[chromedp.Void]

func (o office) browser() browser {
	path, err := exec.LookPath("chromium")
	require.NoError(o.t, err, "these tests need chromium on PATH")
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("lang", "en-US"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.StartTimeout(enginetest.Patience),
	})
	ctx, giveUp := context.WithTimeout(context.Background(), enginetest.Patience)
	o.t.Cleanup(giveUp)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	o.t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	o.t.Cleanup(closeTab)
	b := browser{o, ctx}
	b.do(chromedp.EmulateViewport(phoneWidth, 740, chromedp.EmulateMobile))
	_, err = chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(o.t, err)
	return b
}

func (b browser) do(steps ...step) { require.NoError(b.t, chromedp.Do(b.ctx, steps...)) }

// load takes steps that lead to a page, and gives its status.
func (b browser) load(steps ...step) int {
	response, err := chromedp.RunResponse(b.ctx, steps...)
	require.NoError(b.t, err)
	return int(response.Status)
}

func (b browser) open(path string) int { return b.load(chromedp.Navigate(b.URL + path)) }

func click(selector string) step { return chromedp.Click(chromedp.CSS(selector)) }

func write(field, text string) step {
	return chromedp.SendKeys(chromedp.CSS(`[name="`+field+`"]`), text)
}

// read evaluates an expression from outside the page, as the developer tools do.
func read[T any](b browser, expression string) T {
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return value
}

func (b browser) words() string { return read[string](b, `document.body.innerText`) }

func (b browser) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
}

// inspect requires of the page what holds for all, and leaves a picture of it for go test -artifacts.
func (b browser) inspect(name string) {
	require.Equal(b.t, phoneWidth, read[int](b, `document.documentElement.scrollWidth`), "%s scrolls sideways", name)
	require.Empty(b.t, read[[]string](b, `[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
		.filter(c => c.labels.length != 1).map(c => c.name)`), "%s has controls without a label", name)
	require.Empty(b.t, read[[]string](b, `[...document.querySelectorAll('[aria-describedby]')]
		.flatMap(c => c.getAttribute('aria-describedby').split(' ')).filter(id => !document.getElementById(id))`), "%s refers to what is not there", name)
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o600))
}
