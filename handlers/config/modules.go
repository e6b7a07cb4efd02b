package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// Module is one version of a module as the API shows it.
type Module struct {
	Name        string    `json:"name"`
	Version     int       `json:"version"`
	PublishedAt time.Time `json:"published_at"`
	Connections []string  `json:"connections" doc:"The connections that a workspace maps to its own"`
	module.Definition
}

func moduleView(v *module.Version) Module {
	return Module{v.Name, v.Number, v.PublishedAt, v.Connections(), v.Definition()}
}

// PublishModule adds a version to the shared list of modules. A workspace does not change until it connects that
// version.
func PublishModule(c *call.Call, name string, d module.Definition) (Module, error) {
	if err := c.ActAsOwner("publish modules", d.Check(name)); err != nil {
		return Module{}, err
	}
	var published *module.Version
	err := c.Node.Store.Append(event.SystemWorkspace, eventstore.Command{Actor: c.Actor, Decide: func(tx *eventstore.Tx) (err error) {
		modules := configuration.Current(tx.Session)
		number, pending := decide.PublishModule(modules, name, d, c.Repeated)
		_ = tx.EmitAll(pending, nil)
		published, err = modules.Module(name, number)
		return err
	}})
	if err != nil {
		return Module{}, err
	}
	return moduleView(published), nil
}

// querySystem runs a query on the system workspace, which holds the published modules.
func querySystem[T any](c *call.Call, query func(*eventstore.Session) (T, error)) (result T, _ error) {
	if err := c.Confirm(); err != nil {
		return result, err
	}
	return eventstore.Ask(c.Context, c.Node.Store, event.SystemWorkspace, query)
}

// moduleVersions returns a catalog that holds the published versions of one module.
func moduleVersions(c *call.Call, name string) (*catalog.Catalog, error) {
	return querySystem(c, func(s *eventstore.Session) (*catalog.Catalog, error) {
		return configuration.Of(s, s.Position, event.Subject{Kind: event.SubjectModule, Name: name}), nil
	})
}

// GetModule reads a version of a module. Version zero means the latest.
func GetModule(c *call.Call, name string, version int) (Module, error) {
	modules, err := moduleVersions(c, name)
	if err != nil {
		return Module{}, err
	}
	v, err := modules.Module(name, version)
	if err != nil {
		return Module{}, err
	}
	return moduleView(v), nil
}

// ListModules lists the latest version of each module.
func ListModules(c *call.Call, q paging.Query) (paging.List[Module], error) {
	return querySystem(c, func(s *eventstore.Session) (paging.List[Module], error) {
		return configuration.List(s, event.SubjectModule, q, func(modules *catalog.Catalog, name string) Module {
			latest, _ := modules.Module(name, 0)
			return moduleView(latest)
		}), nil
	})
}

// GetConnectedModule reads how the workspace uses a module.
func GetConnectedModule(c *call.Call, name string) (module.Connection, error) {
	return call.Query(c, func(s *eventstore.Session) (module.Connection, error) {
		return c.ReadSubject(s, call.Moment{}, event.ConnectedModuleSubject(name)).ConnectedModule(name)
	})
}

// ListConnectedModules lists the modules that the workspace has connected.
func ListConnectedModules(c *call.Call, q paging.Query) (paging.List[module.Connection], error) {
	return call.List(c, event.SubjectConnectedModule, q, func(cat *catalog.Catalog, name string) module.Connection {
		return cat.Connected[name]
	})
}

// ConnectModule copies a version of a module into the workspace, or switches the existing copy on or off, in one
// commit.
func ConnectModule(c *call.Call, name string, choice module.Choice) (module.Connection, error) {
	modules, err := moduleVersions(c, name)
	if err == nil {
		err = c.Configure(event.ConnectedModuleSubject(name), func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
			v, err := modules.Module(name, cmp.Or(choice.Version, cat.Connected[name].Version))
			if err != nil {
				return nil, err
			}
			return nil, connect(tx, cat, v, choice)
		})
	}
	if err != nil {
		return module.Connection{}, err
	}
	return GetConnectedModule(c, name)
}

// connect applies a module's copy. If the copy is unchanged, it only enables or disables the triggers, so that no
// validation error can prevent switching a module off.
func connect(tx *eventstore.Tx, cat *catalog.Catalog, v *module.Version, choice module.Choice) error {
	settings, err := decide.ChooseModule(cat, v, choice)
	same := cat.Connected[v.Name].SameCopy(settings)
	if err := tx.EmitAll(decide.ConnectModule(cat, v.Name, settings), err); err != nil {
		return err
	}
	copied := v.CopyFor(settings)
	if !same {
		return applyModule(tx, cat, v.Name, copied)
	}
	return refusal.InOrder("triggers", copied.Triggers, func(name string, d trigger.Definition) error {
		return tx.EmitAll(cat.Triggers[name].Switch(*d.Enabled, cat, tx.Now), nil)
	})
}

// applyModule replaces a module's workflows and triggers in the workspace with those of a copy.
func applyModule(tx *eventstore.Tx, cat *catalog.Catalog, name string, copied module.Definition) (err error) {
	a := applier{tx: tx, emit: tx.EmitAll, now: tx.Now, catalog: cat, module: name}
	a.Prune, a.Triggers, a.Workflows = true, copied.Triggers, map[string]ConfiguredWorkflow{}
	for name, d := range copied.Workflows {
		a.Workflows[name] = ConfiguredWorkflow{Definition: d}
	}
	if a.parsedConfiguration, err = a.parse(); err != nil {
		return err
	}
	return a.apply()
}

// ModuleDifferences lists the workflows and triggers in which two definitions of a module differ.
func ModuleDifferences(before, after module.Definition) []AppliedChange {
	return slices.Concat(differences(event.SubjectWorkflow, before.Workflows, after.Workflows), differences(event.SubjectTrigger, before.Triggers, after.Triggers))
}

// ModuleChanges lists what replacing the workspace's copy of a module with another version would change and end.
// Version zero stands for disconnecting the module.
func ModuleChanges(c *call.Call, m module.Connection, version int) ([]AppliedChange, error) {
	modules, err := moduleVersions(c, m.Name)
	if err != nil {
		return nil, err
	}
	current, err := modules.Module(m.Name, m.Version)
	if err != nil {
		return nil, err
	}
	before, after := current.CopyFor(m.Settings), module.Definition{}
	if version != 0 {
		next, err := modules.Module(m.Name, version)
		if err != nil {
			return nil, err
		}
		after = next.CopyFor(m.WithOwnNames(next.Connections()))
	}
	changes := ModuleDifferences(before, after)
	return call.Query(c, func(s *eventstore.Session) ([]AppliedChange, error) {
		c.Node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
			workflows, triggers := without(before.Workflows, after.Workflows), without(before.Triggers, after.Triggers)
			ends := endsOf(s, cat, only(cat.Workflows, slices.Collect(maps.Keys(workflows))), only(cat.Triggers, slices.Collect(maps.Keys(triggers))))
			for i, change := range changes {
				changes[i].Ends = ends[event.Subject{Kind: change.Kind, Name: change.Name}]
			}
		})
		return changes, nil
	})
}

// DisconnectModule deletes a module's workflows and triggers. Their runs and timelines stay.
func DisconnectModule(c *call.Call, name string) error {
	return c.Configure(event.ConnectedModuleSubject(name), func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		m, err := cat.ConnectedModule(name)
		if err != nil {
			return nil, err
		}
		return m.Disconnect(), applyModule(tx, cat, name, module.Definition{})
	})
}

type decideFunc = func(*eventstore.Tx, *catalog.Catalog) ([]event.Pending, error)

// editing wraps a change, so that it is refused for a workflow or trigger that belongs to a module.
func editing(name string, decide decideFunc) decideFunc {
	return func(tx *eventstore.Tx, cat *catalog.Catalog) ([]event.Pending, error) {
		if err := cat.Editable(name); err != nil {
			return nil, err
		}
		return decide(tx, cat)
	}
}
