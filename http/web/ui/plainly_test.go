package ui

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoMessageOfTheEngineNamesARouteInTheConsole(t *testing.T) {
	route, found := regexp.MustCompile(`(GET|PUT|POST|PATCH|DELETE) /v1/`), 0
	for _, folder := range []string{"domain", "handlers", "projections"} {
		require.NoError(t, filepath.WalkDir("../../../"+folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, "audit/verify.go") {
				return err // Only the command line verifies an export.
			}
			source, err := os.ReadFile(path)
			for line := range strings.Lines(string(source)) {
				if route.MatchString(line) && !strings.Contains(line, "// ") && !strings.Contains(line, `doc:"`) {
					found++
					assert.NotRegexp(t, route, Plainly(line), "%s needs an entry in rewordings", path)
				}
			}
			return err
		}))
	}
	require.Positive(t, found)
}

func TestARewordedMessageIsStillASentence(t *testing.T) {
	for message, want := range map[string]string{
		`there is no secret "key"; save it with PUT /v1/secrets/key`:                       `there is no secret "key"; save it under Workflows, Secrets`,
		"The module is switched off; switch it on with PUT /v1/connected-modules/{name}.":  "The module is switched off; switch it on under Modules.",
		`needs a language model; set one with PATCH /v1/workspace {"model": {"url": ...}}`: "needs a language model; set one under Settings",
		"status 404 from GET /v1/orders":                                                   "status 404 from GET /v1/orders",
	} {
		assert.Equal(t, want, Plainly(message))
	}
}
