// Package browsertest drives Chromium against an engine of package enginetest.
// The browser can reach only loopback. A test fails if a page throws an exception
// or violates its content security policy.
package browsertest

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/extratest"
)

// Screen widths, in CSS pixels.
const (
	Phone   = 360
	Desktop = 1280
)

// Browser is one tab.
type Browser struct {
	t      *testing.T
	engine *enginetest.Engine
	ctx    context.Context
	width  int
	proxy  string // the URL that takes the place of the engine's, if any
}

// New starts Chromium with a desktop screen. Only an extra test may call New; see package extratest.
func New(t *testing.T, e *enginetest.Engine) *Browser {
	path := extratest.Program(t, "chromium")
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("lang", "en-US"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"), chromedp.StartTimeout(enginetest.Patience),
	})
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &Browser{t: t, engine: e, ctx: ctx}
	b.watchConsole()
	b.Resize(Desktop)
	return b
}

func (b *Browser) watchConsole() {
	require.NoError(b.t, chromedp.Do(b.ctx)) // the browser lives as long as the context that starts it
	ctx, stop := context.WithCancel(b.ctx)
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			} else if m.IsException() || m.Source == "security" && m.Type == "error" {
				b.t.Errorf("the browser reports: %s (%s)", m.Text, m.URL)
			}
		}
	})
	b.t.Cleanup(func() {
		stop()
		watching.Wait()
	})
}

// stepContext returns a context that limits how long one step may take.
func (b *Browser) stepContext() context.Context {
	ctx, stop := context.WithTimeout(b.ctx, enginetest.Patience)
	b.t.Cleanup(stop)
	return ctx
}

// Resize sets the width of the screen.
func (b *Browser) Resize(width int) {
	b.width = width
	if width == Phone {
		b.Do(chromedp.EmulateViewport(Phone, 740, chromedp.EmulateMobile))
	} else {
		b.Do(chromedp.EmulateViewport(int64(width), 800))
	}
}

// Through makes the browser open pages at a TLS proxy of the test, and accept the proxy's certificate.
func (b *Browser) Through(proxyURL string) {
	b.proxy = proxyURL
	_, err := chromedp.Call(b.stepContext(), security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	require.NoError(b.t, err)
}

// SecureCookies returns the names of the page's cookies, and requires that each is sent only over TLS.
func (b *Browser) SecureCookies() (names []string) {
	held, err := chromedp.Call(b.stepContext(), network.GetCookies, network.GetCookiesParams{})
	require.NoError(b.t, err)
	for _, cookie := range held.Cookies {
		require.True(b.t, cookie.Secure, cookie.Name)
		names = append(names, cookie.Name)
	}
	return names
}

// WithoutScript turns JavaScript off.
func (b *Browser) WithoutScript() {
	_, err := chromedp.Call(b.stepContext(), emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(b.t, err)
}

// Prefer sets the colour scheme: light or dark.
func (b *Browser) Prefer(scheme string) {
	_, err := chromedp.Call(b.stepContext(), emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
}

// LiveIn sets the viewer's time zone.
func (b *Browser) LiveIn(zone string) {
	_, err := chromedp.Call(b.stepContext(), emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	require.NoError(b.t, err)
}

// Strike presses a key as one event, as a keyboard does, so that a page can keep the key from being typed.
func (b *Browser) Strike(key string) {
	_, err := chromedp.Call(b.stepContext(), input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: key})
	require.NoError(b.t, err)
}

// Password is the password of the members that SignIn adds.
const Password = "a long enough password"

// SignIn adds a member, and signs in as that member.
func (b *Browser) SignIn(name, role string) {
	b.engine.OK("POST /v1/members", `{"name":"`+name+`","role":"`+role+`","password":"`+Password+`"}`)
	b.Open("/sign-in?next=/me")
	b.Load(Fill("name", name), Fill("password", Password), Press("Sign in"))
}
