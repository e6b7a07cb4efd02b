package api

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/handlers/config"
)

func (s *Server) configuration() {
	handle(s, route{"POST /v1/apply", "apply", access.MayPlan, "Save and publish record types, workflows and triggers, all or nothing"},
		func(r *request, _ *none, a config.Application) (config.Applied, error) {
			return config.Apply(r.Call, a)
		})
	handle(s, route{"GET /v1/configuration", "getConfiguration", access.MayRead, "Read what is in force, in a form that applies back unchanged"},
		func(r *request, _ *none, _ none) (config.Configuration, error) {
			return config.GetConfiguration(r.Call)
		})

	// The schema is public, because editors send no key and the schema holds no workspace's data.
	schema := configurationSchema()
	s.app.Get("/configuration.schema.json", func(c *fiber.Ctx) error { return c.JSON(schema, "application/schema+json") })
}

// jsonSchema keeps its definitions at the same path as the OpenAPI document, so that references are the same in both.
type jsonSchema struct {
	Dialect    string           `json:"$schema"`
	Title      string           `json:"title"`
	Ref        string           `json:"$ref"`
	Components *huma.Components `json:"components"`
}

// configurationFile adds the sections of a file that only the command line reads.
type configurationFile struct {
	config.Configuration
	Variables data.JSON   `json:"variables,omitzero" doc:"The names that may be written as ${NAME}, each with its default"`
	Tests     []data.JSON `json:"tests,omitempty" doc:"Scenarios for onset test"`
}

func configurationSchema() jsonSchema {
	registry := documentConfig("").Components.Schemas
	root := registry.Schema(reflect.TypeFor[configurationFile](), true, "")
	return jsonSchema{"https://json-schema.org/draft/2020-12/schema", "Onset configuration", root.Ref, &huma.Components{Schemas: registry}}
}
