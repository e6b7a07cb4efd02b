package api

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/projections/paging"
)

const oneConnection = " /v1/connections/{name}"

type resyncOptions struct {
	Force bool `json:"force,omitzero" doc:"Delete the records that the source no longer has, even if they are over 10%"`
}

type chosenMessages struct {
	Messages []event.ID `json:"messages,omitempty" doc:"The ids of the messages; default: all"`
}

// connectionDraft is a definition that need not be given.
type connectionDraft struct {
	connection.Definition `required:"false"`
}

func (s *Server) connections() {
	handle(s, route{"PUT" + oneConnection, "putConnection", access.MayBuild, "Declare a connection"},
		func(r *request, p *Named, d connection.Definition) (connections.Connection, error) {
			return connections.Save(r.Call, p.Name, d)
		})
	handle(s, route{"GET" + oneConnection, "getConnection", access.MayRead, "Read a connection, with its status, lag and gaps"},
		func(r *request, p *Named, _ none) (connections.Connection, error) {
			return connections.Get(r.Call, p.Name)
		})
	handle(s, route{"GET /v1/connections", "listConnections", access.MayRead, "List the declared connections"},
		func(r *request, p *Paged, _ none) (paging.List[connections.Connection], error) {
			return pageFor(r, *p, connections.List)
		})
	handle(s, route{"DELETE" + oneConnection, "deleteConnection", access.MayBuild, "Delete a connection and what it made in its source, and keep its records"},
		func(r *request, p *Named, _ none) (none, error) { return none{}, connections.Delete(r.Call, p.Name) })
	handle(s, route{"GET" + oneConnection + "/history", "getConnectionHistory", access.MayRead, "List each change, with its actor"}, pageByName(connections.History))
	handle(s, route{"POST" + oneConnection + "/check", "checkConnection", access.MayBuild, "Check the saved definition, or the one in the body, against its source"},
		func(r *request, p *Named, d connectionDraft) (connections.Checked, error) {
			return s.service.Connections.Check(r.Call, p.Name, d.Definition)
		})
	handle(s, route{"POST" + oneConnection + "/resync", "resyncConnection", access.MayBuild, "Read the source whole again"},
		func(r *request, p *Named, body resyncOptions) (connections.Connection, error) {
			return connections.Resync(r.Call, p.Name, body.Force)
		}, accepted)
	handle(s, route{"POST" + oneConnection + "/pause", "pauseConnection", access.MayBuild, "Stop reading the source"}, switchConnection(true))
	handle(s, route{"POST" + oneConnection + "/resume", "resumeConnection", access.MayBuild, "Go on reading the source"}, switchConnection(false))
	handle(s, route{"POST" + oneConnection + "/renew-token", "renewConnectionToken", access.MayBuild, "Replace a webhook's token"}, byName(connections.RenewToken))
	s.setAside()
}

func switchConnection(paused bool) func(*request, *Named, none) (connections.Connection, error) {
	return func(r *request, p *Named, _ none) (connections.Connection, error) {
		return connections.Switch(r.Call, p.Name, paused)
	}
}

func (s *Server) setAside() {
	const messages = oneConnection + "/set-aside"
	handle(s, route{"GET" + messages, "listSetAside", access.MayRead, "List the messages that could not be stored"}, pageByName(connections.ListSetAside))
	handle(s, route{"POST" + messages + "/retry", "retrySetAside", access.MayBuild, "Try those messages again"},
		func(r *request, p *Named, body chosenMessages) (connections.Settlement, error) {
			return s.service.Connections.Retry(r.Call, p.Name, body.Messages)
		})
	handle(s, route{"POST" + messages + "/discard", "discardSetAside", access.MayBuild, "Drop those messages"},
		func(r *request, p *Named, body chosenMessages) (connections.Settlement, error) {
			return connections.Discard(r.Call, p.Name, body.Messages)
		})
}
