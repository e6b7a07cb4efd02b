package extratest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// installClients does nothing under `make test-all`, which has installed the clients already.
var installClients = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	if output, err := exec.Command("make", "-C", root, "installed-clients").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w:\n%s", err, output)
	}
	return filepath.Join(root, ".tools", "clients"), nil
})

// Clients returns a folder in which the TypeScript and Python clients are installed from their packages. It holds
// node_modules, bin/python, and the conformance workers worker.mjs and worker.py.
func Clients(t testing.TB) string {
	t.Helper()
	Needs(t, "make", "node", "npm")
	dir, err := installClients()
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "installed")) // This makes Go's test cache notice a new installation.
	}
	if err != nil {
		t.Fatalf("the clients could not be installed; CONTRIBUTING.md says what they need: %v", err)
	}
	return dir
}
