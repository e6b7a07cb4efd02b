package catalog

import (
	"cmp"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rename"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
)

// foldOf returns the function that applies the events of a kind of subject to a catalog.
func foldOf(kind event.SubjectKind) func(*Catalog, event.Event) {
	switch kind {
	case event.SubjectTrigger:
		return foldTrigger
	case event.SubjectWorkflow:
		return foldWorkflow
	case event.SubjectSetup:
		return foldSetup
	case event.SubjectConnection:
		return foldConnection
	case event.SubjectRecordType:
		return foldRecordType
	case event.SubjectKey, event.SubjectMember, event.SubjectSession:
		return foldAccess
	case event.SubjectAccount, event.SubjectApp:
		return foldAccounts
	case event.SubjectModule, event.SubjectConnectedModule:
		return foldModules
	}
	return foldWorkspace
}

// panicNoFold reports a type of event that was added without a fold. A test applies every type of
// event, so the test finds the omission.
func panicNoFold(e event.Event) { panic("the catalog has no fold for the event " + e.Data.Type()) }

func foldTrigger(c *Catalog, e event.Event) {
	name := e.Data.(event.Configuration).Subject().Name
	defer noteTimerEdit(c, e.Position, name, c.Triggers[name])
	switch f := e.Data.(type) {
	case *trigger.Drafted:
		if c.TriggerDrafts[f.Trigger] = (&trigger.Draft{Workflow: f.Workflow, UpdatedAt: e.At, Source: e.Payload}); e.Payload == nil {
			delete(c.TriggerDrafts, f.Trigger)
		}
	case *trigger.Deleted:
		if t := c.Triggers[f.Trigger]; t != nil {
			c.deleted[f.Trigger] = t
		}
		dropTrigger(c, f.Trigger)
		delete(c.TriggerDrafts, f.Trigger)
		c.TriggerNames = c.TriggerNames.Without(f.Trigger)
	case *rename.Renamed:
		c.TriggerNames = c.TriggerNames.With(f)
	case *trigger.Saved:
		t := reviseTrigger(c, f, e)
		if c.waits = c.waits || t.Requeues(); t.HasFlowControl() {
			c.limited[t.Name] = true
		}
		delete(c.TriggerDrafts, t.Name)
	case *trigger.Switched:
		reviseTrigger(c, f, e)
		switchDraft(c, f.Trigger, f.Enabled)
	case trigger.Revision:
		reviseTrigger(c, f, e)
	default:
		panicNoFold(e)
	}
}

func reviseTrigger(c *Catalog, f trigger.Revision, e event.Event) *trigger.Trigger {
	name := f.Subject().Name
	t := trigger.Revise(c.Triggers[name], c.deleted[name], f, e)
	c.states[e.Position] = t
	putTrigger(c, t)
	return t
}

func foldWorkflow(c *Catalog, e event.Event) {
	switch f := e.Data.(type) {
	case *workflow.Deleted:
		if w := c.Workflows[f.Workflow]; w != nil && w.Frozen {
			c.freezes[f.Workflow] = e.Position
		}
		delete(c.Workflows, f.Workflow)
	case *workflow.Saved:
		c.versions[e.Position] = reviseWorkflow(c, f, e).Draft
		c.waits = c.waits || c.versions[e.Position].HasWaitStep()
	case *workflow.Published:
		c.versions[e.Position], c.published[f.Workflow] = reviseWorkflow(c, f, e).Published, f.Version
		c.waits = c.waits || c.versions[e.Position].HasWaitStep()
	case *workflow.Paused:
		reviseWorkflow(c, f, e)
		c.everHeld = c.everHeld || f.Hold
		if _, known := c.freezes[f.Workflow]; f.Freeze && !known {
			c.freezes[f.Workflow] = 0
		}
	case workflow.Revision:
		reviseWorkflow(c, f, e)
	default:
		panicNoFold(e)
	}
}

func reviseWorkflow(c *Catalog, f workflow.Revision, e event.Event) *workflow.Workflow {
	name := f.Subject().Name
	if c.Workflows[name] == nil {
		c.Workflows[name] = &workflow.Workflow{Name: name, Created: e.Position, CreatedAt: e.At}
	}
	c.Workflows[name].Apply(f, e)
	return c.Workflows[name]
}

func foldSetup(c *Catalog, e event.Event) {
	switch f := e.Data.(type) {
	case *trigger.SetupSaved:
		if c.Setups[f.Workflow] == nil {
			c.Setups[f.Workflow] = map[string]*trigger.Setup{}
		}
		c.Setups[f.Workflow][f.Member] = f.Apply(c.Setups[f.Workflow][f.Member], e)
	case *trigger.SetupDeleted:
		delete(c.Setups[f.Workflow], f.Member)
	default:
		panicNoFold(e)
	}
}

func foldRecordType(c *Catalog, e event.Event) {
	switch f := e.Data.(type) {
	case *record.TypeIndexing:
		declare(c, f.Of(), f.Apply(c.RecordTypes[f.Of()], e))
	case *record.TypeSaved:
		declare(c, f.Of(), f.Apply(e))
	case *record.TypeDeleted:
		declare(c, f.Of(), nil)
	default:
		panicNoFold(e)
	}
}

func foldAccess(c *Catalog, e event.Event) {
	switch f := e.Data.(type) {
	case *access.KeyCreated:
		c.Keys[f.Key] = access.APIKey{ID: f.Key, Name: f.Name, Role: f.Role, CreatedAt: e.At, ExpiresAt: f.ExpiresAt}
	case *access.KeyRevoked:
		delete(c.Keys, f.Key)
	case *access.MemberSaved:
		p := c.Members[f.Member]
		p.ID, p.Name, p.Role, p.CreatedAt = f.Member, f.Name, f.Role, cmp.Or(p.CreatedAt, e.At)
		c.Members[f.Member] = p
	case *access.MemberLinked:
		setIdentity(c, f.Member, f.Identity)
	case *access.MemberUnlinked:
		setIdentity(c, f.Member, event.Key{})
	case *access.PasswordChanged: // only the member's revision changes
	case *access.MemberRemoved:
		delete(c.Members, f.Member)
	case *access.SessionOpened:
		c.Sessions[f.Session] = access.MemberSession{ID: f.Session, Member: f.Member, CreatedAt: e.At, Until: f.Until, Link: f.Link}
	case *access.SessionClosed:
		delete(c.Sessions, f.Session)
	default:
		panicNoFold(e)
	}
}

func foldAccounts(c *Catalog, e event.Event) {
	switch f := e.Data.(type) {
	case *provider.AccountConnected:
		created := cmp.Or(c.Accounts[f.Account], &provider.Account{CreatedAt: e.At}).CreatedAt
		c.Accounts[f.Account] = &provider.Account{Name: f.Account, Member: f.Member, Since: cmp.Or(f.Since, e.Position), AccountDetails: provider.DetailsOf(e), Problem: nil, CreatedAt: created, UpdatedAt: e.At}
	case *provider.AccountRefused:
		setAccountProblem(c, f.Account, &f.AccountProblem, e)
	case *provider.AccountAccepted:
		setAccountProblem(c, f.Account, nil, e)
	case *provider.AccountRemoved:
		delete(c.Accounts, f.Account)
	case *provider.AppSaved:
		c.Apps[f.Provider] = provider.App{Provider: f.Provider, AppSettings: data.Stored[provider.AppSettings](e.Payload), UpdatedAt: e.At}
	case *provider.AppDeleted:
		delete(c.Apps, f.Provider)
	default:
		panicNoFold(e)
	}
}

func foldModules(c *Catalog, e event.Event) {
	switch f := e.Data.(type) {
	case *module.Published:
		c.Modules[f.Module] = append(c.Modules[f.Module], &module.Version{Name: f.Module, Number: f.Version, Position: e.Position, PublishedAt: e.At, Source: e.Payload})
	case *module.Connected:
		c.Connected[f.Module] = module.Connection{Name: f.Module, Settings: f.Settings, UpdatedAt: e.At}
	case *module.Disconnected:
		delete(c.Connected, f.Module)
	default:
		panicNoFold(e)
	}
}

func foldWorkspace(c *Catalog, e event.Event) {
	switch f := e.Data.(type) {
	case *workspace.Registered:
		c.Workspaces[f.Name] = f.Workspace
	case *workspace.Opened:
		c.Name = f.Name
	case *workspace.Changed:
		if c.Settings = data.Stored[workspace.Settings](e.Payload); e.PayloadErased {
			c.Settings = workspace.ErasedSettings()
		}
	case *workspace.SecretSet:
		c.Secrets[f.Secret] = e.At
	case *workspace.SecretDeleted:
		delete(c.Secrets, f.Secret)
	case *workspace.SigningSecretRotated:
		c.SigningOverlap = f.OverlapUntil
	case *task.SweepCovered:
		c.sweeps = append(c.sweeps, *f)
	default:
		panicNoFold(e)
	}
}
