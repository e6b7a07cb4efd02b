package operate

import (
	"github.com/a-h/templ"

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

// rebuild verifies or repairs projections, and shows how far that has come.
func rebuild(r *ui.Request, repair bool) error {
	var names []string
	if name := r.Query("name"); name != "" {
		names = []string{name}
	}
	work, err := r.Site.Service.Rebuilder.Rebuild(r.Call, names, repair)
	if err != nil {
		return err
	}
	return r.ShowProgress("Reading the log", "event", func(p *ui.Progress) templ.Component {
		var last admin.RebuildUpdate
		_ = work(func(update admin.RebuildUpdate) error { // It fails only if this function does.
			if last = update; update.Total > 0 {
				p.Report(update.Done, update.Total)
			}
			return nil
		})
		return findings(last, repair)
	})
}
