// Package connectionpages has the pages that list and show connections, their actions, and the messages that they have
// set aside. Their editor is in package editors.
package connectionpages

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/http/web/ui"
)

const oneConnection = ui.ConnectionsPath + "/:name"

// Routes adds the pages to a site. The fixed paths come before the :name routes that would also match them.
func Routes(site *ui.Site) {
	site.Get(ui.ConnectionsPath, access.MayRead, showList)
	setUpRoutes(site)
	site.Get(oneConnection, access.MayRead, tab("Status", statusTab))
	site.Get(oneConnection+"/history", access.MayRead, tab("History", historyTab))
	actionRoutes(site)
	setAsideRoutes(site)
}
