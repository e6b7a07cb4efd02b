package console

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
)

const projectionsPath = "/projections"

func projectionRoutes(site *ui.Site) {
	site.Get(projectionsPath, domain.MayRead, showProjections)
	site.Post(projectionsPath+"/verify", domain.MayAudit, func(r *ui.Request) error { return rebuild(r, false) })
	site.Post(projectionsPath+"/rebuild", domain.MayBuild, func(r *ui.Request) error { return rebuild(r, true) })
}

func showProjections(r *ui.Request) error {
	checkpoints, err := r.Call.Projections()
	if err != nil {
		return err
	}
	return show(r, ui.Page{Title: "Projections", Actions: projectionActions("", false)}, projectionList(checkpoints))
}

// rebuild answers when the work is over, and goes on with it if the browser has left.
func rebuild(r *ui.Request, repair bool) error {
	var names []string
	if name := r.Query("name"); name != "" {
		names = []string{name}
	}
	work, err := r.Call.Rebuild(names, repair)
	if err != nil {
		return err
	}
	var last handlers.RebuildUpdate
	if err := work(func(update handlers.RebuildUpdate) error {
		last = update
		return nil
	}); err != nil {
		return err
	}
	return r.ShowDialog(findings(last, repair))
}
