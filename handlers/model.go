package handlers

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/model"
	"github.com/onset-engine/onset/projections/configuration"
)

// withModels adds to a patch of the model settings the endpoint's own list of
// models, so that triggers can be checked against it without a call. A patch
// that gives the list, or only picks a default from it, asks nothing.
func (c *Call) withModels(patch data.JSON) (data.JSON, error) {
	named := data.Parse(patch).Get("model")
	onlyPicks := named.Get("default").Exists() && len(named.Map()) == 1
	if !named.IsObject() || named.Get("models.#").Int() > 0 || onlyPicks {
		return patch, nil
	}
	patch = data.Merge(patch, data.JSON(`{"model":{"models":[]}}`))
	endpoint, err := ask(c, func(s *eventstore.Session) (model.Endpoint, error) {
		settings, err := configuration.Of(s, s.Position, configuration.Workspace).Settings.Patch(patch)
		if err != nil {
			return model.Endpoint{}, err
		}
		secret := secretSubject(settings.Model.Secret)
		if err := settings.Model.Check(configuration.Of(s, s.Position, secret)); err != nil {
			return model.Endpoint{}, refusal.Within("model", err)
		}
		key, _ := c.service.vault.Get(s, eventstore.NamedSecret, secret.Name)
		return model.Endpoint{ModelSettings: settings.Model, Key: key, Client: c.service.outward}, nil
	})
	if err != nil {
		return nil, err
	}
	models, err := endpoint.List(c.Stopping)
	if err != nil {
		return nil, refusal.Field("model.url", "%v; mend that, or name its models in model.models", err)
	}
	return data.Merge(patch, data.Encode(struct {
		Model domain.ModelSettings `json:"model"`
	}{domain.ModelSettings{URL: endpoint.URL, Models: models}})), nil
}
