package operate

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
)

func projectionRoutes(site *ui.Site) {
	site.Get(parts.ProjectionsPath, access.MayRead, showProjections)
	site.Post(parts.ProjectionsPath+"/verify", access.MayAudit, func(r *ui.Request) error { return rebuild(r, false) })
	site.Post(parts.ProjectionsPath+"/rebuild", access.MayBuild, func(r *ui.Request) error { return rebuild(r, true) })
}

func showProjections(r *ui.Request) error {
	checkpoints, err := admin.ListProjections(r.Call)
	if err != nil {
		return err
	}
	return parts.Show(r, ui.Page{Title: "Projections", Actions: projectionActions("", false)}, projectionList(checkpoints))
}

// rebuild verifies or repairs projections, and replies when that has finished. The work continues if the browser
// disconnects.
func rebuild(r *ui.Request, repair bool) error {
	var names []string
	if name := r.Query("name"); name != "" {
		names = []string{name}
	}
	work, err := r.Site.Service.Rebuilder.Rebuild(r.Call, names, repair)
	if err != nil {
		return err
	}
	var last admin.RebuildUpdate
	if err := work(func(update admin.RebuildUpdate) error {
		last = update
		return nil
	}); err != nil {
		return err
	}
	return r.ShowDialog(findings(last, repair))
}
