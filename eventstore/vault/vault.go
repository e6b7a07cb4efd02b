// Package vault stores secrets and the hashes of tokens, which are kept out of the log, and
// makes each workspace's keyed hash.
package vault

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// MinSecretKey is the least length of the secret key, in bytes.
const MinSecretKey = 16

// ErrWrongKey refuses a secret key other than the one that the database was set up with.
var ErrWrongKey = errors.New("the secret key is not the one this database was set up with; set ONSET_SECRET_KEY to that one, or put its secret.key file back in the data directory")

// Vault holds the cipher for secrets, and each workspace's keyed hash. Both are derived from the secret key, which is
// kept outside the database.
type Vault struct {
	root    []byte
	cipher  cipher.AEAD
	sealer  cipher.AEAD // for what browsers hold; any visitor can have it used, so it has a key of its own
	hashers *lru.Cache[event.WorkspaceID, *hasher]
}

// cachedHashers bounds the cache of keyed hashes. A form's link names its workspace, so anyone can ask for the hash
// of a workspace that does not exist.
const cachedHashers = 2048

func newVault(secretKey string) *Vault {
	v := &Vault{root: []byte(secretKey)}
	v.cipher, v.sealer = v.newCipher("secrets"), v.newCipher("cookies")
	v.hashers, _ = lru.New[event.WorkspaceID, *hasher](cachedHashers)
	return v
}

// Kind is a namespace in the table of secrets.
type Kind string

// The kinds of secret. The first four are encrypted, and the others are hashes.
const (
	NamedSecret   Kind = "named"
	SigningSecret Kind = "signing"
	AlertURL      Kind = "alerts"
	TaskText      Kind = "task" // the text that an open task looks for, by the task's id
	Token         Kind = "token"
	TriggerToken  Kind = "trigger"
	WebhookToken  Kind = "webhook" // of a connection
	Claim         Kind = "claim"   // how to reach the source in which a connection has made things, by the claim's id
	Password      Kind = "password"
	keyCheck      Kind = "check"
)

const (
	insertCheck  = `INSERT INTO onset.secrets VALUES ($1, $2, '', $3) ON CONFLICT DO NOTHING`
	putSecret    = `INSERT INTO onset.secrets VALUES ($1, $2, $3, $4) ON CONFLICT (workspace, kind, name) DO UPDATE SET value = excluded.value`
	deleteSecret = `DELETE FROM onset.secrets WHERE workspace = $1 AND kind = $2 AND name = $3`
	readSecret   = `SELECT value FROM onset.secrets WHERE workspace = $1 AND kind = $2 AND name = $3`
)

// Unlock checks the secret key against the database, and returns the vault. A new database accepts the first key that
// it is given.
func Unlock(ctx context.Context, s *eventstore.Store, secretKey string) (*Vault, error) {
	if len(secretKey) < MinSecretKey {
		return nil, fmt.Errorf("the secret key is shorter than %d characters; make one with: openssl rand -hex 32", MinSecretKey)
	}
	v := newVault(secretKey)
	var stored []byte
	var batch pgx.Batch
	batch.Queue(insertCheck, event.SystemWorkspace, keyCheck, v.derive("check"))
	batch.Queue(readSecret, event.SystemWorkspace, keyCheck, "").QueryRow(func(row pgx.Row) error { return row.Scan(&stored) })
	if err := s.Pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("check the secret key: %w", err)
	}
	if !hmac.Equal(stored, v.derive("check")) {
		return nil, ErrWrongKey
	}
	s.HashWith(v.Hasher)
	return v, nil
}

func (v *Vault) derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, v.root, nil, "onset "+purpose, sha256.Size)
	return key
}

func (v *Vault) newCipher(purpose string) cipher.AEAD {
	block, _ := aes.NewCipher(v.derive(purpose))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// Seal encrypts a value as text for a cookie, which the browser can neither read nor change.
func (v *Vault) Seal(value []byte) string {
	return base64.RawURLEncoding.EncodeToString(v.sealer.Seal(nil, nil, value, nil))
}

// Unseal returns the value that Seal was given. It returns false for any other text.
func (v *Vault) Unseal(text string) ([]byte, bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return nil, false
	}
	value, err := v.sealer.Open(nil, nil, sealed, nil)
	return value, err == nil
}

// binding returns the associated data that ties a ciphertext to its row, so that it cannot be decrypted in another
// row.
func binding(workspace event.WorkspaceID, kind Kind, name string) []byte {
	return event.Frame(nil, fmt.Sprint(workspace), string(kind), name)
}

// Put stores a secret, encrypted, with the commit.
func (v *Vault) Put(tx *eventstore.Tx, kind Kind, name, value string) {
	PutPlain(tx, kind, name, v.cipher.Seal(nil, nil, []byte(value), binding(tx.Workspace, kind, name)))
}

// Get reads a secret.
func (v *Vault) Get(s *eventstore.Session, kind Kind, name string) (string, bool) {
	sealed := GetPlain(s, kind, name)
	if sealed == nil {
		return "", false
	}
	value, err := v.cipher.Open(nil, nil, sealed, binding(s.Workspace, kind, name))
	if err != nil {
		s.Fail(fmt.Errorf("decrypt the secret %s: %w", name, err))
	}
	return string(value), err == nil
}

// PutPlain stores a value in the table of secrets without encrypting it.
func PutPlain(tx *eventstore.Tx, kind Kind, name string, value []byte) {
	tx.Exec(putSecret, tx.Workspace, kind, name, value)
}

// GetPlain reads a value from the table of secrets without decrypting it. It returns nil if there is no such value.
func GetPlain(s *eventstore.Session, kind Kind, name string) []byte {
	return table.One(s, pgx.RowTo[[]byte], readSecret, kind, name)
}

// Delete removes a secret with the commit.
func Delete(tx *eventstore.Tx, kind Kind, name string) {
	tx.Exec(deleteSecret, tx.Workspace, kind, name)
}

// Hasher returns a workspace's keyed hash.
func (v *Vault) Hasher(workspace event.WorkspaceID) event.Hasher {
	if h, made := v.hashers.Get(workspace); made {
		return h
	}
	key := v.derive(fmt.Sprint("keys of workspace ", workspace))
	h := &hasher{sync.Pool{New: func() any { return &mac{Hash: hmac.New(sha256.New, key)} }}}
	v.hashers.Add(workspace, h)
	return h
}

type hasher struct{ macs sync.Pool }

type mac struct {
	hash.Hash
	buffer []byte
}

func (h *hasher) Key(parts ...string) event.Key {
	m := h.macs.Get().(*mac)
	defer h.macs.Put(m)
	m.Reset()
	m.buffer = event.Frame(m.buffer[:0], parts...)
	m.Write(m.buffer)
	return event.Key(m.Sum(m.buffer[:0]))
}
