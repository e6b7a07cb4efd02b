package enginetest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// ApplyExample applies the onset.yaml in a folder of examples/.
func (c Client) ApplyExample(name string) Reply {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	require.NoError(c.T, err)
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "examples", name, "onset.yaml"))
	require.NoError(c.T, err)
	var file any
	require.NoError(c.T, yaml.Unmarshal(text, &file))
	configuration, err := json.Marshal(file)
	require.NoError(c.T, err)
	return c.OK("POST /v1/apply", string(configuration))
}
