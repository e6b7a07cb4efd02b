package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/exit"
)

func TestAKeyIsMadeWithAnExpiryListedAndRevoked(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()

	made := gjson.Parse(s.ok("keys", "create", "--role", "viewer", "--name", "ci", "--expires-at", "90d", "--json"))
	recovered := gjson.Parse(s.ok(s.offline("keys", "create", "--expires-at", "2100-01-01T00:00:00Z", "--json")...))

	require.WithinDuration(t, time.Now().Add(90*24*time.Hour), made.Get("expires_at").Time(), time.Hour)
	require.Equal(t, "2100-01-01T00:00:00Z", recovered.Get("expires_at").Str)
	require.Regexp(t, made.Get("id").Str+` +ci +viewer +\d{4}-`, s.ok("keys", "list"))
	require.Equal(t, 1, strings.Count(s.ok("keys", "list"), "never"))
	require.Contains(t, s.fails(exit.Usage, "keys", "create", "--role", "viewer", "--expires-at", "soon"), "how long from now")

	s.ok("keys", "revoke", made.Get("id").Str)
	s.with("ONSET_API_KEY="+made.Get("key").Str).fails(exit.Denied, "runs")
}
