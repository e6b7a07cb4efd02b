// Package page has what the builder's pages share: their paths, their assets, a few components, and the ways to
// read a list and to end an action. It has no page of its own.
package page

import (
	"embed"
	"errors"
	"time"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/web/ui"
)

// Refresh is how often the live parts of a page are drawn again.
const Refresh = 5 * time.Second

//go:embed assets
var embedded embed.FS

var assets = ui.NewAssets(embedded, "assets/builder.css", "assets/builder.js", "assets/editor.js")

// ServeAssets adds the routes of the builder's stylesheet and scripts.
func ServeAssets(site *ui.Site) { site.Serve(assets) }

// Show draws a page with the builder's stylesheet and scripts.
func Show(r *ui.Request, p ui.Page, body templ.Component) error {
	p.Assets = assets
	return r.Show(p, body)
}

// Done ends an action that stays on its page.
func Done(r *ui.Request, err error, message string) error { return DoneAt(r, err, message, "") }

// DoneAt ends an action, and sends the browser to path.
func DoneAt(r *ui.Request, err error, message, path string) error {
	if err != nil {
		return err
	}
	return r.Done(message, path)
}

// ErrTaken refuses a name that is already in use.
var ErrTaken = refusal.Field("name", "is taken; choose another")

// RequireUnused checks that the name for something new is free. It takes the error from looking the name up, which
// must be the reason unknown.
func RequireUnused(lookup error, unknown *refusal.Reason) error {
	switch {
	case lookup == nil:
		return ErrTaken
	case errors.Is(lookup, unknown):
		return nil
	}
	return lookup
}

// Link returns a link to a path of the site.
func Link(label, path string) ui.Link { return ui.Link{Label: label, Path: path} }
