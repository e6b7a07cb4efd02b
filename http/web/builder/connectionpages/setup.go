package connectionpages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

// databasePath asks for a database's URL. That is a step before the editor, because the browser keeps an editor's values.
const databasePath = ui.NewConnectionPath + "/postgres"

var crumbs = []ui.Link{page.Link("Connections", ui.ConnectionsPath)}

func setUpRoutes(site *ui.Site) {
	site.Get(ui.NewConnectionPath, access.MayBuild, func(r *ui.Request) error {
		return page.Show(r, ui.Page{Title: "New connection", Crumbs: crumbs}, kindPicker())
	})
	site.Get(databasePath, access.MayBuild, func(r *ui.Request) error {
		return page.Show(r, ui.Page{Title: "New connection: PostgreSQL", Crumbs: crumbs}, databaseForm())
	})
	site.Post(databasePath, access.MayBuild, saveDatabaseURL)
}

func editorPath(kind connection.Kind) string {
	return ui.With(page.ConnectionEditorPath, "kind", string(kind))
}

func firstStep(kind connection.Kind) string {
	if kind == connection.Postgres {
		return databasePath
	}
	return editorPath(kind)
}

func saveDatabaseURL(r *ui.Request) error {
	name, url := r.Form.Get("name"), strings.TrimSpace(r.Form.Get("url"))
	if err := cmp.Or(data.CheckName("name", name), refusal.Within("name", record.Writable(name))); err != nil {
		return err
	} else if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return refusal.Field("url", "must begin with postgres://")
	}
	_, err := connections.GetDefinition(r.Call, name, call.Moment{})
	if err := page.RequireUnused(err, connection.ErrUnknown); err != nil {
		return err
	}
	secrets, err := ui.All(r.Call, config.ListSecrets)
	if err != nil {
		return err
	}
	secret := unusedName(name+"-db", secrets)
	_, err = config.SetSecret(r.Call, secret, url)
	return page.DoneAt(r, err, "The URL is saved as the secret "+secret+".", ui.With(editorPath(connection.Postgres), "name", name, "secret", secret))
}

// unusedName numbers a name until no secret has it, because nobody could get an overwritten value back.
func unusedName(wanted string, secrets []config.Secret) string {
	name := wanted
	for n := 2; slices.ContainsFunc(secrets, func(s config.Secret) bool { return s.Name == name }); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}
