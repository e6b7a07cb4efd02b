package lint

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the characters that are compared, and so the time that a comparison takes.
const longestName = 100

// Nearest returns the known name that differs least from a name, and reports whether a typing mistake could explain the difference.
func Nearest(name string, known []string) (nearest string, isNear bool) {
	fold := func(text string) string { return strings.ToLower(fmt.Sprintf("%.*s", longestName, text)) }
	least := math.MaxInt
	for _, other := range slices.Sorted(slices.Values(known)) {
		if distance := levenshtein.ComputeDistance(fold(name), fold(other)); distance < least {
			nearest, least = other, distance
		}
	}
	letters := func(text string) []rune { return slices.Sorted(slices.Values([]rune(fold(text)))) }
	isSwap := least == 2 && slices.Equal(letters(name), letters(nearest))
	return nearest, isSwap || least <= min(len(name)/4, 2) || least == 1 && len(name) > 1
}

// Suggestion returns the end of a message about an unknown name: a question that names a near one, or "".
func Suggestion(name string, known []string) string {
	if nearest, isNear := Nearest(name, known); isNear {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
