package builder_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// fakeGitHub asks for consent, grants a scope, and knows one user with two repositories.
func fakeGitHub(t *testing.T, scope string) *enginetest.Receiver {
	return enginetest.NewReceiver(t, func(w http.ResponseWriter, call enginetest.Call, _ int) {
		w.Header().Set("Content-Type", "application/json")
		switch query := call.URL.Query(); call.URL.Path {
		case "/consent":
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<a href="%s">Allow</a>`, html.EscapeString(query.Get("redirect_uri")+"?code=granted&state="+url.QueryEscape(query.Get("state"))))
		case "/token":
			fmt.Fprintf(w, `{"access_token":"not to be shown","token_type":"bearer","scope":%q}`, scope)
		case "/user":
			fmt.Fprint(w, `{"id":1,"login":"octo"}`)
		case "/user/repos":
			fmt.Fprint(w, `[{"full_name":"octo/one","permissions":{"admin":true}},{"full_name":"octo/two","permissions":{"admin":true}}]`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
}

func TestExtra_InChromiumAnAccountIsConnectedByConsentBrowsedSwappedAndDisconnected(t *testing.T) {
	e := newShop(t)
	github, b := fakeGitHub(t, "repo"), signedIn(t, e, "admin")
	otherSite := strings.Replace(github.URL, "127.0.0.1", "localhost", 1)

	b.Open("/accounts")
	b.Load(web.Press("Connect an account"))
	b.Inspect("providers")
	pick(b, "github")
	b.Load(web.Press("OAuth2"))
	b.Do(web.Press("Set up the app"))
	b.Sees(e.URL + "/oauth/callback")
	b.Do(web.Fill("client_id", "onset"), web.Fill("client_secret", "s"), web.Press("Addresses of a server of your own"))
	b.Do(web.Fill("auth_url", otherSite+"/consent"), web.Fill("token_url", github.URL+"/token"), web.Fill("base_url", github.URL))
	b.Inspect("app")
	b.Load(web.Press("Save the app"))
	b.Inspect("connect")
	b.Load(web.Fill("name", "hub"), web.Press("Continue to GitHub"))
	b.Load(web.Press("Allow"))
	b.Sees("The account hub is connected.")

	b.Open("/triggers/~new?workflow=invoice")
	pick(b, "github star")
	b.Do(web.Fill("name", "stars"), tick("enabled"), press("Browse for Repository"))
	b.Sees("Choose the account to browse first.")
	b.Do(web.Fill("account", "hub"), press("Browse for Repository"), web.Fill("search", "two"))
	b.Inspect("choices")
	b.Do(web.Click("dialog [data-found]:not([hidden])"), drawn())
	b.Inspect("event-editor")
	b.Load(press("Apply now"))
	require.Equal(t, "octo/two", e.Get("/v1/triggers/stars").Text("settings.repository"))

	b.Open("/accounts/~connect?provider=github&method=token")
	b.Load(web.Fill("name", "spare"), web.Fill("token", "not to be shown"), web.Press("Connect"))
	b.InspectEach("accounts")
	b.Do(web.Press("Swap"), web.Fill("to", "spare"))
	b.Load(web.Click("dialog button.primary"))
	require.Equal(t, "spare", e.Get("/v1/triggers/stars").Text("account"))
	b.Do(web.Click("#account-spare button.bad"))
	b.Sees("swap it for another first. stars")
	b.Inspect("disconnect")
	b.Load(web.Press("Disconnect, and switch them off"))
	b.Open("/triggers/stars")
	b.Sees("Onset switched this trigger off. Account disconnected.")

	var broken atomic.Bool
	list := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) {
		if broken.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, `[{"id":"old","urgent":true},{"id":"new","urgent":false,"body":"`+strings.Repeat("long ", 50)+`","subject":"The printer is on fire"}]`)
	})
	b.Open("/triggers/~editor?kind=event&provider=json_api&event=new_item&workflow=invoice")
	b.Do(web.Fill("name", "tickets"), web.Fill("settings.url", list.URL), web.Fill("discard_if", "!record.urgent"), press("Test"))
	b.Sees("It would not fire Discarded")
	b.Do(press("Load the latest"), web.Click("#latest tr:last-child button"))
	b.Sees("It would start 1 run")
	b.Sees("new The printer is on fire")
	b.Inspect("latest")
	b.Load(press("Apply now"))
	e.WaitIdle()
	broken.Store(true)
	e.After(3 * time.Minute)
	b.Open("/triggers/tickets")
	b.Sees("Source Failing")
	require.Regexp(t, `Last poll .* Last error .*502`, b.Words())
	b.Inspect("source")
	b.Load(web.Press("Triggers"))
	b.Sees("the provider answered 502")
	b.Inspect("triggers")
	b.Open("/accounts/~apps")
	b.Inspect("apps")
}

func TestTheCallbackAdmitsWhoeverBeganAndAnyoneAfterAnAdminsKey(t *testing.T) {
	e := newShop(t)
	github := fakeGitHub(t, "gist")
	e.OK("PUT /v1/providers/github/app", fmt.Sprintf(`{"client_id":"onset","auth_url":"%[1]s/consent","token_url":"%[1]s/token","base_url":%[1]q}`, github.URL))
	member, admin, stranger := web.SignedIn(e, "member"), web.SignedIn(e, "admin"), web.NewVisitor(e)
	callback := func(consent string) string {
		asked, err := url.Parse(consent)
		require.NoError(t, err)
		return "/oauth/callback?code=granted&state=" + url.QueryEscape(asked.Query().Get("state"))
	}

	require.Contains(t, member.Act("/accounts/~connect?provider=github", "name=other&scopes=gist%0Auser").Header.Get("HX-Redirect"), "scope=gist+user")
	own := callback(member.Act("/accounts/~connect?provider=github", "name=mine").Header.Get("HX-Redirect"))
	require.Contains(t, stranger.Page(own).Header.Get("Location"), "/sign-in?next=%2Foauth%2Fcallback")
	require.Equal(t, 401, admin.Page(own).Status)
	require.Equal(t, 200, member.Request("HEAD "+own, "").Status)
	require.Empty(t, e.Get("/v1/accounts").Texts("items.#.name"))
	require.Equal(t, "/accounts", member.Page(own).Header.Get("Location"))
	require.Contains(t, member.Reads("/accounts"), "mine Only for the member GitHub octo Needs reconnecting The account lacks the permission repo")
	require.Equal(t, 404, member.Page(own).Status, "a state works once")

	byKey := func() string {
		return callback(e.OK("POST /v1/accounts/shared/authorize", `{"provider":"github"}`).Text("url"))
	}
	require.Contains(t, stranger.Page(strings.Replace(byKey(), "code=granted", "error=access_denied", 1)).Body, "Access was not granted")
	require.Contains(t, stranger.Reads(byKey()), "The account cannot be used yet The account lacks the permission repo")
	require.ElementsMatch(t, []string{"mine", "shared"}, e.Get("/v1/accounts").Texts("items.#.name"))
	require.NotContains(t, member.Reads("/accounts"), "shared")
}
