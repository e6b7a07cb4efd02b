// Package history shows records, finds them, and explains what the triggers made of their changes.
package history

import "github.com/onset-engine/onset/http/web/ui"

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	searchRoutes(site)
	recordRoutes(site)
	timelineRoutes(site)
}
