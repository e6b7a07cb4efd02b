package install_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var setting = regexp.MustCompile(`(ONSET_\w+)(?:=|: )"?([^\s"]+)`)

// deployments starts Onset with the variables that the files set. What names a place
// on the machine, or a key, stays the test's own, and must only be a variable that Onset reads.
func deployments(t *testing.T, installed string) {
	s := userShell(t, installed, nil)
	known := s.run(t, "bin/onset serve --help") + " $ONSET_API_KEY) $ONSET_SECRET_KEY)"
	for _, file := range []string{"Dockerfile", "compose.yaml", "onset.service"} {
		settings := setting.FindAllStringSubmatch(read(t, "examples/deploy/"+file), -1)
		require.NotEmpty(t, settings, file)
		for _, set := range settings {
			require.Contains(t, known, "$"+set[1]+")", file)
			if !strings.ContainsAny(set[2], "/:$") {
				s.env = append(s.env, set[1]+"="+set[2])
			}
		}
	}

	printed := s.run(t, prelude+`bin/onset serve > "$HOME/server.log" 2>&1 &
		await grep -qs 'has started' "$HOME/server.log"
		curl -fsS "$(sed -n 's/^Onset is listening on //p' "$HOME/server.log")/readyz"`)

	require.Contains(t, printed, `{"status":"ok"}`)
	require.Contains(t, printed, `"msg":"the node is stopping"`)
}
