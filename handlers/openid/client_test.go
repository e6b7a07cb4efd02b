package openid_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/handlers/openid"
	"github.com/onset-engine/onset/handlers/openid/openidtest"
)

// party is a client of a real provider, at which ana is in the group sales.
type party struct {
	*openidtest.Provider
	t      *testing.T
	config openid.Config
}

func newParty(t *testing.T) *party {
	t.Parallel()
	p := openidtest.New(t)
	p.Put(openidtest.Person("ana", "sales"))
	p.AllowRedirect(p.URL + "/back")
	return &party{p, t, p.Config()}
}

func (p *party) client() *openid.Client {
	client, err := openid.New(p.config)
	require.NoError(p.t, err)
	return client
}

func (p *party) begin() (openid.Request, string) {
	request, authURL, err := p.client().Begin(p.t.Context(), p.URL+"/back")
	require.NoError(p.t, err)
	return request, authURL
}

func (p *party) logIn(subject string) (openid.Request, openid.Answer) {
	request, authURL := p.begin()
	return request, openid.AnswerOf(p.LogIn(authURL, subject).Query().Get)
}

func (p *party) finish(r openid.Request, a openid.Answer) (openid.Person, error) {
	return p.client().Finish(p.t.Context(), r, a)
}

func (p *party) person(subject string) openid.Person {
	person, err := p.finish(p.logIn(subject))
	require.NoError(p.t, err)
	return person
}

func (p *party) asked() url.Values {
	_, authURL := p.begin()
	parsed, err := url.Parse(authURL)
	require.NoError(p.t, err)
	return parsed.Query()
}

func TestAPersonIsReadFromTheIDTokenOrTheUserInfo(t *testing.T) {
	p := newParty(t)
	ana := openid.Person{Issuer: p.URL, Subject: "ana", Name: "ana", Groups: []string{"sales"}}
	require.Equal(t, ana, p.person("ana"))

	p.SetQuirks(openidtest.Quirks{ClaimsInUserInfo: true})

	require.Equal(t, ana, p.person("ana"))
}

func TestAClientWithoutASecretSignsIn(t *testing.T) {
	p := newParty(t)
	p.config.ClientID, p.config.ClientSecret = openidtest.PublicClientID, ""

	require.Equal(t, "ana", p.person("ana").Subject)
}

func TestEachRequestHasItsOwnStateNonceAndChallenge(t *testing.T) {
	p := newParty(t)

	first, second := p.asked(), p.asked()

	require.Equal(t, "S256", first.Get("code_challenge_method"))
	for _, name := range []string{"state", "nonce", "code_challenge"} {
		require.NotEqual(t, first.Get(name), second.Get(name), name)
	}
}

func TestTheScopesAreTheProvidersUnlessTheOperatorNamesThem(t *testing.T) {
	p := newParty(t)
	require.Equal(t, "openid profile email groups", p.asked().Get("scope"))

	p.config.Scopes = []string{"profile"}

	require.Equal(t, "openid profile", p.asked().Get("scope"))
	require.Nil(t, p.person("ana").Groups)
}

func TestAnAnswerCountsOnlyForItsOwnRequest(t *testing.T) {
	p := newParty(t)
	other, _ := p.begin()

	for cause, change := range map[string]func(*openid.Request, *openid.Answer){
		"the state of another sign-in": func(r *openid.Request, _ *openid.Answer) { r.State = other.State },
		"the nonce of another sign-in": func(r *openid.Request, _ *openid.Answer) { r.Nonce = other.Nonce },
		"invalid code_verifier":        func(r *openid.Request, _ *openid.Answer) { r.Verifier = other.Verifier },
		"from another issuer":          func(_ *openid.Request, a *openid.Answer) { a.Issuer += "/other" },
	} {
		request, answer := p.logIn("ana")
		change(&request, &answer)
		_, err := p.finish(request, answer)
		require.ErrorIs(t, err, openid.ErrBadAnswer, cause)
		require.ErrorContains(t, err, cause)
	}
}

func TestACodeWorksOnce(t *testing.T) {
	p := newParty(t)
	request, answer := p.logIn("ana")
	_, err := p.finish(request, answer)
	require.NoError(t, err)

	_, err = p.finish(request, answer)

	require.ErrorIs(t, err, openid.ErrBadAnswer)
}

func TestAProvidersMistakesAreRefused(t *testing.T) {
	p := newParty(t)
	client := p.client()

	for cause, quirks := range map[string]openidtest.Quirks{
		"token is expired":           {Expired: true},
		"failed to verify signature": {NoKeys: true},
		"of another subject":         {ClaimsInUserInfo: true, UserInfoSubject: "ben"},
	} {
		p.SetQuirks(quirks)
		request, answer := p.logIn("ana")
		_, err := client.Finish(t.Context(), request, answer)
		require.ErrorIs(t, err, openid.ErrBadAnswer, cause)
		require.ErrorContains(t, err, cause)
	}
}

func TestAWrongSecretIsNamedAsTheCause(t *testing.T) {
	p := newParty(t)
	p.config.ClientSecret = "last year's secret"

	_, err := p.finish(p.logIn("ana"))

	require.ErrorIs(t, err, openid.ErrBadAnswer)
	require.ErrorContains(t, err, "invalid_client")
}

func TestAPersonWhomTheProviderTurnsAwayIsDenied(t *testing.T) {
	p := newParty(t)

	_, err := p.finish(p.logIn("nobody"))

	require.ErrorIs(t, err, openid.ErrDenied)
}

func TestAClientWorksAsSoonAsItsProviderDoes(t *testing.T) {
	p := newParty(t)
	p.SetDown(true)
	client := p.client()
	require.ErrorIs(t, client.Check(t.Context()), openid.ErrUnavailable)

	p.SetDown(false)

	require.NoError(t, client.Check(t.Context()))
}

func TestGroupsAreReadInTheShapesThatProvidersUse(t *testing.T) {
	p := newParty(t)
	type object = map[string]any
	p.Put(openidtest.Account{Subject: "7", Email: "ben@example.com", Claims: object{
		"groups": []any{"a", 1, "b"}, "team": "sales", "none": []string{}, "realm_access": object{"roles": []string{"ops"}},
		"https://example.com/roles": []string{"lead"}, "urn:roles": object{"kept": object{"1": "org"}, "taken": false},
	}})

	for claim, groups := range map[string][]string{
		"": {"a", "b"}, "team": {"sales"}, "none": {}, "realm_access.roles": {"ops"}, "https://example.com/roles": {"lead"}, "urn:roles": {"kept"},
		"missing": nil, "gr*": nil, "email": nil,
	} {
		p.config.GroupsClaim = claim
		require.Equal(t, groups, p.person("7").Groups, claim)
	}

	p.Put(openidtest.Account{Subject: "7", Email: "ben@example.com", EmailVerified: true})
	p.config.GroupsClaim = "email"
	require.Equal(t, []string{"ben@example.com"}, p.person("7").Groups)
}

func TestANameFallsBackToTheAddressAndThenToTheSubject(t *testing.T) {
	p := newParty(t)
	p.Put(openidtest.Account{Subject: "7", Email: "ben@example.com", Claims: map[string]any{"nickname": "Benny"}})
	p.Put(openidtest.Account{Subject: "8"})

	require.Equal(t, "ben@example.com", p.person("7").Name)
	require.Equal(t, "8", p.person("8").Name)
	p.config.NameClaim = "nickname"
	require.Equal(t, "Benny", p.person("7").Name)
}

// New calls nothing, so these addresses are only parsed.
func TestIssuersThatAreRefused(t *testing.T) {
	for issuer, cause := range map[string]string{
		"id.invalid": "whole https:// address", "https://ana:secret@id.invalid": "without credentials", "http://id.invalid": "is not encrypted",
		"https://id.invalid/.well-known/openid-configuration": "the issuer itself", "https://id.invalid?tenant=1": "the issuer itself",
	} {
		_, err := openid.New(openid.Config{Issuer: issuer, ClientID: "onset"})
		require.ErrorContains(t, err, cause, issuer)
	}
}
