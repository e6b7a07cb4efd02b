// Package console has the pages that show what happened, and the pages that administer the workspace. Each
// subpackage has one group of pages.
package console

import (
	"github.com/onset-engine/onset/http/web/console/health"
	"github.com/onset-engine/onset/http/web/console/history"
	"github.com/onset-engine/onset/http/web/console/ingest"
	"github.com/onset-engine/onset/http/web/console/operate"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/console/people"
	"github.com/onset-engine/onset/http/web/console/waiting"
	"github.com/onset-engine/onset/http/web/console/work"
	"github.com/onset-engine/onset/http/web/ui"
)

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	health.Routes(site)
	history.Routes(site)
	ingest.Routes(site)
	operate.Routes(site)
	parts.Routes(site)
	people.Routes(site)
	waiting.Routes(site)
	work.Routes(site)
}
