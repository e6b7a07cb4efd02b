// Package parts has what several groups of the console's pages share: paths, components and stylesheets.
package parts

import (
	"embed"
	"math"
	"time"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
)

// These say how often a page refreshes itself. A page about one thing refreshes faster than a list or a summary.
const (
	FastRefresh = 2 * time.Second
	SlowRefresh = 5 * time.Second
)

//go:embed assets
var embedded embed.FS

var assets = ui.NewAssets(embedded, "assets/overview.css", "assets/timeline.css", "assets/search.css")

// Routes serves the stylesheets.
func Routes(site *ui.Site) { site.Serve(assets) }

// Show sends a page with the stylesheets.
func Show(r *ui.Request, p ui.Page, body templ.Component) error {
	p.Assets = assets
	return r.Show(p, body)
}

// Dialog returns a handler for a dialog that needs no data.
func Dialog(view func() templ.Component) ui.Handler {
	return func(r *ui.Request) error { return r.Render(view()) }
}

// WithID passes a handler the id in the path. Text that is not an id is refused with the reason unknown.
func WithID(unknown *refusal.Reason, handler func(*ui.Request, event.ID) error) ui.Handler {
	return func(r *ui.Request) error {
		var id event.ID
		if id.UnmarshalText([]byte(r.Param("id"))) != nil {
			return unknown.Because("%.60q is not an id that Onset gave out", r.Param("id"))
		}
		return handler(r, id)
	}
}

// Done ends an action that stays on its page.
func Done(r *ui.Request, err error, message string) error {
	if err != nil {
		return err
	}
	return r.Done(message, "")
}

// First returns a query for the first limit items of a list.
func First(limit int) paging.Query { return paging.Query{Before: math.MaxInt64, Limit: limit} }

// Link returns a label that leads to a path.
func Link(label, path string) ui.Link { return ui.Link{Label: label, Path: path} }
