package main

import (
	"os"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/egress"
	"github.com/onset-engine/onset/handlers/openid"
)

// signInFlags say how members sign in. The client's secret has no flag, because every user of a machine can read a
// command line.
type signInFlags struct {
	OIDCIssuer      string          `name:"oidc-issuer" env:"ONSET_OIDC_ISSUER" placeholder:"URL" help:"Offer single sign-on through this OpenID Connect provider."`
	OIDCClientID    string          `name:"oidc-client-id" env:"ONSET_OIDC_CLIENT_ID" placeholder:"ID" help:"Onset's client id at the provider. Put its secret in ONSET_OIDC_CLIENT_SECRET."`
	OIDCScopes      []string        `name:"oidc-scopes" env:"ONSET_OIDC_SCOPES" placeholder:"SCOPE" help:"The scopes to ask for, besides openid. Default: those of profile, email and groups that the provider has."`
	OIDCGroupsClaim string          `name:"oidc-groups-claim" env:"ONSET_OIDC_GROUPS_CLAIM" placeholder:"CLAIM" help:"The claim that lists a person's groups. Default: groups."`
	OIDCNameClaim   string          `name:"oidc-name-claim" env:"ONSET_OIDC_NAME_CLAIM" placeholder:"CLAIM" help:"The claim that names a new member. Default: preferred_username, email or name."`
	OIDCSession     *times.Duration `name:"oidc-session" env:"ONSET_OIDC_SESSION" placeholder:"DURATION" help:"How long a session from single sign-on lasts, from 5m to 14d. Default: 12h."`
	NoPasswords     bool            `env:"ONSET_NO_PASSWORDS" help:"Refuse all passwords. Single sign-on, sign-in links and keys still work."`

	signIn auth.Options
}

// prepareSignIn checks the flags, and does not call the provider.
func (f *signInFlags) prepareSignIn(proxy *egress.Proxy) (err error) {
	f.signIn.NoPasswords = f.NoPasswords
	if (f.OIDCIssuer == "") != (f.OIDCClientID == "") {
		return exit.Usagef("single sign-on needs both --oidc-issuer and --oidc-client-id")
	} else if f.OIDCIssuer == "" {
		return nil
	}
	if f.OIDCSession != nil {
		if err := f.OIDCSession.Within("--oidc-session", 5*time.Minute, access.SessionLife); err != nil {
			return exit.Usagef("%v", err)
		}
		f.signIn.SSOSession = time.Duration(*f.OIDCSession)
	}
	config := openid.Config{
		Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, ClientSecret: strings.TrimSpace(os.Getenv("ONSET_OIDC_CLIENT_SECRET")),
		Scopes: strings.Fields(strings.Join(f.OIDCScopes, " ")), GroupsClaim: f.OIDCGroupsClaim, NameClaim: f.OIDCNameClaim,
	}
	if proxy != nil { // The address guard is for addresses that users supply, and the issuer is the operator's.
		config.Transport = proxy.UnguardedClient().Transport
	}
	if f.signIn.Provider, err = openid.New(config); err != nil {
		return exit.Usagef("--oidc-issuer: %v", err)
	}
	return nil
}
