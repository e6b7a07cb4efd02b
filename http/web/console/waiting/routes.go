// Package waiting shows what waits for a person or for a time: the open approvals, and what is due.
package waiting

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

// Routes adds the pages to a site.
func Routes(site *ui.Site) {
	site.Get(ui.ApprovalsPath, access.MayLook, showApprovals)
	site.Get(ui.ApprovalsPath+"/:id", access.MayLook, parts.WithID(run.ErrUnknown, askToDecide))
	site.Post(ui.ApprovalsPath+"/:id", access.MayLook, parts.WithID(run.ErrUnknown, decide))
	site.Get(ui.UpcomingPath, access.MayRead, showUpcoming)
}
