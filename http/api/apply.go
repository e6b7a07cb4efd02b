package api

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
)

func (s *Server) configuration() {
	handle(s, route{"POST /v1/apply", "apply", domain.MayBuild, "Save and publish record types, workflows and triggers, all or nothing"},
		func(r *request, _ *none, a handlers.Application) (handlers.Applied, error) { return r.Apply(a) })
	handle(s, route{"GET /v1/configuration", "getConfiguration", domain.MayRead, "Read what is in force, in a form that applies back unchanged"},
		func(r *request, _ *none, _ none) (handlers.Configuration, error) { return r.Configuration() })

	// Editors send no key, and the schema holds nothing of any workspace.
	schema := configurationSchema()
	s.app.Get("/configuration.schema.json", func(c *fiber.Ctx) error { return c.JSON(schema, "application/schema+json") })
}

// jsonSchema keeps its parts where the OpenAPI document does, so that references read alike.
type jsonSchema struct {
	Dialect    string           `json:"$schema"`
	Title      string           `json:"title"`
	Ref        string           `json:"$ref"`
	Components *huma.Components `json:"components"`
}

func configurationSchema() jsonSchema {
	registry := documentConfig("").Components.Schemas
	root := registry.Schema(reflect.TypeFor[handlers.Configuration](), true, "")
	return jsonSchema{"https://json-schema.org/draft/2020-12/schema", "Onset configuration", root.Ref, &huma.Components{Schemas: registry}}
}
