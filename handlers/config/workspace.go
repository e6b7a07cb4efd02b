package config

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runner"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
)

// Workspace is the call's workspace as the API shows it.
type Workspace struct {
	Name string `json:"name"`
	workspace.Settings
	RunsToday     int64 `json:"runs_today"`
	RunsThisMonth int64 `json:"runs_this_month"`
}

// GetWorkspace reads the workspace.
func GetWorkspace(c *call.Call) (Workspace, error) {
	return call.Query(c, func(s *eventstore.Session) (Workspace, error) {
		cat, usage := c.ReadSubject(s, call.Moment{}, configuration.Workspace), queue.Usage(s).Add(0, s.Now)
		if cat.Settings.Alerts != nil && access.MayBuild.Check(c.Role) == nil {
			cat.Settings.Alerts.URL, _ = c.Node.Vault.Get(s, vault.AlertURL, "")
		}
		return Workspace{cat.Name, cat.Settings, usage.Day, usage.Month}, nil
	})
}

// ChangeSettings applies a merge patch to the workspace's settings.
func ChangeSettings(c *call.Call, patch data.JSON) (Workspace, error) {
	patch, err := withModels(c, patch)
	if err != nil {
		return Workspace{}, err
	}
	if err := c.Configure(configuration.Workspace, func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		signOuts, err := decide.ChangeGroups(cat, patch, c.Role, c.Credential.Name)
		if err != nil {
			return nil, err
		}
		pending, err := decide.ChangeSettings(cat, patch)
		if alerts := data.Parse(patch).Get("alerts"); err == nil && alerts.Get("url").Exists() {
			c.Node.Vault.Put(tx, vault.AlertURL, "", alerts.Get("url").Str)
		} else if err == nil && alerts.Raw == "null" {
			vault.Delete(tx, vault.AlertURL, "")
		}
		if len(pending) > 0 && !cat.Settings.Enabled && vault.GetPlain(tx.Session, vault.SigningSecret, runner.CurrentSigner) == nil {
			NewSigningSecret(c.Node, tx) // an erased workspace is being used again
		}
		if len(pending) > 0 && data.Parse(patch).Get("member_hosts").Exists() {
			apps.WakeFailing(tx, func(s source.Source) bool { return s.Member != "" })
		}
		return append(pending, signOuts...), err
	}); err != nil {
		return Workspace{}, err
	}
	return GetWorkspace(c)
}
