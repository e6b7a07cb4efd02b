package api

import (
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"
	"github.com/swaggest/swgui"
	"github.com/swaggest/swgui/v5emb"

	"github.com/onset-engine/onset/http/api/reference"
)

// docsPolicy stops the docs page from loading or sending anything elsewhere, because users enter their keys on that
// page.
const docsPolicy = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"

// docs serves the OpenAPI document as a page. The page is public, because it holds no workspace's data.
//
// The module swgui holds Swagger UI without its notices. So `make dist` ships those in reference/swagger-ui-*, which
// come from the npm package swagger-ui-dist and must follow the version in swgui.
func (s *Server) docs() {
	page := adaptor.HTTPHandler(v5emb.NewHandlerWithConfig(swgui.Config{
		Title: "Onset", SwaggerJSON: "/openapi.json", BasePath: "/docs/", SettingsUI: map[string]string{"filter": "true"},
	}))
	for _, path := range []string{"/docs", "/docs/*"} {
		s.app.Get(path, func(c *fiber.Ctx) error {
			c.Set(fiber.HeaderContentSecurityPolicy, docsPolicy)
			return page(c)
		})
	}
}

// describe adds to an operation what all operations share, and then the operation's description and examples.
func describe(document *huma.OpenAPI, op *huma.Operation) {
	if op.Method == http.MethodPost && op.Security != nil && op.OperationID != claimRoute {
		op.Parameters = append(op.Parameters, &huma.Param{
			Name: idempotencyHeader, In: "header", Schema: &huma.Schema{Type: huma.TypeString},
			Description: "A repeat with the same key takes no effect, and gets the first result",
		})
	}
	problem := document.Components.Schemas.Schema(reflect.TypeFor[Problem](), true, "")
	op.Responses["default"] = &huma.Response{Description: "A refusal", Content: map[string]*huma.MediaType{problemType: {Schema: problem}}}
	reference.Describe(op)
}
