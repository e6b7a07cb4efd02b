package yamljson_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/yamljson"
)

type step struct {
	ID string `json:"id"`
}

type definition struct {
	Steps []step `json:"steps"`
}

func TestDecodeLeavesOutTheMembersThatOnlyHoldAnchors(t *testing.T) {
	d, err := yamljson.Decode[definition]("x-step: &s {id: a}\nsteps: [*s]")

	require.NoError(t, err)
	require.Equal(t, definition{[]step{{"a"}}}, d)
}

func TestDecodeNamesTheLineOfAMistake(t *testing.T) {
	for text, line := range map[string]int{
		"steps:\n  - id: a\n  - id: [b]": 3,
		"steps:\n  - id: 010":            2,
		"steps: []\n---\nsteps: []":      3,
		"\n- a":                          2,
		"# nothing":                      0,
	} {
		_, err := yamljson.Decode[definition](text)
		refused, ok := errors.AsType[*refusal.Error](err)
		require.True(t, ok, text)
		require.Equal(t, line, refused.Line, text)
	}
}
