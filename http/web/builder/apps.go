package builder

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
)

const appsPath = accountsPath + "/~apps"

func appRoutes(site *ui.Site) {
	site.Get(appsPath, domain.MayLook, showApps)
	site.Get(appsPath+"/:name", domain.MayBuild, askForApp)
	site.Post(appsPath+"/:name", domain.MayBuild, saveApp)
	site.Post(appsPath+"/:name/delete", domain.MayBuild, func(r *ui.Request) error {
		return done(r, r.Call.DeleteApp(r.Param("name")), "The app is forgotten.")
	})
}

func appPath(provider string, segments ...string) string {
	return ui.Path(ui.Path(appsPath, provider), segments...)
}

func usualBaseURL(p handlers.Provider) string {
	usual, _ := p.Settings.FillSome(nil)
	return usual["base_url"]
}

func showApps(r *ui.Request) error {
	providers, err := ui.All(r.Call.Providers)
	if err != nil {
		return err
	}
	providers = slices.DeleteFunc(providers, func(p handlers.Provider) bool { return p.OAuth == nil && !p.OneURL && usualBaseURL(p) == "" })
	return show(r, ui.Page{Title: "Accounts"}, appList(providers))
}

// appParts insists on the secret of an app that has been saved, as saving replaces that too.
func appParts(p handlers.Provider) part {
	secret := func(name, label string) control {
		return text(name, label).typed("password").with("autocomplete", "new-password")
	}
	clientSecret, oauth := secret("client_secret", "Client secret"), cmp.Or(p.OAuth, &domain.OAuth{})
	if p.App != nil && p.App.ClientID != "" {
		clientSecret = clientSecret.required().hint("It cannot be shown, so give it again.")
	}
	return parts{
		only(p.OAuth != nil, beside(identifier("client_id", "Client id"), clientSecret)),
		only(p.OneURL, secret("signing_secret", "Signing secret").required()),
		folded("Addresses of a server of your own",
			only(p.OAuth != nil, identifier("auth_url", "Consent page").example(oauth.AuthURL), identifier("token_url", "Token endpoint").example(oauth.TokenURL)),
			only(usualBaseURL(p) != "", identifier("base_url", "Base URL of new accounts").example(usualBaseURL(p))),
		),
	}
}

func askForApp(r *ui.Request) error {
	p, err := r.Call.Provider(r.Param("name"))
	if err != nil {
		return err
	}
	return r.Render(appDialog(p, appParts(p).view(filled(appParts(p), data.Encode(p.App)))))
}

func saveApp(r *ui.Request) error {
	p, err := r.Call.Provider(r.Param("name"))
	if err != nil {
		return err
	}
	app, err := decode[handlers.NewApp](appParts(p), r.Form)
	if err == nil {
		_, err = r.Call.SaveApp(p.Name, app)
	}
	return done(r, err, "The app is saved.")
}
