package call

import (
	"sync/atomic"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/rename"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
)

// namesLife is how long a node trusts its copy of a workspace's names, in case it has missed another node's notification.
const namesLife = 2 * time.Second

type knownNames struct {
	rename.Names
	read    time.Time
	changes int64 // the node's count of changes to triggers, before the names were read
}

// triggerChanges counts the commits that may have changed a trigger's name.
type triggerChanges struct{ atomic.Int64 }

func (changes *triggerChanges) note(_ event.WorkspaceID, events []event.Event, _ bool) {
	changed := events == nil
	for i := 0; i < len(events) && !changed; i++ {
		switch events[i].Data.(type) {
		case *rename.Renamed, *trigger.Deleted:
			changed = true
		}
	}
	if changed {
		changes.Add(1)
	}
}

// TriggerNames returns the names of the workspace's triggers. It seldom reads the database.
func (c *Call) TriggerNames() (rename.Names, error) {
	changes := c.Node.triggerChanges.Load()
	known, found := c.Node.names.Get(c.Workspace)
	if found && known.changes == changes && time.Since(known.read) < namesLife {
		return known.Names, nil
	}
	known = knownNames{read: time.Now(), changes: changes}
	err := c.Node.Store.Read(c.Context, c.Workspace, func(s *eventstore.Session) error {
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) { known.Names = cat.TriggerNames })
		return nil
	})
	if err == nil {
		c.Node.names.Add(c.Workspace, known)
	}
	return known.Names, err
}
