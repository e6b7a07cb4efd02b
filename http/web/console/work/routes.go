// Package work shows runs and tasks, and repairs runs.
package work

import "github.com/onset-engine/onset/http/web/ui"

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	runRoutes(site)
	repairRoutes(site)
	taskRoutes(site)
}
