package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheFirstStartPrintsASignInLinkAndACommandMakesAnother(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve()
	status := func(link string) int {
		response, err := http.Get(link)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	first := s.server.await(`(http://\S+/sign-in/\S+)\n`)
	require.Equal(t, http.StatusOK, status(first))

	second := strings.TrimSpace(s.ok(s.offline("sign-in-link")...))

	require.Equal(t, http.StatusOK, status(second))
	require.Equal(t, http.StatusNotFound, status(first))
	s.stop()
	require.NotContains(t, s.serve().server.output(), "/sign-in/")
}
