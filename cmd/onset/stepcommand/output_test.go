package stepcommand

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/run"
)

func TestAFailureKeepsTheWholeLastLinesThatTheServerStores(t *testing.T) {
	for name, last := range map[string]string{"short": "KeyError: 'é'", "long": "x" + strings.Repeat("é", 5000), "not UTF-8": strings.Repeat("\xff.", 5000)} {
		var tail logTail
		for n := range 1000 {
			tail.add(fmt.Sprintf("line %04d of the log", n))
		}
		tail.add(last)
		tail.add(" ")

		message := tail.failure("exit status 1").Error()

		require.Equal(t, message, data.Parse(run.Result{Message: message}.Payload()).Get("message").Str, name)
		require.Greater(t, len(message), maxFailureBytes-30, name)
		require.Regexp(t, `^exit status 1: .+\n\n(line \d{4} of the log\n)+line 0999 of the log\n.+$`, message, name)
		require.True(t, strings.HasSuffix(message, strings.TrimPrefix(strings.Split(message, "\n")[0], "exit status 1: ")), name)
	}
}
