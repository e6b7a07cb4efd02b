package connectionpages

import (
	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func actionRoutes(site *ui.Site) {
	site.Get(oneConnection+"/pause", access.MayBuild, asking(view.pauseDialog))
	site.Post(oneConnection+"/pause", access.MayBuild, switching(true, "The connection is paused."))
	site.Post(oneConnection+"/resume", access.MayBuild, switching(false, "The connection is resumed."))
	site.Get(oneConnection+"/resync", access.MayBuild, asking(view.resyncDialog))
	site.Post(oneConnection+"/resync", access.MayBuild, resync)
	site.Get(oneConnection+"/delete", access.MayBuild, withConnection(askToDelete))
	site.Post(oneConnection+"/delete", access.MayBuild, func(r *ui.Request) error {
		return page.DoneAt(r, connections.Delete(r.Call, r.Param("name")), "The connection is deleted. Its records stay.", ui.ConnectionsPath)
	})
	site.Post(oneConnection+"/check", access.MayBuild, check)
	site.Post(oneConnection+"/renew-token", access.MayBuild, renewToken)
}

// asking shows a dialog that names the triggers which an action touches.
func asking(dialog func(v view, triggers []string) templ.Component) ui.Handler {
	return withConnection(func(r *ui.Request, v view) error {
		triggers, err := v.triggers(r)
		if err != nil {
			return err
		}
		return r.Render(dialog(v, triggers))
	})
}

func switching(paused bool, message string) ui.Handler {
	return func(r *ui.Request) error {
		_, err := connections.Switch(r.Call, r.Param("name"), paused)
		return page.Done(r, err, message)
	}
}

func resync(r *ui.Request) error {
	_, err := connections.Resync(r.Call, r.Param("name"), r.Form.Get("force") != "")
	return page.DoneAt(r, err, "The resync is requested.", ui.ConnectionPath(r.Param("name")))
}

func askToDelete(r *ui.Request, v view) error {
	ends, err := config.EndsOf(r.Call, event.ConnectionSubject(v.Name))
	if err != nil {
		return err
	}
	triggers, err := v.triggers(r)
	if err != nil {
		return err
	}
	return r.Render(v.deleteDialog(ends, triggers, v.Secrets))
}

func check(r *ui.Request) error {
	checked, err := r.Site.Service.Connections.Check(r.Call, r.Param("name"), connection.Definition{})
	if err != nil {
		return err
	}
	return r.ShowDialog(page.CheckDialog(checked))
}

func renewToken(r *ui.Request) error {
	renewed, err := connections.RenewToken(r.Call, r.Param("name"))
	if err != nil {
		return err
	}
	return r.ShowDialog(page.WebhookTokenDialog(renewed))
}
