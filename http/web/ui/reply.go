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

// Page is what stands around the body of a page of the console.
type Page struct {
	Title   string
	Crumbs  []Link          // the pages above this one
	Badges  templ.Component // beside the title
	Actions templ.Component // across from the title
	Assets  *Assets         // beyond the console's own
}

// Link is a label that leads to a path of the site.
type Link struct{ Label, Path string }

// Show sends a page in the console's layout.
func (r *Request) Show(p Page, body templ.Component) error {
	return r.Render(consoleLayout(p, r.takeFlash(), body))
}

// Render sends a component as it is, whole or not at all, with the status that the reply has by now.
func (r *Request) Render(component templ.Component) error {
	var html bytes.Buffer
	if err := component.Render(context.WithValue(context.Background(), requestKey{}, r), &html); err != nil {
		return fmt.Errorf("render a page: %w", err)
	}
	r.HTTP.Set(fiber.HeaderContentType, fiber.MIMETextHTMLCharsetUTF8)
	return r.HTTP.Send(html.Bytes())
}

// Redirect has the browser get a path of the site.
func (r *Request) Redirect(path string) error {
	if r.byScript() {
		r.HTTP.Set("HX-Redirect", r.Site.prefix+path)
		return r.HTTP.SendStatus(fiber.StatusNoContent)
	}
	return r.HTTP.Redirect(r.Site.prefix+path, fiber.StatusSeeOther)
}

// Done ends an action. The browser goes to a path, or with none loads its page again, and shows the message there.
func (r *Request) Done(message, path string) error {
	if message != "" {
		flashCookie.set(r, base64.RawURLEncoding.EncodeToString([]byte(Clip(message, 500))), time.Minute)
	}
	if path != "" {
		return r.Redirect(path)
	}
	r.HTTP.Set("HX-Refresh", "true")
	return r.HTTP.SendStatus(fiber.StatusNoContent)
}

// ShowDialog answers an action with a Dialog, such as one that holds a token that is shown once.
func (r *Request) ShowDialog(dialog templ.Component) error {
	r.HTTP.Set("HX-Retarget", "#dialog")
	r.HTTP.Set("HX-Reswap", "innerHTML")
	return r.Render(dialog)
}

func (r *Request) takeFlash() string {
	message, _ := base64.RawURLEncoding.DecodeString(flashCookie.read(r))
	if len(message) == 0 || r.byScript() {
		return ""
	}
	flashCookie.clear(r)
	return string(message)
}

// AskToSignIn leads to the sign-in page, and from there back to the page that the browser shows.
func (r *Request) AskToSignIn(workspace string) error {
	next := r.HTTP.OriginalURL()
	if shown, err := url.Parse(r.HTTP.Get("HX-Current-URL")); err == nil && r.byScript() {
		next = r.Site.withoutPrefix(shown.RequestURI())
	}
	return r.Redirect(With(SignInPath, "next", next, "workspace", workspace))
}
