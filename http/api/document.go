package api

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/kinds"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/api/reference"
)

// RolesExtension lists, on each operation of the OpenAPI document, the roles that may call it.
const RolesExtension = "x-roles"

const schemaPrefix = "#/components/schemas/"

func documentConfig(version string) huma.Config {
	registry := huma.NewMapRegistry(schemaPrefix, schemaName)
	alias[data.JSON, anyJSON](registry)
	alias[event.ID, string](registry)
	alias[times.Duration, string](registry)
	alias[workflow.StepDefinition, anyStep](registry)
	alias[trigger.Definition, anyTriggerDefinition](registry)
	alias[sender.SecretNames, nameOrNames](registry)
	alias[config.Trigger, anyTrigger](registry)
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0", OnAddOperation: []huma.AddOpFunc{describeBody, describe}, Tags: reference.Sections(),
			Info: &huma.Info{Title: "Onset", Version: version, Description: reference.Introduction()},
			Components: &huma.Components{
				Schemas: registry,
				SecuritySchemes: map[string]*huma.SecurityScheme{
					"key":          {Type: "http", Scheme: "bearer", Description: "An API key or a session's token, which decides the workspace"},
					"triggerToken": {Type: "http", Scheme: "bearer", Description: "An API trigger's own token"},
				},
			},
		},
		OpenAPIPath: "/openapi", DefaultFormat: "application/json", RejectUnknownQueryParameters: true,
		Formats: map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat},
	}
}

func alias[T, As any](r huma.Registry) {
	r.RegisterTypeAlias(reflect.TypeFor[T](), reflect.TypeFor[As]())
}

type anyJSON struct{}

func (anyJSON) Schema(huma.Registry) *huma.Schema { return &huma.Schema{} }

type nameOrNames struct{}

func (nameOrNames) Schema(huma.Registry) *huma.Schema {
	name := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{name, {Type: huma.TypeArray, Items: name}}}
}

type anyStep struct{}

func (anyStep) Schema(r huma.Registry) *huma.Schema {
	return oneOfKinds[workflow.StepDefinition](r, "StepDefinition", workflow.StepKinds)
}

type anyTriggerDefinition struct{}

func (anyTriggerDefinition) Schema(r huma.Registry) *huma.Schema {
	return oneOfKinds[struct{ trigger.Definition }](r, "TriggerDefinition", trigger.Kinds)
}

type anyTrigger struct{}

func (anyTrigger) Schema(r huma.Registry) *huma.Schema {
	return oneOfKinds[config.Trigger](r, "Trigger", trigger.Kinds)
}

// oneOfKinds describes an object that has common fields and the fields of its kind. It registers the schema once,
// under the given name.
func oneOfKinds[Common, Settings, Traits any](r huma.Registry, name string, family kinds.Family[Settings, Traits]) *huma.Schema {
	reference := &huma.Schema{Ref: schemaPrefix + name}
	if r.Map()[name] != nil {
		return reference
	}
	choice := &huma.Schema{}
	r.Map()[name] = choice
	for _, kind := range family {
		schema, own := huma.SchemaFromType(r, reflect.TypeFor[Common]()), huma.SchemaFromType(r, reflect.TypeOf(kind.New()))
		admitNulls(r, schema, reflect.TypeFor[Common]())
		maps.Copy(schema.Properties, own.Properties)
		delete(schema.Properties, "Settings")
		schema.Title, schema.Required = kind.Name, slices.DeleteFunc(slices.Concat(schema.Required, own.Required), func(name string) bool { return name == "Settings" })
		schema.Properties["kind"] = &huma.Schema{Type: huma.TypeString, Enum: []any{kind.Name}}
		choice.OneOf = append(choice.OneOf, schema)
	}
	return reference
}

func requestBody[B any](s *Server) *huma.RequestBody {
	schema := &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true}
	switch any(*new(B)).(type) {
	case none:
		return nil
	case rawBody:
	default:
		schema = schemaOf[B](s)
	}
	return &huma.RequestBody{Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}
}

func schemaOf[T any](s *Server) *huma.Schema {
	return s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

var sections = map[string]string{
	"records": "Records", "record-types": "Records", "syncs": "Records", "search": "Records", "workflows": "Workflows", "runs": "Runs", "incidents": "Runs", "tasks": "Tasks",
	"triggers": "Triggers", "activities": "Triggers", "waits": "Triggers", "sweep": "Triggers", "schedules": "Triggers",
	"forms": "Triggers", "setups": "People", "me": "People", "members": "People", "sessions": "People", "sign-in-links": "People",
	"modules": "Modules", "connected-modules": "Modules", "audit": "Audit", "projections": "Operations", "status": "Operations", "metrics": "Operations",
	"changes": "Records", "connections": "Connections", "idempotency-keys": "Operations", "accounts": "Apps", "consents": "Apps", "providers": "Apps", "sources": "Apps",
}

func (s *Server) operation(rt route, body *huma.RequestBody, options []func(*huma.Operation)) huma.Operation {
	method, path, _ := strings.Cut(rt.call, " ")
	section, named := sections[strings.Split(strings.TrimPrefix(path, "/v1"), "/")[1]]
	if !named {
		section = "Workspace"
	}
	op := huma.Operation{
		Method: method, Path: path, OperationID: rt.id, Summary: rt.summary, Tags: []string{section}, RequestBody: body,
		Security: []map[string][]string{{"key": {}}}, Extensions: map[string]any{RolesExtension: rt.may},
		Middlewares: huma.Middlewares{s.admit(rt.may)},
	}
	for _, option := range options {
		option(&op)
	}
	op.Metadata, op.RequestBody = map[string]any{bodyKey: op.RequestBody}, nil
	return op
}

// bodyKey is the metadata key that hides a body's description from huma until the route is registered. Otherwise huma
// would read the body itself, and round its numbers.
const bodyKey = "body"

func describeBody(_ *huma.OpenAPI, op *huma.Operation) {
	if body, kept := op.Metadata[bodyKey].(*huma.RequestBody); kept {
		op.RequestBody = body
	}
}

// streams documents a reply that is not JSON.
func streams(mediaTypes ...string) func(*huma.Operation) {
	return func(op *huma.Operation) {
		op.DefaultStatus, op.Responses = http.StatusOK, map[string]*huma.Response{"200": {Description: "OK", Content: textAs(mediaTypes)}}
	}
}

// alsoTakes documents bodies that are not JSON.
func alsoTakes(mediaTypes ...string) func(*huma.Operation) {
	return func(op *huma.Operation) {
		item := op.RequestBody.Content["application/json"].Schema
		op.RequestBody.Content = textAs(mediaTypes)
		op.RequestBody.Content["application/json"] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeArray, Items: item}}
	}
}

func textAs(mediaTypes []string) map[string]*huma.MediaType {
	content := map[string]*huma.MediaType{}
	for _, mediaType := range mediaTypes {
		content[mediaType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	}
	return content
}
