package enginetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// ApplyExample applies the onset.yaml in a folder of examples/.
func (c Client) ApplyExample(name string) Reply {
	_, here, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(here), "../../../examples", name, "onset.yaml"))
	require.NoError(c.T, err)
	var file any
	require.NoError(c.T, yaml.Unmarshal(text, &file))
	configuration, err := json.Marshal(file)
	require.NoError(c.T, err)
	return c.OK("POST /v1/apply", string(configuration))
}
