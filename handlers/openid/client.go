// Package openid signs people in at an OpenID Connect provider, by the authorization code flow with PKCE. It stores
// nothing, and knows nothing of workspaces or members.
package openid

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/onset-engine/onset/domain/redact"
	"github.com/onset-engine/onset/domain/refusal"
)

// These refusals say why a sign-in failed. Only the message of ErrDenied is meant for the person who signs in.
var (
	ErrUnavailable = refusal.New(refusal.Unavailable, "sso_unavailable")
	ErrDenied      = refusal.New(refusal.Forbidden, "sso_denied")
	ErrBadAnswer   = refusal.New(refusal.Forbidden, "sso_failed")
)

// callTimeout limits each call to the provider.
const callTimeout = 10 * time.Second

// Config is what the operator says of the provider.
type Config struct {
	Issuer       string
	ClientID     string
	ClientSecret string // empty for a public client
	// Scopes are asked for in addition to openid. The default is profile, email and groups, as far as the provider has them.
	Scopes []string
	// GroupsClaim and NameClaim are names or dotted paths. The default is groups, and the first of the usual names.
	GroupsClaim, NameClaim string
	// Transport makes the connections. If it is nil, they are direct.
	Transport http.RoundTripper
}

// Client is a relying party. It reads the provider's metadata and keys again for each sign-in, so it works as soon as the
// provider does, and never trusts a key that the provider has withdrawn.
type Client struct {
	config Config
	http   *http.Client
}

// New checks the issuer's address, and does not call the provider.
func New(c Config) (*Client, error) {
	if err := checkAddress(c.Issuer); err != nil {
		return nil, err
	} else if strings.ContainsAny(c.Issuer, "?#") || strings.Contains(c.Issuer, "/.well-known/") {
		return nil, errors.New("give the issuer itself, without /.well-known/ and without a query")
	}
	c.GroupsClaim = cmp.Or(c.GroupsClaim, "groups")
	return &Client{c, newHTTPClient(c.Transport)}, nil
}

// Issuer returns the provider's identifier.
func (c *Client) Issuer() string { return c.config.Issuer }

// GroupsClaim returns the name of the claim that lists a person's groups.
func (c *Client) GroupsClaim() string { return c.config.GroupsClaim }

// Request is a sign-in that has begun. The caller keeps it secret, and ties it to the browser that began it.
type Request struct {
	State       string `json:"state"`
	Nonce       string `json:"nonce"`
	Verifier    string `json:"verifier"`
	RedirectURL string `json:"redirect_url"`
}

// Answer holds the parameters with which the provider sends the browser back.
type Answer struct {
	State, Code, Issuer     string
	Error, ErrorDescription string
}

// AnswerOf reads an answer from the parameters of a URL.
func AnswerOf(parameter func(name string) string) Answer {
	return Answer{parameter("state"), parameter("code"), parameter("iss"), parameter("error"), parameter("error_description")}
}

// Check reads the provider's metadata.
func (c *Client) Check(ctx context.Context) error {
	_, _, err := c.discover(oidc.ClientContext(ctx, c.http), "")
	return err
}

// Begin returns a new request, and the address at the provider to send the browser to.
func (c *Client) Begin(ctx context.Context, redirectURL string) (Request, string, error) {
	_, oauth, err := c.discover(oidc.ClientContext(ctx, c.http), redirectURL)
	if err != nil {
		return Request{}, "", err
	}
	r := Request{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), redirectURL}
	return r, oauth.AuthCodeURL(r.State, oidc.Nonce(r.Nonce), oauth2.S256ChallengeOption(r.Verifier)), nil
}

// Finish exchanges the answer's code, verifies the ID token, and returns the person that it names.
func (c *Client) Finish(ctx context.Context, r Request, a Answer) (Person, error) {
	switch {
	case !r.Expects(a):
		return Person{}, c.failure(ErrBadAnswer, "the answer has the state of another sign-in")
	case a.Issuer != "" && a.Issuer != c.config.Issuer:
		return Person{}, c.failure(ErrBadAnswer, "the answer is from another issuer, %.200q", a.Issuer)
	case a.Error != "" || a.Code == "":
		return Person{}, ErrDenied.Because("the provider answered %.300q", cmp.Or(a.ErrorDescription, a.Error))
	}
	ctx = oidc.ClientContext(ctx, c.http)
	provider, oauth, err := c.discover(ctx, r.RedirectURL)
	if err != nil {
		return Person{}, err
	}
	tokens, err := oauth.Exchange(ctx, a.Code, oauth2.VerifierOption(r.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response.StatusCode < http.StatusInternalServerError {
		return Person{}, c.failure(ErrBadAnswer, "the provider refused the code or the client: %v", err)
	} else if err != nil {
		return Person{}, c.failure(ErrUnavailable, "exchange the code: %v", err)
	}
	signed, err := c.verify(ctx, provider, tokens, r.Nonce)
	if err != nil {
		return Person{}, c.failure(ErrBadAnswer, "verify the ID token: %v", err)
	}
	return c.personOf(ctx, provider, tokens, signed)
}

// Expects reports whether an answer has the request's state.
func (r Request) Expects(a Answer) bool { return r.State != "" && a.State == r.State }

// verify has the library check the signature, the issuer, the audience and the times. The library leaves the nonce and
// the authorized party to its caller.
func (c *Client) verify(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, nonce string) (claims, error) {
	raw, _ := tokens.Extra("id_token").(string)
	if raw == "" {
		return nil, errors.New("the provider sent none")
	}
	token, err := provider.VerifierContext(ctx, &oidc.Config{ClientID: c.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	signed, err := claimsOf(token)
	switch party := signed.text("azp"); {
	case err != nil:
		return nil, err
	case token.Nonce != nonce:
		return nil, errors.New("it has the nonce of another sign-in")
	case party != "" && party != c.config.ClientID:
		return nil, fmt.Errorf("it was issued to another client, %.200q", party)
	case token.Subject == "":
		return nil, errors.New("it names no subject")
	}
	return signed, nil
}

// metadata is the part of the provider's metadata that the library does not expose.
type metadata struct {
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
}

func (c *Client) discover(ctx context.Context, redirectURL string) (*oidc.Provider, *oauth2.Config, error) {
	var m metadata
	provider, err := oidc.NewProvider(ctx, c.config.Issuer)
	if err == nil {
		err = cmp.Or(provider.Claims(&m), checkAddress(provider.Endpoint().AuthURL))
	}
	if err != nil {
		return nil, nil, c.failure(ErrUnavailable, "read the provider's metadata: %v", err)
	}
	// The style is chosen here, because the library would try both, and a provider may spend the code on the first try.
	endpoint := provider.Endpoint()
	endpoint.AuthStyle = oauth2.AuthStyleInHeader
	if c.config.ClientSecret == "" || slices.Contains(m.AuthMethods, "client_secret_post") && !slices.Contains(m.AuthMethods, "client_secret_basic") {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return provider, &oauth2.Config{
		ClientID: c.config.ClientID, ClientSecret: c.config.ClientSecret, Endpoint: endpoint, RedirectURL: redirectURL, Scopes: c.scopes(m.Scopes),
	}, nil
}

// scopes returns the scopes to ask for. Some providers send groups only if asked, and others refuse a scope that they do
// not know.
func (c *Client) scopes(supported []string) []string {
	wanted := c.config.Scopes
	if len(wanted) == 0 && len(supported) == 0 {
		wanted = []string{"profile", "email"}
	} else if len(wanted) == 0 {
		wanted = slices.DeleteFunc([]string{"profile", "email", "groups"}, func(scope string) bool { return !slices.Contains(supported, scope) })
	}
	if slices.Contains(wanted, oidc.ScopeOpenID) {
		return wanted
	}
	return append([]string{oidc.ScopeOpenID}, wanted...)
}

// failure makes a refusal for the operator's log. It can quote the provider, which may have quoted the client's secret.
func (c *Client) failure(reason *refusal.Reason, format string, args ...any) error {
	text := fmt.Sprintf(format, args...)
	if c.config.ClientSecret != "" {
		text = redact.New([]string{c.config.ClientSecret}).Replace(text)
	}
	return reason.Because("%.1000s", text)
}
