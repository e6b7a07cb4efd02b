package auth

import (
	"context"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// NewKey is a key with its token, which is shown this once.
type NewKey struct {
	ID        string      `json:"id"`
	Name      string      `json:"name"`
	Role      access.Role `json:"role"`
	ExpiresAt time.Time   `json:"expires_at,omitzero"`
	Token     string      `json:"-"`
}

// IssueKey makes a key with a given token. The argument by is the role of the caller.
func IssueKey(tx *eventstore.Tx, r access.KeyRequest, by access.Role, token string) (NewKey, error) {
	id := newShortID()
	created, err := access.CreateKey(id, r, by, tx.Now)
	if err != nil {
		return NewKey{}, err
	}
	tx.Emit(created)
	vault.PutPlain(tx, vault.Token, call.HashToken(token), []byte(id))
	return NewKey{id, r.Name, r.Role, configuration.Current(tx.Session).Keys[id].ExpiresAt, token}, nil
}

// CreateKey makes a key for the call's workspace.
func CreateKey(c *call.Call, r access.KeyRequest) (NewKey, error) {
	return call.Command[NewKey]{Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (NewKey, error) {
		return IssueKey(tx, r, c.Role, call.NewToken(c.Workspace))
	}}.Run(c)
}

// RecoverKey makes a key without authentication, for an operator who has access to the database.
func RecoverKey(ctx context.Context, store *eventstore.Store, workspace string, r access.KeyRequest) (key NewKey, _ error) {
	id, err := call.FindWorkspace(ctx, store, workspace)
	if err != nil {
		return key, err
	}
	err = store.Append(id, eventstore.Command{Actor: event.ActorOperator, Decide: func(tx *eventstore.Tx) (err error) {
		key, err = IssueKey(tx, r, access.Owner, call.NewToken(id))
		return err
	}})
	return key, err
}

// CredentialOf returns the key, session or sign-in link whose id is stored under a token's hash.
func CredentialOf(stored []byte) event.Subject {
	for _, prefix := range []string{call.SessionPrefix, linkPrefix} {
		if id, found := strings.CutPrefix(string(stored), prefix); found {
			return event.Subject{Kind: event.SubjectSession, Name: id}
		}
	}
	return event.Subject{Kind: event.SubjectKey, Name: string(stored)}
}

const deleteKeyToken = `DELETE FROM onset.secrets WHERE workspace = $1 AND kind = $2 AND value = $3`

// RevokeKey ends a key at once, on every node.
func RevokeKey(c *call.Call, id string) error {
	return c.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
		err := tx.EmitAll(decide.RevokeKey(cat, id, c.Role))
		if err == nil {
			tx.Exec(deleteKeyToken, tx.Workspace, vault.Token, []byte(id))
		}
		return err
	})
}

// ListedKey is a key as a list shows it.
type ListedKey struct {
	access.APIKey
	Expired bool `json:"expired,omitzero" doc:"An expired key is listed until it is revoked"`
}

// ListKeys lists the workspace's keys.
func ListKeys(c *call.Call, q paging.Query) (paging.List[ListedKey], error) {
	return call.Query(c, func(s *eventstore.Session) (paging.List[ListedKey], error) {
		return configuration.List(s, event.SubjectKey, q, func(cat *catalog.Catalog, id string) ListedKey {
			return ListedKey{cat.Keys[id], cat.Keys[id].HasExpired(s.Now)}
		}), nil
	})
}
