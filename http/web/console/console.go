// Package console is the pages that show what happened, and those that run the workspace.
package console

import (
	"github.com/onset-engine/onset/http/web/ui"
)

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	profileRoutes(site)
}
