package handlers

import (
	"crypto/rand"
	"encoding/base64"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runner"
	"github.com/onset-engine/onset/projections/paging"
)

// Secret is all that can be read of a named secret.
type Secret struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updated_at"`
}

func secretSubject(name string) domain.Subject {
	return domain.Subject{Kind: domain.SubjectSecret, Name: name}
}

// SetSecret stores a value that steps can use and nobody can read.
func (c *Call) SetSecret(name, value string) (Secret, error) {
	if err := data.CheckName("name", name); err != nil {
		return Secret{}, err
	} else if value == "" || len(value) > domain.MaxSecretSize {
		return Secret{}, refusal.Field("value", "is required, and at most 64 KiB")
	}
	return command[Secret]{decide: func(tx *eventstore.Tx, catalog *domain.Catalog) (Secret, error) {
		if stored, _ := c.service.vault.Get(tx.Session, eventstore.NamedSecret, name); stored != value {
			c.service.vault.Put(tx, eventstore.NamedSecret, name, value)
			tx.Emit(domain.Draft{Fact: &domain.SecretSet{Secret: name}})
		}
		return Secret{name, catalog.Secrets[name]}, nil
	}}.run(c)
}

// DeleteSecret removes a secret.
func (c *Call) DeleteSecret(name string) error {
	return c.configure(secretSubject(name), func(tx *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		if _, found := catalog.Secrets[name]; !found {
			return nil, domain.ErrUnknownSecret.Because("there is no secret %.140q", name)
		}
		tx.DeleteSecret(eventstore.NamedSecret, name)
		return []domain.Draft{{Fact: &domain.SecretDeleted{Secret: name}}}, nil
	})
}

// Secrets lists the names.
func (c *Call) Secrets(q paging.Query) (paging.List[Secret], error) {
	return list(c, domain.SubjectSecret, q, func(catalog *domain.Catalog, name string) Secret { return Secret{name, catalog.Secrets[name]} })
}

// SigningSecret gives the secret with which receivers check deliveries.
func (c *Call) SigningSecret() (string, error) {
	return ask(c, func(s *eventstore.Session) (string, error) {
		secret, _ := c.service.vault.Get(s, eventstore.SigningSecret, runner.CurrentSigner)
		return secret, nil
	})
}

// Rotation is a new signing secret.
type Rotation struct {
	Secret       string    `json:"-"`
	OverlapUntil time.Time `json:"overlap_until"`
}

// RotateSigningSecret makes a new one. For the overlap, deliveries carry both signatures.
func (c *Call) RotateSigningSecret(overlap time.Duration) (Rotation, error) {
	return command[Rotation]{decide: func(tx *eventstore.Tx, _ *domain.Catalog) (Rotation, error) {
		previous, _ := c.service.vault.Get(tx.Session, eventstore.SigningSecret, runner.CurrentSigner)
		c.service.vault.Put(tx, eventstore.SigningSecret, runner.PreviousSigner, previous)
		tx.Emit(domain.Draft{Fact: &domain.SigningSecretRotated{OverlapUntil: tx.Now.Add(overlap)}})
		return Rotation{c.service.newSigningSecret(tx), tx.Now.Add(overlap)}, nil
	}}.run(c)
}

func (s *Service) newSigningSecret(tx *eventstore.Tx) string {
	raw := make([]byte, 32)
	_, _ = rand.Read(raw)
	secret := "whsec_" + base64.StdEncoding.EncodeToString(raw)
	s.vault.Put(tx, eventstore.SigningSecret, runner.CurrentSigner, secret)
	return secret
}
