package client

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/onset-engine/onset/domain/data"
)

// Admin has the calls about keys, secrets, alerts and the erasure of workspaces.
type Admin struct{ client *Client }

// AdminOf returns the calls that administer a client's workspace.
func AdminOf(c *Client) Admin { return Admin{c} }

// Key is a new API key. Its token cannot be read again later.
type Key struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Token     string    `json:"key"`
}

// CreateKey makes a key for the client's workspace.
func (c Admin) CreateKey(ctx context.Context, name, role string) (Key, error) {
	return c.CreateKeyUntil(ctx, name, role, time.Time{})
}

// CreateKeyUntil makes a key that stops working at a time. With the zero time, the key does not expire.
func (c Admin) CreateKeyUntil(ctx context.Context, name, role string, expiresAt time.Time) (Key, error) {
	key, err := call[Key](ctx, c.client, post(pathOf("keys"), struct {
		Name      string    `json:"name"`
		Role      string    `json:"role"`
		ExpiresAt time.Time `json:"expires_at,omitzero"`
	}{name, role, expiresAt}))
	if err == nil && key.Token == "" {
		err = fmt.Errorf("the key %s was made, but the answer that held it was lost; revoke it and make another", key.ID)
	}
	return key, err
}

// ListedKey is what can be read of a key.
type ListedKey struct {
	Reply     `json:"-"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Expired   bool      `json:"expired,omitzero"`
}

// Keys lists the workspace's keys, without their tokens.
func (c Admin) Keys(ctx context.Context) iter.Seq2[ListedKey, error] {
	return list[ListedKey](ctx, c.client, pathOf("keys"))
}

// RevokeKey revokes a key, with immediate effect.
func (c Admin) RevokeKey(ctx context.Context, id string) error {
	_, err := call[JSON](ctx, c.client, request{method: http.MethodDelete, path: pathOf("keys", id)})
	return err
}

// SetSecret saves a value that steps read with secret('name').
func (c Admin) SetSecret(ctx context.Context, name, value string) error {
	_, err := call[JSON](ctx, c.client, request{method: http.MethodPut, path: pathOf("secrets", name), body: data.Encode(struct {
		Value string `json:"value"`
	}{value})})
	return err
}

// Secret is what can be read of a secret.
type Secret struct {
	Reply     `json:"-"`
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Secrets lists the secrets, without their values.
func (c Admin) Secrets(ctx context.Context) iter.Seq2[Secret, error] {
	return list[Secret](ctx, c.client, pathOf("secrets"))
}

// DeleteSecret deletes a secret.
func (c Admin) DeleteSecret(ctx context.Context, name string) error {
	_, err := call[JSON](ctx, c.client, request{method: http.MethodDelete, path: pathOf("secrets", name)})
	return err
}

type alerts struct {
	URL string `json:"url"`
}

type alertSettings struct {
	Alerts *alerts `json:"alerts"`
}

// AlertsURL reads where incidents are reported, or "" if nowhere. Only an owner or an admin gets more than the URL's host.
func (c Admin) AlertsURL(ctx context.Context) (string, error) {
	settings, err := call[alertSettings](ctx, c.client, get(pathOf("workspace"), nil))
	if settings.Alerts == nil {
		return "", err
	}
	return settings.Alerts.URL, err
}

// SetAlertsURL sets the URL that gets a signed POST when an incident opens or resolves. An empty URL turns alerts off.
func (c Admin) SetAlertsURL(ctx context.Context, url string) error {
	var patch alertSettings
	if url != "" {
		patch.Alerts = &alerts{url}
	}
	_, err := call[JSON](ctx, c.client, request{method: http.MethodPatch, path: pathOf("workspace"), body: data.Encode(patch)})
	return err
}

// SigningSecret reads the secret with which receivers check deliveries.
func (c Admin) SigningSecret(ctx context.Context) (string, error) {
	reply, err := call[struct {
		Secret string `json:"secret"`
	}](ctx, c.client, get(pathOf("signing-secret"), nil))
	return reply.Secret, err
}

// EraseWorkspace starts the erasure of a deleted workspace, and returns the task. It needs an owner's key.
func (c Admin) EraseWorkspace(ctx context.Context, name string) (Task, error) {
	return call[Task](ctx, c.client, post(pathOf("workspaces", name, "erase"), struct{}{}))
}

// WaitWorkspaceErasure is like WaitTask, for the task of EraseWorkspace. That task is stored in the erased
// workspace, so WaitTask cannot read it.
func (c Admin) WaitWorkspaceErasure(ctx context.Context, name string, watch func(Task)) (Task, error) {
	return waitTask(ctx, func() (Task, error) {
		return call[Task](ctx, c.client, get(pathOf("workspaces", name, "erasure"), nil))
	}, watch)
}
