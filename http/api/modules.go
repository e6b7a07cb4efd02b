package api

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/projections/paging"
)

type moduleVersion struct {
	Named
	Version int `query:"version" minimum:"0" doc:"Default: the latest"`
}

func (s *Server) modules() {
	const published, connected = " /v1/modules/{name}", " /v1/connected-modules/{name}"
	handle(s, route{"PUT" + published, "publishModule", domain.MayOwn, "Publish a module's next version"},
		func(r *request, p *Named, d domain.ModuleDefinition) (handlers.Module, error) {
			return r.PublishModule(p.Name, d)
		})
	handle(s, route{"GET" + published, "getModule", domain.MayRead, "Read a version of a module"},
		func(r *request, p *moduleVersion, _ none) (handlers.Module, error) {
			return r.Module(p.Name, p.Version)
		})
	handle(s, route{"GET /v1/modules", "listModules", domain.MayRead, "List the modules that can be connected"},
		func(r *request, p *Paged, _ none) (paging.List[handlers.Module], error) { return page(*p, r.Modules) })
	handle(s, route{"PUT" + connected, "connectModule", domain.MayBuild, "Connect a module, or change its version, connections or switch"},
		func(r *request, p *Named, choice domain.ModuleChoice) (domain.ConnectedModule, error) {
			return r.ConnectModule(p.Name, choice)
		})
	handle(s, route{"GET" + connected, "getConnectedModule", domain.MayRead, "Read how the workspace uses a module"}, byName((*handlers.Call).ConnectedModule))
	handle(s, route{"GET /v1/connected-modules", "listConnectedModules", domain.MayRead, "List the connected modules"},
		func(r *request, p *Paged, _ none) (paging.List[domain.ConnectedModule], error) {
			return page(*p, r.ConnectedModules)
		})
	handle(s, route{"DELETE" + connected, "disconnectModule", domain.MayBuild, "Delete a module's workflows and triggers, and keep their runs"},
		func(r *request, p *Named, _ none) (none, error) { return none{}, r.DisconnectModule(p.Name) })
}
