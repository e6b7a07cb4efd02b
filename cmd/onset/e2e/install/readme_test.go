package install_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// startDemo is what make run does once it has built.
const startDemo = "bin/onset serve --demo"

// prelude has a script wait for a condition, and stop its jobs when it ends, the latest first.
const prelude = `
await() { for _ in $(seq 1200); do "$@" && return; sleep 0.1; done; echo "waited in vain for: $*"; return 1; }
top=$PWD
finish() {
	local status=$?
	for job in $(jobs -p | tac); do kill "$job" && wait "$job" || status=1; done
	"$top/examples/shop/database.sh" stop || status=1
	cat "$HOME/server.log"
	exit "$status"
}
trap finish EXIT
`

// quickStart runs every command of README.md but those that build.
func quickStart(t *testing.T, s shell) {
	commands := slices.DeleteFunc(fences(t, "README.md", "sh"), func(fence string) bool { return strings.HasPrefix(fence, "make ") })

	printed := s.run(t, prelude+`bin/onset version
		`+startDemo+` > "$HOME/server.log" 2>&1 &
		await grep -qs Ctrl-C "$HOME/server.log"
		eval "$(grep 'export ONSET_URL' "$HOME/server.log")"
		`+strings.Join(commands, "")+`
		invoiced() { test "$(onset runs --workflow invoice --status succeeded --json | grep -c sent)" = 2; }
		await invoiced
		packed() { test "$(onset runs --workflow pack --status succeeded --json | grep -c packed)" = 1; }
		await packed
		onset explain app/orders/2
		onset connections check app
		await grep -q 'signature verified: M 5.1' "$HOME/server.log"`)

	require.True(t, strings.HasPrefix(printed, "onset "+version+"\n"), printed)
	for _, want := range []string{
		"mag: 0.96 → 5.1", `record.type = "explosion"`, "Imported 4 records: 4 created", "1 gained, 0 lost", `"status":"settled"`,
		"The connection app is streaming.", "paid-orders", "did not fire (discarded)", "The check found no problem.",
	} {
		require.Contains(t, printed, want)
	}
	for line := range strings.Lines(fences(t, "README.md", "text")[0]) {
		shown, _, _ := strings.Cut(line, " run ") // an id follows
		require.Contains(t, strings.Join(strings.Fields(printed), " "), strings.Join(strings.Fields(shown), " "))
	}
}

func TestTheREADMEShowsTheRulesThatItApplies(t *testing.T) {
	require.Equal(t, []string{read(t, "examples/shop/onset.yaml"), read(t, "examples/invoices/onset.yaml")}, fences(t, "README.md", "yaml"))
}
