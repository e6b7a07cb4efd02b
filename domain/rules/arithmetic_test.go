package rules

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/onset-engine/onset/domain/data"
)

func TestAFractionOfAnyLengthKeepsItsDigits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, fraction := rapid.StringMatching(`-?(0|[1-9][0-9]{7,8})`), rapid.StringMatching(`[0-9]{6,10}`)
		text := whole.Draw(t, "whole") + "." + fraction.Draw(t, "fraction")

		written, err := appendJSON(nil, numberValue(text))

		require.NoError(t, err)
		require.Equal(t, data.ParseNumber(text).String(), string(written))
	})
}
