// Package people manages members, keys, sessions and the viewer's own password.
package people

import "github.com/onset-engine/onset/http/web/ui"

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	memberRoutes(site)
	profileRoutes(site)
}
