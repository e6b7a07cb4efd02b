// Package operate administers a workspace: its modules, its projections and its audit log.
package operate

import "github.com/onset-engine/onset/http/web/ui"

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	moduleRoutes(site)
	projectionRoutes(site)
	auditRoutes(site)
}
