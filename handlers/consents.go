package handlers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps"
)

// ConsentPath is where a provider sends its user back to.
const ConsentPath = "/oauth/callback"

const (
	consentKind eventstore.SecretKind = "consent"
	consentLife                       = 15 * time.Minute
)

// ErrConsent refuses a state that was never given out, has been used or has expired.
var ErrConsent = refusal.New(refusal.NotFound, "unknown_consent")

var errNoConsent = ErrConsent.Because("this request for access has expired, or has been used; connect the account again")

// Authorization asks to connect an account by OAuth2.
type Authorization struct {
	AccountRequest
	Scopes []string `json:"scopes,omitempty" doc:"Default: all that the provider's events need"`
}

// Authorizing is where to give consent.
type Authorizing struct {
	URL       string    `json:"url" doc:"Open it in a browser"`
	ExpiresAt time.Time `json:"expires_at"`
}

// consent is what waits, encrypted, under a state's hash.
type consent struct {
	apps.Consent
	Account    connection     `json:"account"`
	Who        identity       `json:"who"`
	Credential domain.Subject `json:"credential"`
}

// consentName sorts by the expiry, so that the expired can be dropped by a range.
func consentName(expiry int64, hash string) string { return fmt.Sprintf("%012d/%s", expiry, hash) }

const dropConsents = `DELETE FROM onset.secrets WHERE workspace = $1 AND kind = $2 AND name < $3`

// Authorize begins the code flow, with a state and PKCE. Nothing changes until it is finished.
func (c *Call) Authorize(name string, a Authorization) (asked Authorizing, _ error) {
	c.once = nil // its answer is a secret, and it appends nothing
	err := c.do(func(tx *eventstore.Tx, catalog *domain.Catalog) error {
		account, err := c.prepareAccount(catalog, name, a.AccountRequest, domain.ByOAuth)
		if err != nil {
			return err
		} else if len(strings.Join(a.Scopes, " ")) > 4096 {
			return refusal.Field("scopes", "is longer than the limit of 4,096 bytes")
		}
		app, err := catalog.OAuthApp(a.Provider)
		if err != nil {
			return err
		}
		asked.ExpiresAt = tx.Now.Add(consentLife)
		state, pending := fmt.Sprint(c.Workspace, ".", asked.ExpiresAt.Unix(), ".", rand.Text()), consent{Account: account, Who: c.identity, Credential: c.credential}
		pending.Consent, asked.URL = apps.AskConsent(app, a.Scopes, c.BaseURL+ConsentPath, state)
		tx.Exec(dropConsents, tx.Workspace, consentKind, consentName(tx.Now.Unix(), ""))
		c.service.vault.Put(tx, consentKind, consentName(asked.ExpiresAt.Unix(), hashToken(state)), string(data.Encode(pending)))
		return nil
	})
	return asked, err
}

// Consented is what a provider sends its user back with.
type Consented struct {
	State string `json:"state"`
	Code  string `json:"code"`
}

// FinishConsent connects the account in the name of whoever began the flow, and
// uses the state up. Unless that was an admin's key, it must be they who come back
// (by, which is nil for a stranger): else a link sent to someone else would hand
// over that person's account.
func (s *Service) FinishConsent(ctx context.Context, answer Consented, by *Call) (Account, error) {
	pending, app, err := s.takeConsent(answer.State, by)
	if err != nil {
		return Account{}, err
	} else if answer.Code == "" {
		return Account{}, apps.ErrDenied.Because("access was not granted; connect the account again")
	}
	credentials, missing, err := s.apps.Redeem(ctx, pending.Consent, app, answer.Code)
	if err != nil {
		return Account{}, err
	}
	c := &Call{identity: pending.Who, ctx: ctx, service: s, Stopping: ctx}
	c.credential = pending.Credential
	return c.connectAccount(pending.Account, credentials, missing)
}

// FinishConsent is that of the service, for the caller.
func (c *Call) FinishConsent(answer Consented) (Account, error) {
	if err := c.confirm(); err != nil {
		return Account{}, err
	}
	return c.service.FinishConsent(c.ctx, answer, c)
}

func (s *Service) takeConsent(state string, by *Call) (pending consent, app apps.AppSecrets, _ error) {
	var workspace domain.WorkspaceID
	var expiry int64
	if _, err := fmt.Sscanf(state, "%d.%d.", &workspace, &expiry); err != nil {
		return pending, app, errNoConsent
	}
	name := consentName(expiry, hashToken(state))
	err := s.store.Append(workspace, eventstore.Command{Decide: func(tx *eventstore.Tx) error {
		text, found := s.vault.Get(tx.Session, consentKind, name)
		if !found || tx.Now.Unix() > expiry || data.Decode([]byte(text), &pending) != nil {
			return errNoConsent
		} else if !pending.admits(by) {
			return domain.ErrUnauthenticated.Because("sign in as whoever began to connect this account, and open the link again")
		}
		app = s.apps.AppSecrets(tx.Session, pending.Account.Choice.Provider)
		tx.DeleteSecret(consentKind, name)
		return nil
	}})
	if errors.Is(err, eventstore.ErrNoWorkspace) {
		err = errNoConsent
	}
	return pending, app, err
}

func (c consent) admits(by *Call) bool {
	byAdminsKey := c.Credential.Kind != domain.SubjectSession && domain.MayBuild.Check(c.Who.Role) == nil
	return byAdminsKey || by != nil && by.Workspace == c.Who.Workspace && by.Person == c.Who.Person
}
