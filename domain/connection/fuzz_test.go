package connection_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/connection"
)

func FuzzATableIsNamedAsItWasQuoted(f *testing.F) {
	f.Add(`a.b`, `"c"`)
	f.Add(`Shop`, `order"."items`)
	f.Fuzz(func(t *testing.T, schema, name string) {
		quoted := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
		gotSchema, gotName := connection.Table{Table: quoted(schema) + "." + quoted(name)}.Names()
		require.Equal(t, []string{schema, name}, []string{gotSchema, gotName})
		gotSchema, gotName = connection.Table{Table: quoted(name)}.Names()
		require.Equal(t, []string{"public", name}, []string{gotSchema, gotName})
	})
}
