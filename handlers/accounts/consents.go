package accounts

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
)

// ConsentPath is the path that a provider redirects the user to after the consent page.
const ConsentPath = "/oauth/callback"

const (
	ConsentKind     vault.Kind = "consent"
	consentLifetime            = 15 * time.Minute
)

// ErrConsent refuses an OAuth2 state that was never issued, has been used or has expired.
var ErrConsent = refusal.New(refusal.NotFound, "unknown_consent")

var errNoConsent = ErrConsent.Because("this request for access has expired, or has been used; connect the account again")

// Authorization asks to connect an account by OAuth2.
type Authorization struct {
	AccountRequest
	Scopes []string `json:"scopes,omitempty" doc:"Default: all that the provider's events need"`
}

// Authorizing holds the URL of the provider's consent page.
type Authorizing struct {
	URL       string    `json:"url" doc:"The consent page, to open in a browser"`
	ExpiresAt time.Time `json:"expires_at"`
}

// consent is an unfinished OAuth2 flow. It is stored encrypted, under the hash of its state.
type consent struct {
	apps.Consent
	Account    pendingAccount `json:"account"`
	Who        call.Identity  `json:"who"`
	Credential event.Subject  `json:"credential"`
}

// consentName returns the name that a consent is stored under. Names sort by expiry, so that one range delete removes
// the expired consents.
func consentName(expiry int64, hash string) string { return fmt.Sprintf("%012d/%s", expiry, hash) }

// IsConsentExpired reports whether the consent that is stored under a name can no longer be finished.
func IsConsentExpired(name string, now time.Time) bool { return name < consentName(now.Unix(), "") }

const dropConsents = `DELETE FROM onset.secrets WHERE workspace = $1 AND kind = $2 AND name < $3`

// Authorize begins the OAuth2 code flow, with a single-use state. The account does not change until the flow is finished.
func Authorize(c *call.Call, name string, a Authorization) (asked Authorizing, _ error) {
	c.Idempotency = nil // the reply is a secret, and the command appends no event
	err := c.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
		account, err := prepareAccount(c, cat, name, a.AccountRequest, provider.ByOAuth)
		if err != nil {
			return err
		} else if len(strings.Join(a.Scopes, " ")) > 4096 {
			return refusal.Field("scopes", "is longer than the limit of 4,096 bytes")
		}
		app, err := cat.OAuthApp(a.Provider)
		if err != nil {
			return err
		}
		asked.ExpiresAt = tx.Now.Add(consentLifetime)
		state, pending := fmt.Sprint(c.Workspace, ".", asked.ExpiresAt.Unix(), ".", rand.Text()), consent{Account: account, Who: c.Identity, Credential: c.Credential}
		pending.Consent, asked.URL = apps.AskConsent(app, c.Node.Apps.AppSecrets(tx.Session, a.Provider), a.Scopes, c.BaseURL+ConsentPath, state)
		tx.Exec(dropConsents, tx.Workspace, ConsentKind, consentName(tx.Now.Unix(), ""))
		c.Node.Vault.Put(tx, ConsentKind, consentName(asked.ExpiresAt.Unix(), call.HashToken(state)), string(data.Encode(pending)))
		return nil
	})
	return asked, err
}

// Consented holds the parameters of the provider's redirect.
type Consented struct {
	State            string `json:"state"`
	Code             string `json:"code"`
	Error            string `json:"error,omitzero" doc:"What the provider sent in place of a code"`
	ErrorDescription string `json:"error_description,omitzero"`
}

// FinishConsentBy connects the account on behalf of whoever began the flow, and uses up the state. The argument by is
// the caller who returned from the provider, or nil if nobody is signed in.
//
// Unless an admin's API key began the flow, the same person must finish it. Otherwise a member could send the link to
// someone else, and get that person's account.
func FinishConsentBy(ctx context.Context, node *call.Node, answer Consented, by *call.Call) (Account, error) {
	pending, app, err := takeConsent(node, answer.State, by)
	if err != nil {
		return Account{}, err
	} else if answer.Code == "" {
		return Account{}, pending.Refused(answer.Error, answer.ErrorDescription)
	}
	credentials, missing, err := node.Apps.Redeem(ctx, pending.Account.Choice.Provider, pending.Consent, app, answer.Code)
	if err != nil {
		return Account{}, err
	}
	c := &call.Call{Identity: pending.Who, Context: ctx, Node: node, Stopping: ctx}
	c.Credential = pending.Credential
	return connectAccount(c, pending.Account, credentials, missing)
}

// FinishConsent calls FinishConsentBy for an authenticated caller.
func FinishConsent(c *call.Call, answer Consented) (Account, error) {
	if err := c.Confirm(); err != nil {
		return Account{}, err
	}
	return FinishConsentBy(c.Context, c.Node, answer, c)
}

func takeConsent(node *call.Node, state string, by *call.Call) (pending consent, app apps.AppSecrets, _ error) {
	var workspace event.WorkspaceID
	var expiry int64
	if _, err := fmt.Sscanf(state, "%d.%d.", &workspace, &expiry); err != nil {
		return pending, app, errNoConsent
	}
	name := consentName(expiry, call.HashToken(state))
	err := node.Store.Append(workspace, eventstore.Command{Decide: func(tx *eventstore.Tx) error {
		text, found := node.Vault.Get(tx.Session, ConsentKind, name)
		if !found || tx.Now.Unix() > expiry || data.Decode([]byte(text), &pending) != nil {
			return errNoConsent
		} else if !pending.admits(by) {
			return access.ErrUnauthenticated.Because("sign in as whoever began to connect this account, and open the link again")
		}
		if err := catalog.CheckHost(configuration.Current(tx.Session), pending.Account.Member, pending.Account.Choice); err != nil {
			return err
		}
		app = node.Apps.AppSecrets(tx.Session, pending.Account.Choice.Provider)
		vault.Delete(tx, ConsentKind, name)
		return nil
	}})
	if errors.Is(err, eventstore.ErrNoWorkspace) {
		err = errNoConsent
	}
	return pending, app, err
}

func (c consent) admits(by *call.Call) bool {
	byAdminsKey := c.Credential.Kind != event.SubjectSession && access.MayBuild.Check(c.Who.Role) == nil
	return byAdminsKey || by != nil && by.Workspace == c.Who.Workspace && by.Person == c.Who.Person
}
