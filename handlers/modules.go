package handlers

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
)

// Module is one version of a module as the API shows it.
type Module struct {
	Name        string    `json:"name"`
	Version     int       `json:"version"`
	PublishedAt time.Time `json:"published_at"`
	Connections []string  `json:"connections" doc:"Those that a workspace maps to its own"`
	domain.ModuleDefinition
}

func shownModule(v *domain.ModuleVersion) Module {
	return Module{v.Name, v.Number, v.PublishedAt, v.Connections(), v.Definition()}
}

// PublishModule adds a version to the catalogue. No workspace changes until it connects that.
func (c *Call) PublishModule(name string, d domain.ModuleDefinition) (Module, error) {
	if err := c.actAsOwner("publish modules", d.Check(name)); err != nil {
		return Module{}, err
	}
	var published *domain.ModuleVersion
	err := c.service.store.Append(domain.SystemWorkspace, eventstore.Command{Actor: c.Actor, Decide: func(tx *eventstore.Tx) (err error) {
		catalogue := configuration.Current(tx.Session)
		number, drafts := catalogue.PublishModule(name, d, c.Repeated)
		_ = tx.EmitAll(drafts, nil)
		published, err = catalogue.Module(name, number)
		return err
	}})
	if err != nil {
		return Module{}, err
	}
	return shownModule(published), nil
}

// askCatalogue runs a query on the system workspace.
func askCatalogue[T any](c *Call, query func(*eventstore.Session) (T, error)) (result T, _ error) {
	if err := c.confirm(); err != nil {
		return result, err
	}
	return eventstore.Ask(c.ctx, c.service.store, domain.SystemWorkspace, query)
}

// moduleVersions gives a catalog that holds one module of the catalogue.
func (c *Call) moduleVersions(name string) (*domain.Catalog, error) {
	return askCatalogue(c, func(s *eventstore.Session) (*domain.Catalog, error) {
		return configuration.Of(s, s.Position, domain.Subject{Kind: domain.SubjectModule, Name: name}), nil
	})
}

// Module reads a version, or with zero the latest.
func (c *Call) Module(name string, version int) (Module, error) {
	catalogue, err := c.moduleVersions(name)
	if err != nil {
		return Module{}, err
	}
	v, err := catalogue.Module(name, version)
	if err != nil {
		return Module{}, err
	}
	return shownModule(v), nil
}

// Modules lists the latest version of each.
func (c *Call) Modules(q paging.Query) (paging.List[Module], error) {
	return askCatalogue(c, func(s *eventstore.Session) (paging.List[Module], error) {
		return configuration.List(s, domain.SubjectModule, q, func(catalogue *domain.Catalog, name string) Module {
			latest, _ := catalogue.Module(name, 0)
			return shownModule(latest)
		}), nil
	})
}

func connectedSubject(name string) domain.Subject {
	return domain.Subject{Kind: domain.SubjectConnectedModule, Name: name}
}

// ConnectedModule reads how the workspace uses a module.
func (c *Call) ConnectedModule(name string) (domain.ConnectedModule, error) {
	return ask(c, func(s *eventstore.Session) (domain.ConnectedModule, error) {
		return c.read(s, Moment{}, connectedSubject(name)).ConnectedModule(name)
	})
}

// ConnectedModules lists them.
func (c *Call) ConnectedModules(q paging.Query) (paging.List[domain.ConnectedModule], error) {
	return list(c, domain.SubjectConnectedModule, q, func(catalog *domain.Catalog, name string) domain.ConnectedModule {
		return catalog.Connected[name]
	})
}

// ConnectModule copies a version into the workspace, or switches the copy, in one commit.
func (c *Call) ConnectModule(name string, choice domain.ModuleChoice) (domain.ConnectedModule, error) {
	catalogue, err := c.moduleVersions(name)
	if err == nil {
		err = c.configure(connectedSubject(name), func(tx *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
			v, err := catalogue.Module(name, cmp.Or(choice.Version, catalog.Connected[name].Version))
			if err != nil {
				return nil, err
			}
			return nil, connect(tx, catalog, v, choice)
		})
	}
	if err != nil {
		return domain.ConnectedModule{}, err
	}
	return c.ConnectedModule(name)
}

// connect only switches a copy that stays the same, so that nothing can keep a module from going off.
func connect(tx *eventstore.Tx, catalog *domain.Catalog, v *domain.ModuleVersion, choice domain.ModuleChoice) error {
	settings, err := catalog.ChooseModule(v, choice)
	same := catalog.Connected[v.Name].SameCopy(settings)
	if err := tx.EmitAll(catalog.ConnectModule(v.Name, settings), err); err != nil {
		return err
	}
	copied := v.CopyFor(settings)
	if !same {
		return applyModule(tx, catalog, v.Name, copied)
	}
	return domain.InOrder("triggers", copied.Triggers, func(name string, d domain.TriggerDefinition) error {
		return tx.EmitAll(catalog.Switch(catalog.Triggers[name], *d.Enabled, tx.Now), nil)
	})
}

// applyModule makes the module's workflows and triggers in a workspace those of a copy.
func applyModule(tx *eventstore.Tx, catalog *domain.Catalog, name string, copied domain.ModuleDefinition) (err error) {
	a := applying{tx: tx, catalog: catalog, module: name}
	a.Prune, a.Triggers, a.Workflows = true, copied.Triggers, map[string]ConfiguredWorkflow{}
	for name, d := range copied.Workflows {
		a.Workflows[name] = ConfiguredWorkflow{WorkflowDefinition: d}
	}
	if a.parsedConfiguration, err = a.parse(); err != nil {
		return err
	}
	return a.apply()
}

// DisconnectModule deletes a module's workflows and triggers. Their runs and timelines stay.
func (c *Call) DisconnectModule(name string) error {
	return c.configure(connectedSubject(name), func(tx *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		m, err := catalog.ConnectedModule(name)
		if err != nil {
			return nil, err
		}
		return m.Disconnect(), applyModule(tx, catalog, name, domain.ModuleDefinition{})
	})
}

type decision = func(*eventstore.Tx, *domain.Catalog) ([]domain.Draft, error)

// editing keeps a change from a module's workflow or trigger.
func editing(name string, decide decision) decision {
	return func(tx *eventstore.Tx, catalog *domain.Catalog) ([]domain.Draft, error) {
		if err := catalog.Editable(name); err != nil {
			return nil, err
		}
		return decide(tx, catalog)
	}
}
