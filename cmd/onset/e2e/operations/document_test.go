package operations_test

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/http/api/reference"
)

// document is /openapi.json.
type document struct {
	t          require.TestingT
	operations map[string]operation
	schemas    *jsonschema.Compiler
}

type operation struct {
	gjson.Result
	id, method, path string
}

const documentURL = "urn:onset:openapi"

func readDocument(c enginetest.Client) document {
	served := c.With("").Get("/openapi.json")
	d := document{c.T, map[string]operation{}, jsonschema.NewCompiler()}
	for path, methods := range served.Get("paths").ForEach {
		for method, op := range methods.ForEach {
			d.operations[op.Get("operationId").Str] = operation{op, op.Get("operationId").Str, method.Str, path.Str}
		}
	}
	whole, err := jsonschema.UnmarshalJSON(strings.NewReader(served.Body))
	require.NoError(c.T, err)
	require.NoError(c.T, d.schemas.AddResource(documentURL, whole))
	return d
}

// match finds a call's operation, and the values of its path's parameters. A fixed segment wins over a parameter.
func (d document) match(call string) (found operation, parameters map[string]string) {
	call, _, _ = strings.Cut(call, "?")
	for _, op := range d.operations {
		if values, ok := op.match(call); ok && (found.id == "" || len(values) < len(parameters)) {
			found, parameters = op, values
		}
	}
	return found, parameters
}

func (op operation) match(call string) (map[string]string, bool) {
	want, got := strings.Split(strings.ToUpper(op.method)+" "+op.path, "/"), strings.Split(call, "/")
	values, matches := map[string]string{}, len(want) == len(got)
	for i := 0; matches && i < len(want); i++ {
		if name := strings.Trim(want[i], "{}"); name != want[i] {
			values[name] = got[i]
		} else {
			matches = want[i] == got[i]
		}
	}
	return values, matches
}

// check requires each example's request and reply to be as the document says.
func (d document) check(examples map[string][]reference.Example) {
	for id, some := range examples {
		for _, x := range some {
			op := d.operations[id]
			assert.True(d.t, op.Get(fmt.Sprint("responses.", x.Status)).Exists(), "%s answers %d", id, x.Status)
			d.validate(op, "requestBody", x.Request)
			d.validate(op, fmt.Sprint("responses/", x.Status), x.Reply)
		}
	}
}

func (d document) validate(op operation, part string, body *reference.Body) {
	if body == nil {
		return
	}
	token := func(text string) string { return url.PathEscape(strings.ReplaceAll(text, "/", "~1")) }
	schema, err := d.schemas.Compile(fmt.Sprintf("%s#/paths/%s/%s/%s/content/%s/schema", documentURL, token(op.path), op.method, part, token(body.MediaType)))
	if err == nil {
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(body.Value))
		err = schema.Validate(value)
	}
	assert.NoError(d.t, err, "%s %s", op.id, part)
}
