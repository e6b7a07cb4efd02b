package operations_test

import (
	"io"
	"net/http"
	"net/url"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// appAddress stands in the examples for that of the app, which is on loopback.
const appAddress = "https://app.example.com"

// app answers as much as the tour asks of providers.
func app(w http.ResponseWriter, call enginetest.Call, _ int) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, map[string]string{
		"/tickets":    `{"data": [{"id": 41, "subject": "A wrong total"}]}`,
		"/token":      `{"access_token": "granted", "token_type": "bearer"}`,
		"/user":       `{"id": 7, "login": "shop"}`,
		"/user/repos": `[{"full_name": "shop/site", "permissions": {"admin": true}}]`,
	}[call.URL.Path])
}

func (g *guide) accounts() {
	login := `{"provider": "json_api", "token": "the app's token", "settings": {"base_url": "` + g.app + `"}}`
	g.show("GET /v1/providers/json_api")
	g.show("GET /v1/providers?limit=1")
	g.show("PUT /v1/accounts/helpdesk", login)
	g.titled("App event").show("PUT /v1/triggers/tickets", `{"workflow": "invoice", "kind": "event", "provider": "json_api", "event": "new_item",
		"account": "helpdesk", "interval": "2m", "settings": {"url": "`+g.app+`/tickets", "items_path": "data"}}`)
	g.show("POST /v1/triggers/tickets/latest", `{"account": "helpdesk"}`)
	g.show("GET /v1/sources")
	g.show("GET /v1/accounts/helpdesk")
	g.show("GET /v1/accounts")
	g.show("GET /v1/accounts/helpdesk/history")
	g.OK("PUT /v1/accounts/helpdesk-2", login)
	g.show("POST /v1/accounts/helpdesk/swap", `{"to": "helpdesk-2"}`)
	g.show("DELETE /v1/accounts/helpdesk")
	g.titled("Threshold").show("PUT /v1/triggers/costly-ads", `{"workflow": "invoice", "kind": "threshold", "connections": ["ads"], "window": "7d",
		"when": {"conditions": [{"field": "spend", "op": "gt", "value": 500}]}}`)
}

func (g *guide) consents() {
	g.show("PUT /v1/providers/github/app", `{"client_id": "the app's id", "client_secret": "the app's secret",
		"auth_url": "`+g.app+`/authorize", "token_url": "`+g.app+`/token", "base_url": "`+g.app+`"}`)
	consent, err := url.Parse(g.show("POST /v1/accounts/code/authorize", `{"provider": "github"}`).Text("url"))
	require.NoError(g.T, err)
	g.show("POST /v1/consents", `{"state": "`+consent.Query().Get("state")+`", "code": "what the provider sent back"}`)
	g.show("POST /v1/accounts/code/choices", `{"event": "push", "setting": "repository"}`)
	g.OK("DELETE /v1/accounts/code", "")
	g.show("DELETE /v1/providers/github/app")
}
