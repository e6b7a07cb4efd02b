package api

import (
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/tasks"
)

type newWorkspace struct {
	Name string `json:"name"`
}

type openedWorkspace struct {
	Name string `json:"name"`
	Key  string `json:"key,omitzero" doc:"An admin's key, shown this once"`
}

type workspaceDeletion struct {
	Named
	Erase bool `query:"erase" doc:"Also erase its data and definitions for good"`
}

type createdKey struct {
	auth.NewKey
	Key string `json:"key,omitzero" doc:"Shown this once"`
}

type secretValue struct {
	Value string `json:"value"`
}

type signingSecret struct {
	Secret       string    `json:"secret,omitzero"`
	OverlapUntil time.Time `json:"overlap_until,omitzero" doc:"Until when the old secret signs too"`
}

type rotating struct {
	Overlap *times.Duration `json:"overlap,omitzero" doc:"Default 24h; 0s ends the old secret at once"`
}

func (s *Server) workspace() {
	handle(s, route{"POST /v1/workspaces", "createWorkspace", access.MayOwn, "Make a workspace"},
		func(r *request, _ *none, body newWorkspace) (openedWorkspace, error) {
			key, err := admin.CreateWorkspace(r.Call, body.Name)
			return openedWorkspace{body.Name, key.Token}, err
		}, created)
	handle(s, route{"DELETE /v1/workspaces/{name}", "deleteWorkspace", access.MayOwn, "Empty a workspace and lock it, and erase its data if asked"},
		func(r *request, p *workspaceDeletion, _ none) (none, error) {
			return none{}, admin.DeleteWorkspace(r.Call, p.Name, p.Erase)
		})
	handle(s, route{"POST /v1/workspaces/{name}/erase", "eraseWorkspace", access.MayOwn, "Erase the data of a deleted workspace"},
		func(r *request, p *Named, _ none) (tasks.Task, error) { return admin.EraseWorkspace(r.Call, p.Name) }, accepted)
	handle(s, route{"GET /v1/workspaces/{name}/erasure", "getWorkspaceErasure", access.MayOwn, "Read how far a workspace's erasure has come"},
		func(r *request, p *Named, _ none) (tasks.Task, error) { return admin.GetErasure(r.Call, p.Name) })
	handle(s, route{"GET /v1/workspace", "getWorkspace", access.MayRead, "Read the workspace's settings"},
		func(r *request, _ *none, _ none) (config.Workspace, error) { return config.GetWorkspace(r.Call) })
	handle(s, route{"PATCH /v1/workspace", "patchWorkspace", access.MayBuild, "Change the workspace's settings"}, patchWorkspace)
	handle(s, route{"POST /v1/workspace/retention", "applyRetention", access.MayBuild, "Erase expired payloads now"},
		func(r *request, _ *none, _ none) (call.Started, error) { return records.ApplyRetention(r.Call) }, accepted)
	handle(s, route{"POST /v1/keys", "createKey", access.MayBuild, "Make a key"},
		func(r *request, _ *none, body access.KeyRequest) (createdKey, error) {
			key, err := auth.CreateKey(r.Call, body)
			return createdKey{key, key.Token}, err
		}, created)
	handle(s, route{"GET /v1/keys", "listKeys", access.MayAudit, "List the keys"},
		func(r *request, p *Paged, _ none) (paging.List[auth.ListedKey], error) {
			return pageFor(r, *p, auth.ListKeys)
		})
	handle(s, route{"DELETE /v1/keys/{key}", "revokeKey", access.MayBuild, "Revoke a key"},
		func(r *request, p *struct {
			Key string `path:"key" doc:"The key's id"`
		}, _ none) (none, error) {
			return none{}, auth.RevokeKey(r.Call, p.Key)
		})
	s.secrets()
}

func patchWorkspace(r *request, _ *none, body rawBody) (config.Workspace, error) {
	patch, err := body.object()
	if err != nil {
		return config.Workspace{}, err
	}
	return config.ChangeSettings(r.Call, patch)
}

func (s *Server) secrets() {
	handle(s, route{"PUT /v1/secrets/{name}", "putSecret", access.MayBuild, "Save a secret, which nobody can read back"},
		func(r *request, p *Named, body secretValue) (config.Secret, error) {
			return config.SetSecret(r.Call, p.Name, body.Value)
		})
	handle(s, route{"DELETE /v1/secrets/{name}", "deleteSecret", access.MayBuild, "Delete a secret"},
		func(r *request, p *Named, _ none) (none, error) { return none{}, config.DeleteSecret(r.Call, p.Name) })
	handle(s, route{"GET /v1/secrets", "listSecrets", access.MayRead, "List the secrets' names"},
		func(r *request, p *Paged, _ none) (paging.List[config.Secret], error) {
			return pageFor(r, *p, config.ListSecrets)
		})
	handle(s, route{"GET /v1/signing-secret", "getSigningSecret", access.MayBuild, "Read the secret with which receivers check deliveries"},
		func(r *request, _ *none, _ none) (signingSecret, error) {
			secret, err := config.SigningSecret(r.Call)
			return signingSecret{Secret: secret}, err
		})
	handle(s, route{"POST /v1/signing-secret/rotate", "rotateSigningSecret", access.MayBuild, "Make a new signing secret"}, rotate)
}

func rotate(r *request, _ *none, body rotating) (signingSecret, error) {
	overlap := workspace.SigningOverlap
	if body.Overlap != nil {
		overlap = time.Duration(*body.Overlap)
	}
	rotation, err := config.RotateSigningSecret(r.Call, overlap)
	return signingSecret{rotation.Secret, rotation.OverlapUntil}, err
}
