// Package handlers gathers the services that the API and the console call. Its subpackages are the
// commands and queries that users ask for, and the parts that act in the background.
package handlers

import (
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/forms"
	"github.com/onset-engine/onset/handlers/hooks"
	"github.com/onset-engine/onset/handlers/runs"
	"github.com/onset-engine/onset/handlers/search"
	"github.com/onset-engine/onset/handlers/workers"
)

// Services holds the parts that keep state between calls. The other commands and queries are plain functions.
type Services struct {
	Node        *call.Node
	Auth        *auth.Service
	Connections *connections.Service
	Forms       *forms.Service
	Hooks       *hooks.Service
	Runs        *runs.Service
	Search      *search.Service
	Workers     *workers.Service
	Rebuilder   *admin.Rebuilder
}
