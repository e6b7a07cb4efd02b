package call

import (
	"context"
	"errors"
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/projections/configuration"
)

// Node holds the dependencies that all calls on one node share.
type Node struct {
	Store    *eventstore.Store
	Vault    *vault.Vault
	Catalogs *configuration.Cache
	// Outward is the HTTP client for URLs that users supplied.
	Outward *http.Client
	Apps    *apps.Hub

	tokens          *lru.Cache[string, Identity]
	names           *lru.Cache[event.WorkspaceID, knownNames]
	triggerChanges  triggerChanges
	commandLineHash string // the hash of the command line's token, if there is one
}

// NewNode makes a node.
func NewNode(store *eventstore.Store, vault *vault.Vault, catalogs *configuration.Cache, outward *http.Client, hub *apps.Hub) *Node {
	node := &Node{Store: store, Vault: vault, Catalogs: catalogs, Outward: outward, Apps: hub}
	node.tokens, _ = lru.New[string, Identity](10_000)
	node.names, _ = lru.New[event.WorkspaceID, knownNames](10_000)
	store.OnCommit(node.triggerChanges.note)
	return node
}

// DefaultWorkspace is the name of the workspace that the first start creates.
const DefaultWorkspace = "default"

// FindWorkspace returns the id of the workspace with a name.
func FindWorkspace(ctx context.Context, store *eventstore.Store, name string) (event.WorkspaceID, error) {
	id, err := eventstore.Ask(ctx, store, event.SystemWorkspace, func(s *eventstore.Session) (event.WorkspaceID, error) {
		return configuration.Of(s, s.Position, event.Subject{Kind: event.SubjectRegistry, Name: name}).Workspaces[name], nil
	})
	if id == 0 && (err == nil || errors.Is(err, eventstore.ErrNoWorkspace)) {
		return 0, workspace.ErrUnknown.Because("there is no workspace %q in this database", name)
	}
	return id, err
}
