// Package catalog folds configuration events into a workspace's configuration, and answers
// questions about it. The decisions that change it are in domain/decide.
package catalog

import (
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rename"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
)

// Catalog is a workspace's configuration as of one position. It is not safe for concurrent use, but
// the definitions that it returns are immutable and can be shared.
type Catalog struct {
	Position       event.Position // the position of the last change
	Name           string
	Settings       workspace.Settings
	SigningOverlap time.Time // until when the previous signing secret also signs
	Workspaces     map[string]event.WorkspaceID
	Keys           map[string]access.APIKey
	Members        map[string]access.Person
	Sessions       map[string]access.MemberSession
	Setups         map[string]map[string]*trigger.Setup // by workflow and member
	Secrets        map[string]time.Time
	Workflows      map[string]*workflow.Workflow
	Triggers       map[string]*trigger.Trigger
	TriggerNames   rename.Names
	TriggerDrafts  map[string]*trigger.Draft
	RecordTypes    record.DeclaredTypes
	Modules        map[string][]*module.Version // the catalogue, oldest first
	Connected      map[string]module.Connection
	Connections    map[string]*connection.Connection
	Accounts       map[string]*provider.Account
	Apps           map[string]provider.App // by provider
	// FeedsChanged is the position of the last change that may require different feeds.
	FeedsChanged event.Position
	// Unpaused is the position of the last change that may release runs held by a pause. Relimited is
	// the same for runs held by flow control.
	Unpaused, Relimited event.Position

	revisions  map[event.Subject]event.Position
	versions   map[event.Position]*workflow.Version
	states     map[event.Position]*trigger.Trigger // includes deleted triggers, whose runs continue
	published  map[string]int                      // the highest version of each workflow, deleted or not
	watchers   map[data.RecordType]*trigger.Watchers
	index      triggerIndex
	timerEdits []timerEdit
	sweeps     []task.SweepCovered
	waits      bool
	deleted    map[string]*trigger.Trigger // the last state of each deleted trigger, by name
	limited    map[string]bool             // the names of the triggers that have ever had flow control
	everHeld   bool                        // a pause has held runs at some time
	freezes    map[string]event.Position   // the workflows that were ever frozen, and where each was last deleted while frozen
}

// New returns the configuration of an empty log.
func New() *Catalog {
	return &Catalog{
		Settings: workspace.DefaultSettings(), Workspaces: map[string]event.WorkspaceID{}, Keys: map[string]access.APIKey{},
		Members: map[string]access.Person{}, Sessions: map[string]access.MemberSession{}, Setups: map[string]map[string]*trigger.Setup{},
		Secrets: map[string]time.Time{}, Workflows: map[string]*workflow.Workflow{}, Triggers: map[string]*trigger.Trigger{},
		TriggerDrafts: map[string]*trigger.Draft{}, RecordTypes: record.DeclaredTypes{},
		Modules: map[string][]*module.Version{}, Connected: map[string]module.Connection{},
		Connections: map[string]*connection.Connection{}, Accounts: map[string]*provider.Account{}, Apps: map[string]provider.App{},
		revisions: map[event.Subject]event.Position{}, versions: map[event.Position]*workflow.Version{}, states: map[event.Position]*trigger.Trigger{},
		published: map[string]int{}, index: newTriggerIndex(), deleted: map[string]*trigger.Trigger{}, limited: map[string]bool{},
		freezes: map[string]event.Position{},
	}
}

// Apply folds a configuration event into the catalog, unless the event was already applied. The event
// must have been read with its payload.
func (c *Catalog) Apply(e event.Event) {
	change, ok := e.Data.(event.Configuration)
	if !ok || e.Position <= c.Position {
		return
	}
	fed := len(c.index.fed) > 0
	noteRelease(c, change.Subject(), e.Position)
	foldOf(change.Subject().Kind)(c, e)
	if affectsFeeds(change.Subject(), fed || len(c.index.fed) > 0) {
		c.FeedsChanged = e.Position
	}
	c.Position, c.revisions[change.Subject()] = e.Position, e.Position
	if _, gone := change.(event.Removal); gone {
		delete(c.revisions, change.Subject())
	}
}

func affectsFeeds(s event.Subject, fed bool) bool {
	return s.Kind == event.SubjectAccount || s.Kind == event.SubjectApp || fed && (s.Kind == event.SubjectTrigger || s.Kind == event.SubjectSetup || s.Kind == event.SubjectWorkflow)
}

// Revision returns the position of a subject's last change, or zero if the subject does not exist.
func (c *Catalog) Revision(s event.Subject) event.Position { return c.revisions[s] }

// ErrRevision refuses a change whose If-Match names an older revision.
var ErrRevision = refusal.New(refusal.Outdated, "revision_mismatch")

// AnyRevision matches every revision of a subject that exists.
const AnyRevision event.Position = -1

// IsAt reports whether a subject exists and has the given revision.
func (c *Catalog) IsAt(s event.Subject, revision event.Position) bool {
	return c.revisions[s] != 0 && (revision == AnyRevision || revision == c.revisions[s])
}
