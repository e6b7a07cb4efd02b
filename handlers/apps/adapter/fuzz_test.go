package adapter_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/handlers/apps/adapter"
)

func FuzzTheNextLinkIsFoundAmongOthers(f *testing.F) {
	f.Add("/items?page=2&ids=1,2", "/items?page=9", "last")
	f.Add("/a;b", "/c;rel=next", "prev")
	f.Add("/2", "/1", "next-archive")
	relation := regexp.MustCompile(`^[a-z][a-z0-9.-]*$`)
	f.Fuzz(func(t *testing.T, next, other, rel string) {
		if strings.ContainsAny(next+other, "<>") || !relation.MatchString(rel) || rel == "next" {
			return
		}
		for _, quote := range []string{"", `"`} {
			header := fmt.Sprintf(`<%s>; rel=%s, <%s>; rel=%s`, other, quote+rel+quote, next, quote+"next"+quote)
			require.Equal(t, next, adapter.Reply{Header: http.Header{"Link": {header}}}.NextLink())
		}
	})
}
