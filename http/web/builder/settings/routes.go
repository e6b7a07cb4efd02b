// Package settings has the pages about a workspace as a whole: its settings, its signing secret and its configuration as
// one text. It also has the list of workspaces.
package settings

import (
	"github.com/a-h/templ"

	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

const (
	signingPath       = ui.SettingsPath + "/signing"
	configurationPath = ui.SettingsPath + "/configuration"
	workspacesPath    = ui.SettingsPath + "/workspaces"
)

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	generalRoutes(site)
	signingRoutes(site)
	configurationRoutes(site)
	workspaceRoutes(site)
}

func show(r *ui.Request, tab string, body templ.Component) error {
	return page.Show(r, ui.Page{Title: "Settings"}, templ.Join(tabs(tab), body))
}
