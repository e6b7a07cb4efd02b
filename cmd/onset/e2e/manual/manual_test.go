// Package manual_test runs the examples in docs/.
//
// An example is an sh fence whose first line is "# example". Those of a page run
// in order in one bash, against an engine of their own at $ONSET_URL with
// $ONSET_API_KEY; $RECEIVER_URL is a server that answers 200. They may name no
// other address, and every call with curl must be answered 2xx. The program
// onset is on the PATH, and a fence whose first line is "# file: NAME" is saved
// before the next example.
//
// A fence right after an example shows its reply. In json, each value must be
// printed, in order, and objects may leave members out. In any other format each
// line must be. An ellipsis, …, stands for any text.
package manual_test

import (
	"bytes"
	"context"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/extratest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// prelude has curl note each status, which a pipe or a variable could hide.
const prelude = `set -euo pipefail
curl() { command curl -q --noproxy '*' --proto =http -w '%{stderr}answered %{http_code} to %{method} %{url}\n' "$@"; }
`

// between parts the examples' output. It is ASCII's record separator, which next prints.
const (
	between = "\x1e"
	next    = "printf '" + between + "'; printf '" + between + "' >&2\n"
)

var unsuccessful = regexp.MustCompile(`(?m)^answered [^2].*`)

func TestExtra_Examples(t *testing.T) {
	docs, binaries := os.DirFS("../../../../docs"), buildOnset(t)
	require.NoError(t, fs.WalkDir(docs, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".md" {
			return err
		}
		page, err := fs.ReadFile(docs, name)
		if examples := examplesOf(string(page)); examples != nil {
			t.Run(name, func(t *testing.T) { check(t, examples, binaries) })
		}
		return err
	}))
}

func check(t *testing.T, examples []example, binaries string) {
	t.Parallel()
	script := prelude
	for _, x := range examples {
		require.NotRegexp(t, `https?://`, x.script, "line %d: use $ONSET_URL or $RECEIVER_URL", x.line)
		script += next + x.script
	}

	outputs, notes, err := run(t, script, binaries+":"+os.Getenv("PATH"))

	for i, x := range examples[:len(outputs)] {
		require.Empty(t, unsuccessful.FindString(notes[i]), "line %d printed:\n%s", x.line, outputs[i])
		if i == len(outputs)-1 {
			require.NoError(t, err, "line %d printed:\n%s\n%s", x.line, outputs[i], notes[i])
		}
		require.Empty(t, x.missing(outputs[i]), "line %d printed:\n%s", x.line, outputs[i])
	}
	require.Len(t, outputs, len(examples), "the script ended early: %v", err)
}

// run gives what each example that began has printed, to stdout and to stderr.
func run(t *testing.T, script, path string) (outputs, notes []string, _ error) {
	extratest.Needs(t, "bash", "curl", "jq")
	e, receiver := enginetest.New(t, (*enginetest.Engine).DetectIncidents), enginetest.NewReceiver(t, func(w http.ResponseWriter, call enginetest.Call, _ int) {
		if call.URL.Path == "/broken" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), enginetest.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	bash := exec.CommandContext(ctx, "bash", "-c", script)
	bash.Dir, bash.Stdout, bash.Stderr, bash.WaitDelay = t.TempDir(), &stdout, &stderr, time.Second
	bash.Env = append(servicesFor(t, script), "PATH="+path, "HOME="+bash.Dir, "ONSET_URL="+e.URL, "ONSET_API_KEY="+e.Key, "RECEIVER_URL="+receiver.URL)
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, bash.Start())
	err := bash.Wait()
	_ = syscall.Kill(-bash.Process.Pid, syscall.SIGTERM) // A page that failed may have left a worker or a node running.
	return strings.Split(stdout.String(), between)[1:], strings.Split(stderr.String(), between)[1:], err
}

func TestExtra_ARefusalIsNoticedThoughItsReplyIsDropped(t *testing.T) {
	t.Parallel()

	_, notes, err := run(t, prelude+next+`reply=$(curl -s "$ONSET_URL/v1/runs")`, os.Getenv("PATH"))

	require.NoError(t, err)
	require.Contains(t, unsuccessful.FindString(notes[0]), "answered 401 to GET")
}
