package operations_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/http/client/typegen"
)

func TestTheTypesOfTheClientsAreCurrent(t *testing.T) {
	t.Parallel()
	document := enginetest.New(t).Get("/openapi.json")
	for _, language := range []typegen.Language{typegen.TypeScript, typegen.Python} {
		file := "../../../../http/client/" + language.File
		want, err := language.Generate(document.Result)
		require.NoError(t, err)
		if *update {
			require.NoError(t, os.WriteFile(file, []byte(want), 0o644))
		}
		got, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, want, string(got), "a route that the clients call has changed; run make client-types")
	}
}
