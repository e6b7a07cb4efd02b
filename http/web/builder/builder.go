// Package builder joins the pages that configure a workspace. The pages are in the subpackages workflows, editors,
// connectionpages, credentials and settings, which do not import each other. They are built from the subpackages kinds,
// form and page.
package builder

import (
	"github.com/onset-engine/onset/http/web/builder/connectionpages"
	"github.com/onset-engine/onset/http/web/builder/credentials"
	"github.com/onset-engine/onset/http/web/builder/editors"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/builder/settings"
	"github.com/onset-engine/onset/http/web/builder/workflows"
	"github.com/onset-engine/onset/http/web/ui"
)

// Routes adds the pages to a site. Package workflows comes last, because its :name routes would also match the fixed
// paths of the editors and the secrets.
func Routes(site *ui.Site) {
	page.ServeAssets(site)
	editors.Routes(site)
	credentials.Routes(site)
	connectionpages.Routes(site)
	settings.Routes(site)
	workflows.Routes(site)
}
