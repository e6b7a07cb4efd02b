package api

import (
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/connections"
	"github.com/onset-engine/onset/handlers/search"
)

// schemaNames gives public names to the types whose Go names make sense only with their package.
// Clients are generated from these names, so they never change.
var schemaNames = strings.NewReplacer(
	goName[access.MemberSession](), "Session",
	goName[connections.Message](), "SetAsideMessage",
	goName[module.Choice](), "ModuleChoice",
	goName[module.Connection](), "ConnectedModule",
	goName[module.Definition](), "ModuleDefinition",
	goName[provider.Event](), "AppEvent",
	goName[provider.Item](), "AppItem",
	goName[search.Errors](), "WhereErrors",
	goName[search.Match](), "SearchMatch",
	goName[search.Records](), "ListRecord",
	goName[search.Timeline](), "ListEntry",
	goName[task.Progress](), "TaskProgress",
	goName[workflow.Definition](), "WorkflowDefinition",
)

func goName[T any]() string { return qualifiedName(reflect.TypeFor[T]()) }

func qualifiedName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// schemaName names a type in the OpenAPI document. The hint is used for a type that has no name of its own.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Name() != "" {
		hint = schemaNames.Replace(qualifiedName(t))
	}
	return huma.DefaultSchemaNamer(reflect.TypeFor[struct{}](), hint)
}
