package ui

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"time"

	"github.com/a-h/templ"
	"github.com/gofiber/fiber/v2"
)

// flashCookie carries a message across one redirect.
const flashCookie cookie = "onset_flash"

// Page describes the frame around the body of a console page.
type Page struct {
	Title   string
	Crumbs  []Link          // the pages above this one
	Badges  templ.Component // beside the title
	Actions templ.Component // at the other end of the title's row
	Assets  *Assets         // loaded in addition to the console's own assets
}

// Link is a label that leads to a path of the site.
type Link struct{ Label, Path string }

// Show sends a page in the console's layout.
func (r *Request) Show(p Page, body templ.Component) error {
	return r.Render(consoleLayout(p, r.takeFlash(), body))
}

// Render sends a component without a layout, and keeps the status that is already set. If rendering fails, nothing
// is sent.
func (r *Request) Render(component templ.Component) error {
	var html bytes.Buffer
	if err := component.Render(context.WithValue(context.Background(), requestKey{}, r), &html); err != nil {
		return fmt.Errorf("render a page: %w", err)
	}
	r.HTTP.Set(fiber.HeaderContentType, fiber.MIMETextHTMLCharsetUTF8)
	return r.HTTP.Send(html.Bytes())
}

// Redirect sends the browser to a path of the site.
func (r *Request) Redirect(path string) error {
	if r.fromHTMX() {
		r.HTTP.Set("HX-Redirect", r.Site.prefix+path)
		return r.HTTP.SendStatus(fiber.StatusNoContent)
	}
	return r.HTTP.Redirect(r.Site.prefix+path, fiber.StatusSeeOther)
}

// Done ends an action. The browser goes to path, or reloads its page if path is empty, and then shows the message.
func (r *Request) Done(message, path string) error {
	if r.MarkSaved(); message != "" {
		flashCookie.set(r, base64.RawURLEncoding.EncodeToString([]byte(Clip(message, 500))), time.Minute)
	}
	if path != "" {
		return r.Redirect(path)
	}
	r.HTTP.Set("HX-Refresh", "true")
	return r.HTTP.SendStatus(fiber.StatusNoContent)
}

// ShowDialog answers an action with a Dialog, for example to show a new token once.
func (r *Request) ShowDialog(dialog templ.Component) error {
	r.retarget("#dialog")
	return r.Render(dialog)
}

// ShowPreview answers an action of a form by filling the form's Preview.
func (r *Request) ShowPreview(preview templ.Component) error {
	r.retarget("#preview")
	return r.Render(preview)
}

func (r *Request) retarget(selector string) {
	r.HTTP.Set("HX-Retarget", selector)
	r.HTTP.Set("HX-Reswap", "innerHTML")
}

func (r *Request) takeFlash() string {
	message, _ := base64.RawURLEncoding.DecodeString(flashCookie.read(r))
	if len(message) == 0 || r.fromHTMX() {
		return ""
	}
	flashCookie.clear(r)
	return string(message)
}

// AskToSignIn redirects to the sign-in page, which then leads back to the page that the browser shows.
func (r *Request) AskToSignIn(workspace string) error {
	next := r.HTTP.OriginalURL()
	if shown, err := url.Parse(r.HTTP.Get("HX-Current-URL")); err == nil && r.fromHTMX() {
		next = r.Site.withoutPrefix(shown.RequestURI())
	}
	return r.Redirect(With(SignInPath, "next", next, "workspace", workspace))
}
