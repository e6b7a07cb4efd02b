// Package decide has the decisions that change a workspace's configuration. Each decision takes a
// catalog and a request, and returns the events to append or a refusal.
package decide

import (
	"cmp"
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
)

// EmptyWorkspace switches a workspace off, and removes everything that can fire, read an app or grant
// access.
func EmptyWorkspace(c *catalog.Catalog) (pending []event.Pending) {
	triggers := map[string]string{}
	for name, draft := range c.TriggerDrafts {
		triggers[name] = draft.Workflow
	}
	for name, t := range c.Triggers {
		triggers[name] = t.Workflow
	}
	for _, workflow := range slices.Sorted(maps.Keys(c.Setups)) {
		pending = append(pending, each(c.Setups[workflow], func(member string) event.Data {
			return &trigger.SetupDeleted{SetupRef: trigger.SetupRef{Workflow: workflow, Member: member}}
		})...)
	}
	off, _ := ChangeSettings(c, data.JSON(`{"enabled":false,"alerts":null,"sso_groups":null}`))
	return slices.Concat(off, pending,
		each(triggers, func(name string) event.Data {
			return &trigger.Deleted{Ref: trigger.Ref{Trigger: name, Workflow: triggers[name]}}
		}),
		each(c.Workflows, func(name string) event.Data { return &workflow.Deleted{Ref: workflow.Ref{Workflow: name}} }),
		each(c.Connected, func(name string) event.Data { return &module.Disconnected{Ref: module.Ref{Module: name}} }),
		each(c.Connections, connection.Delete),
		each(c.Accounts, func(name string) event.Data { return &provider.AccountRemoved{Account: name} }),
		each(c.Apps, func(name string) event.Data { return &provider.AppDeleted{Provider: name} }),
		each(c.Secrets, func(name string) event.Data { return &workspace.SecretDeleted{Secret: name} }),
		each(c.Sessions, func(id string) event.Data { return &access.SessionClosed{Session: id} }),
		each(c.Members, func(id string) event.Data { return &access.MemberRemoved{Member: id} }),
		each(c.Keys, func(id string) event.Data { return &access.KeyRevoked{Key: id} }),
	)
}

func each[T any](named map[string]T, eventData func(name string) event.Data) (pending []event.Pending) {
	for _, name := range slices.Sorted(maps.Keys(named)) {
		pending = append(pending, event.Pending{Data: eventData(name)})
	}
	return pending
}

// ForgetWorkspace removes the configuration that remains after a deletion. Afterwards, a catalog that
// was loaded before the erasure equals a catalog that is folded from the erased log.
func ForgetWorkspace(c *catalog.Catalog) (pending []event.Pending) {
	if erased := data.Encode(workspace.ErasedSettings()); !data.Equal(erased, data.Encode(c.Settings)) {
		pending = append(pending, event.Pending{Data: &workspace.Changed{}, Payload: erased})
	}
	inOrder := func(a, b data.RecordType) int { return cmp.Compare(a.String(), b.String()) }
	for _, of := range slices.SortedFunc(maps.Keys(c.RecordTypes), inOrder) {
		pending = append(pending, c.RecordTypes[of].Delete()...)
	}
	return pending
}

// ChangeSettings applies a merge patch to the workspace's settings. The caller must keep the URL for alerts with the secrets.
func ChangeSettings(c *catalog.Catalog, patch data.JSON) ([]event.Pending, error) {
	settings, err := c.Settings.Patch(patch)
	if err == nil && data.Parse(patch).Get("model").Exists() {
		err = refusal.Within("model", settings.Model.Check(c.RequireSecret))
	}
	newURL := settings.Alerts != nil && (c.Settings.Alerts == nil || data.Parse(patch).Get("alerts.url").Exists())
	if err == nil && newURL {
		settings.Alerts, err = settings.Alerts.Public(c.RequireSecret)
		err = refusal.Within("alerts", err)
	}
	if err != nil || !newURL && data.Equal(data.Encode(settings), data.Encode(c.Settings)) {
		return nil, err
	}
	return []event.Pending{{Data: &workspace.Changed{}, Payload: data.Encode(settings)}}, nil
}
