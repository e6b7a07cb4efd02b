// Package install_test installs Onset outside the checkout as a user would, and
// runs the commands of README.md with what it got.
package install_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const root = "../../../.."

// patience allows for compiling everything on a busy machine.
const patience = 9 * time.Minute

// shell runs scripts in a folder, with some variables.
type shell struct {
	dir  string
	env  []string
	user *syscall.Credential // nil for the test's own
}

// run gives all that the script printed. A script that outlasts the patience is ended with what it started.
func (s shell) run(t *testing.T, script string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	bash.Dir, bash.Env, bash.WaitDelay = s.dir, s.env, time.Minute
	bash.SysProcAttr = &syscall.SysProcAttr{Credential: s.user, Setpgid: true}
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGTERM) }
	output, err := bash.CombinedOutput()
	require.NoError(t, err, "%s\nprinted:\n%s", script, output)
	return string(output)
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(root + "/" + name)
	require.NoError(t, err)
	return string(text)
}

// fences gives a page's code in one language.
func fences(t *testing.T, page, language string) (all []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(read(t, page), -1) {
		all = append(all, match[1])
	}
	return all
}
