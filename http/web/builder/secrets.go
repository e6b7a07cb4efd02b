package builder

import (
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
)

const secretsPath = workflowsPath + "/~secrets"

func secretRoutes(site *ui.Site) {
	site.Get(secretsPath, domain.MayRead, showSecrets)
	site.Get(secretsPath+"/set", domain.MayBuild, askForSecret)
	site.Post(secretsPath+"/set", domain.MayBuild, setSecret)
	site.Post(secretsPath+"/:name/delete", domain.MayBuild, func(r *ui.Request) error {
		return done(r, r.Call.DeleteSecret(r.Param("name")), "The secret is deleted.")
	})
}

func showSecrets(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	list, err := r.Call.Secrets(q)
	if err != nil {
		return err
	}
	return show(r, ui.Page{Title: "Workflows", Actions: newSecretButton()}, secretList(list))
}

func askForSecret(r *ui.Request) error {
	title, name := "New secret", r.Query("name")
	if name != "" {
		title = "Replace the value of " + name
	}
	controls := parts{only(name == "", naming("crm_token")), expression("value", "Value").required()}
	return r.Render(formDialog(title, "Nobody can read the value back, not even you.", r.Here(), "Save the secret", controls.view(form{})))
}

// setSecret never takes a new secret for one that is there, whose value nobody could get back.
func setSecret(r *ui.Request) error {
	name := r.Query("name")
	if name == "" {
		name = r.Form.Get("name")
		secrets, err := ui.All(r.Call.Secrets)
		if err != nil {
			return err
		} else if slices.ContainsFunc(secrets, func(s handlers.Secret) bool { return s.Name == name }) {
			return errTaken
		}
	}
	_, err := r.Call.SetSecret(name, asBrowsersSend.Replace(r.Form.Get("value")))
	return done(r, err, "The secret is saved.")
}
