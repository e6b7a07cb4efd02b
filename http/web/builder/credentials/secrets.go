package credentials

import (
	"slices"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

func secretRoutes(site *ui.Site) {
	site.Get(page.SecretsPath, access.MayRead, showSecrets)
	site.Get(page.SecretsPath+"/set", access.MayBuild, askForSecret)
	site.Post(page.SecretsPath+"/set", access.MayBuild, setSecret)
	site.Get(page.SecretsPath+"/:name/delete", access.MayBuild, func(r *ui.Request) error {
		uses, err := config.GetSecretUses(r.Call, r.Param("name"))
		if err != nil {
			return err
		}
		return r.Render(deleteSecretDialog(r.Param("name"), uses))
	})
	site.Post(page.SecretsPath+"/:name/delete", access.MayBuild, func(r *ui.Request) error {
		return page.Done(r, config.DeleteSecret(r.Call, r.Param("name")), "The secret is deleted.")
	})
}

func showSecrets(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	list, err := config.ListSecrets(r.Call, q)
	if err != nil {
		return err
	}
	connections, err := config.ConnectionsBySecret(r.Call)
	if err != nil {
		return err
	}
	return page.Show(r, ui.Page{Title: "Workflows", Actions: newSecretButton()}, secretList(list, connections))
}

func askForSecret(r *ui.Request) error {
	title, name := "New secret", r.Query("name")
	if name != "" {
		title = "Replace the value of " + name
	}
	controls := form.Parts{form.Only(name == "", form.Name("crm_token")), form.Expression("value", "Value").Required()}
	return r.Render(page.FormDialog(title, "Nobody can read the value back, not even you.", r.Here(), "Save the secret", controls.View(form.Form{})))
}

// setSecret saves a secret. It refuses a new secret with the name of an existing secret, because nobody could get
// the old value back.
func setSecret(r *ui.Request) error {
	name := r.Query("name")
	if name == "" {
		name = r.Form.Get("name")
		secrets, err := ui.All(r.Call, config.ListSecrets)
		if err != nil {
			return err
		} else if slices.ContainsFunc(secrets, func(s config.Secret) bool { return s.Name == name }) {
			return page.ErrTaken
		}
	}
	_, err := config.SetSecret(r.Call, name, form.NormalizeText(r.Form.Get("value")))
	return page.Done(r, err, "The secret is saved.")
}
