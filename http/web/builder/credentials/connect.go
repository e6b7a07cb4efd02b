package credentials

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/accounts"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/http/api"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

var methodWords = map[provider.Method]string{provider.ByOAuth: "OAuth2", provider.ByToken: "Token", provider.ByPassword: "Password"}

func connectRoutes(site *ui.Site) {
	site.Get(page.NewAccountPath, access.MayUse, showProviders)
	site.Get(page.ConnectingPath, access.MayUse, showConnecting)
	site.Post(page.ConnectingPath, access.MayUse, connect)
	site.Plain(fiber.MethodGet, accounts.ConsentPath, finishConsent)
}

func reconnectPath(account string) string { return ui.With(page.ConnectingPath, "account", account) }

func showProviders(r *ui.Request) error {
	providers, err := ui.All(r.Call, accounts.ListProviders)
	if err != nil {
		return err
	}
	providers = slices.DeleteFunc(providers, func(p accounts.Provider) bool { return len(p.Methods) == 0 })
	return page.Show(r, ui.Page{Title: "Connect an account", Crumbs: []ui.Link{page.Link("Accounts", page.AccountsPath)}}, providerPicker(providers))
}

// connecting is the page that connects an account. If the account has a name already, the page reconnects it.
type connecting struct {
	provider accounts.Provider
	account  accounts.Account
	method   provider.Method
	builds   bool // the viewer may connect accounts for the whole workspace
}

func connectingOf(r *ui.Request) (c connecting, err error) {
	if name := r.Query("account"); name != "" {
		if c.account, err = accounts.Get(r.Call, name); err != nil {
			return c, err
		}
	}
	if c.provider, err = accounts.GetProvider(r.Call, cmp.Or(c.account.Provider, r.Query("provider"))); err != nil {
		return c, err
	} else if len(c.provider.Methods) == 0 {
		return c, refusal.ErrInvalid.Because("%s takes no account", c.provider.Title)
	}
	c.method, c.builds = cmp.Or(provider.Method(r.Query("method")), c.account.Method, c.usualMethod()), access.MayBuild.Check(r.Call.Role) == nil
	if !slices.Contains(c.provider.Methods, c.method) {
		return c, refusal.Field("method", "is one of %v", c.provider.Methods)
	}
	return c, nil
}

func (c connecting) hasApp() bool { return c.provider.App != nil && c.provider.App.ClientID != "" }

// usualMethod returns the provider's first method that would work now.
func (c connecting) usualMethod() provider.Method {
	works := func(m provider.Method) bool { return m != provider.ByOAuth || c.hasApp() }
	return c.provider.Methods[max(slices.IndexFunc(c.provider.Methods, works), 0)]
}

func (c connecting) parts() form.Part {
	isNew, list := c.account.Name == "", slices.Clone(c.provider.Settings)
	for i, s := range list {
		if s.Name == "base_url" && c.provider.App != nil {
			list[i].Default = cmp.Or(c.provider.App.BaseURL, s.Default)
		}
	}
	return form.Parts{
		form.Beside(form.Only(isNew, form.Name(c.provider.Name)), form.Text("title", "Title")),
		form.Within("settings", form.Boxed("beside wide", form.ProviderSettings(list, nil))),
		form.Only(c.method != provider.ByOAuth, form.Text(string(c.method), methodWords[c.method]).Typed("password").Required().With("autocomplete", "new-password")),
		form.Only(c.method == provider.ByOAuth, form.Collapsible("Ask for other permissions", form.Expression("scopes", "Scopes, one on each line").TextList())),
		form.Only(isNew && c.builds, form.Flag{Name: "personal", Label: "Only for my own setups", Hint: "Otherwise it is the workspace's, and any trigger may use it."}),
	}
}

func showConnecting(r *ui.Request) error {
	c, err := connectingOf(r)
	if err != nil {
		return err
	}
	title := "Connect " + c.provider.Title
	if c.account.Name != "" {
		title = "Reconnect " + c.account.Name
	}
	start := accounts.AccountRequest{AccountChoice: c.account.AccountChoice, Personal: r.Query("personal") != ""}
	return page.Show(r, ui.Page{Title: title, Crumbs: []ui.Link{page.Link("Accounts", page.AccountsPath)}}, c.view(form.Filled(c.parts(), data.Encode(start))))
}

func connect(r *ui.Request) error {
	c, err := connectingOf(r)
	if err != nil {
		return err
	}
	name := cmp.Or(c.account.Name, r.Form.Get("name"))
	account, err := form.Decode[struct {
		accounts.NewAccount
		Scopes []string `json:"scopes"`
	}](c.parts(), r.Form)
	if account.Provider = c.provider.Name; err == nil && c.account.Name == "" {
		_, err = accounts.Get(r.Call, name)
		err = page.RequireUnused(err, provider.ErrUnknownAccount)
	}
	if err != nil {
		return err
	} else if c.method == provider.ByOAuth {
		return askConsent(r, name, accounts.Authorization{AccountRequest: account.AccountRequest, Scopes: account.Scopes})
	}
	saved, err := accounts.Connect(r.Call, name, account.NewAccount)
	return page.DoneAt(r, err, connectionResult(r, saved), page.AccountsPath)
}

// isUntested reports whether nothing has shown that an account's credentials work. OAuth2 tokens come from the provider.
func isUntested(r *ui.Request, a accounts.Account) bool {
	return a.Method != provider.ByOAuth && !r.Site.Service.Node.Apps.Identifies(a.Provider)
}

func connectionResult(r *ui.Request, a accounts.Account) string {
	switch {
	case a.Problem != "":
		return "The account " + a.Name + " is saved, but it cannot be used yet. " + ui.Sentence(a.Problem)
	case isUntested(r, a):
		return "The account " + a.Name + " is saved. Its credentials cannot be tested until a trigger reads with them."
	}
	return "The account " + a.Name + " is connected."
}

// askConsent sends the browser to the provider's consent page. The page's script does the redirect, because the
// content security policy lets no form lead to another site.
func askConsent(r *ui.Request, name string, a accounts.Authorization) error {
	asked, err := accounts.Authorize(r.Call, name, a)
	if err != nil {
		return err
	}
	r.HTTP.Set("HX-Redirect", asked.URL)
	return r.HTTP.SendStatus(fiber.StatusNoContent)
}

// finishConsent handles the provider's OAuth redirect. It does not require a session, because a flow that was
// started with an admin's API key may end in any browser.
func finishConsent(r *ui.Request) (err error) {
	if r.HTTP.Method() == fiber.MethodHead { // A HEAD request must not use up the OAuth state.
		return nil
	}
	var account accounts.Account
	if r.Account, err = r.SignedIn(); r.Account != nil {
		r.Call = r.Account.Call
	}
	if err == nil {
		answer := accounts.Consented{State: r.Query("state"), Code: r.Query("code"), Error: r.Query("error"), ErrorDescription: r.Query("error_description")}
		account, err = accounts.FinishConsentBy(context.Background(), r.Site.Service.Node, answer, r.Call)
	}
	switch {
	case errors.Is(err, access.ErrUnauthenticated) && r.Account == nil:
		return r.AskToSignIn("")
	case err != nil:
		return refuseConsent(r, err)
	case r.Account != nil && canSee(r.Call, account):
		return r.Done(connectionResult(r, account), page.AccountsPath)
	case account.Problem != "":
		return r.Render(ui.PlainLayout("Not usable yet", consentNotice("The account cannot be used yet", ui.Sentence(account.Problem))))
	}
	return r.Render(ui.PlainLayout("Connected", consentNotice("The account is connected", "You can close this page.")))
}

// canSee reports whether the caller can see this account. It is false for a session of another workspace, and for
// a session that may not list the account.
func canSee(call *call.Call, account accounts.Account) bool {
	own, err := accounts.Get(call, account.Name)
	return err == nil && own.UpdatedAt.Equal(account.UpdatedAt)
}

func refuseConsent(r *ui.Request, err error) error {
	status, text := fiber.StatusInternalServerError, "something went wrong in Onset; its log has the cause"
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		status, text = api.StatusOf(refused), refused.Message
	} else {
		r.LogFailure(err)
	}
	r.HTTP.Status(status)
	return r.Render(ui.PlainLayout("Not connected", consentNotice("The account was not connected", ui.Sentence(text))))
}
