// Package health shows how a workspace is doing: the overview and the incidents.
package health

import "github.com/onset-engine/onset/http/web/ui"

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	overviewRoutes(site)
	incidentRoutes(site)
}
