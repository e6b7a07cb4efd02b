package config

import (
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
)

// SecretUses lists what reads a secret, and so stops working without it.
type SecretUses struct {
	Published, Drafts []string // workflows; one whose published version reads the secret is not listed again as a draft
	Triggers          []string // API triggers that verify signatures with it
	Connections       []string
	Model, Alerts     bool // the workspace's settings
	Revision          event.Position
}

// IsEmpty reports whether nothing reads the secret.
func (u SecretUses) IsEmpty() bool {
	return len(u.Published)+len(u.Drafts)+len(u.Triggers)+len(u.Connections) == 0 && !u.Model && !u.Alerts
}

// GetSecretUses finds what reads a secret.
func GetSecretUses(c *call.Call, name string) (SecretUses, error) {
	return call.Query(c, func(s *eventstore.Session) (uses SecretUses, _ error) {
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) { uses = secretUses(cat, name) })
		url, _ := c.Node.Vault.Get(s, vault.AlertURL, "")
		if t, err := (workspace.Alerts{URL: url}).Template(); url != "" && err == nil {
			uses.Alerts = slices.Contains(t.Secrets, name)
		}
		return uses, nil
	})
}

// ConnectionsBySecret names the connections that read each secret.
func ConnectionsBySecret(c *call.Call) (map[string][]string, error) {
	return call.Query(c, func(s *eventstore.Session) (map[string][]string, error) {
		readers := map[string][]string{}
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
			for _, name := range slices.Sorted(maps.Keys(cat.Connections)) {
				for _, secret := range cat.Connections[name].Secrets {
					readers[secret] = append(readers[secret], name)
				}
			}
		})
		return readers, nil
	})
}

func secretUses(cat *catalog.Catalog, name string) SecretUses {
	uses := SecretUses{Model: cat.Settings.Model != nil && cat.Settings.Model.Secret == name, Revision: cat.Revision(event.SecretSubject(name))}
	for _, own := range slices.Sorted(maps.Keys(cat.Workflows)) {
		if w := cat.Workflows[own]; readsSecret(w.Published, name) {
			uses.Published = append(uses.Published, own)
		} else if readsSecret(w.Draft, name) {
			uses.Drafts = append(uses.Drafts, own)
		}
	}
	for _, own := range slices.Sorted(maps.Keys(cat.Triggers)) {
		if hook, err := cat.Triggers[own].Hook(); err == nil && hook.Signature != nil && slices.Contains(hook.Signature.Secret, name) {
			uses.Triggers = append(uses.Triggers, own)
		}
	}
	for _, own := range slices.Sorted(maps.Keys(cat.Connections)) {
		if slices.Contains(cat.Connections[own].Secrets, name) {
			uses.Connections = append(uses.Connections, own)
		}
	}
	return uses
}

func readsSecret(v *workflow.Version, name string) bool {
	if v == nil {
		return false
	}
	steps, _ := v.Steps()
	return slices.ContainsFunc(steps, func(s *workflow.Step) bool { return slices.Contains(s.Uses.Secrets, name) })
}
