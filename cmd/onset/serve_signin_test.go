package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/handlers/openid/openidtest"
)

func TestServeStartsWhileItsProviderIsDownAndSignsPeopleInOnceItIsUp(t *testing.T) {
	t.Parallel()
	s, provider := newSite(t), openidtest.New(t)
	provider.Put(openidtest.Account{Subject: "7", Claims: map[string]any{"teams": []string{"ops"}, "nickname": "Ana"}})
	provider.SetDown(true)
	s.bare = s.bare.with("ONSET_OIDC_ISSUER="+provider.URL, "ONSET_OIDC_CLIENT_ID="+openidtest.ClientID, "ONSET_OIDC_CLIENT_SECRET="+openidtest.ClientSecret,
		"ONSET_OIDC_GROUPS_CLAIM=teams", "ONSET_OIDC_NAME_CLAIM=nickname", "ONSET_OIDC_SESSION=1h", "ONSET_NO_PASSWORDS=true")
	node := &enginetest.Engine{Client: enginetest.Client{T: t, URL: s.serve().url, Key: ownerKey}}
	s.server.await(`(single sign-on does not work at the moment)`)
	node.Refused(403, "passwords_off", "POST /v1/sessions", `{"name":"owner","password":"any password at all"}`)
	link := strings.TrimPrefix(strings.TrimSpace(s.ok(s.offline("sign-in-link")...)), s.url)
	require.Equal(t, 303, web.NewVisitor(node).UseLink(link, "").Status)

	provider.SetDown(false)
	provider.AllowRedirect(s.url + "/sso/callback")
	node.OK("PATCH /v1/workspace", `{"sso_groups":{"ops":"admin"}}`)
	v := web.NewVisitor(node)
	v.Page(provider.LogIn(v.BeginSSO(""), "7").RequestURI())

	me := node.With(v.Cookies["onset_session"]).Get("/v1/me")
	require.Contains(t, me.Text("actor"), "member:Ana/")
	require.WithinDuration(t, time.Now().Add(time.Hour), me.Get("expires_at").Time(), 10*time.Minute)
	require.NotContains(t, s.server.output(), openidtest.ClientSecret)
}

func TestWrongFlagsForSingleSignOnAreRefused(t *testing.T) {
	t.Parallel()
	s, issuer := newPrivateSite(t), openidtest.New(t).URL

	for cause, flags := range map[string][]string{
		"needs both --oidc-issuer and --oidc-client-id": {"--oidc-issuer", issuer},
		"give the issuer itself":                        {"--oidc-issuer", issuer + "/.well-known/openid-configuration", "--oidc-client-id", "onset"},
		"--oidc-session":                                {"--oidc-issuer", issuer, "--oidc-client-id", "onset", "--oidc-session", "30d"},
	} {
		require.Contains(t, s.fails(exit.Usage, append(s.serveArgs(), flags...)...), cause)
	}
}
