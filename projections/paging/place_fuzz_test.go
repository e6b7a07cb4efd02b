package paging_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/projections/paging"
)

func FuzzAPlaceIsRefusedOrFitsTheDatabaseAndReadsBackTheSame(f *testing.F) {
	f.Add(*paging.Place{Due: time.Unix(1e9, 0), Position: 7, Name: "a_b"}.Cursor())
	f.Add("0_0_")
	f.Add("1_2_00ff")
	f.Fuzz(func(t *testing.T, cursor string) {
		place, err := paging.ParsePlace(cursor)
		if err != nil {
			require.ErrorContains(t, err, "cursor")
		} else if cursor != "" {
			require.Equal(t, cursor, *place.Cursor())
			require.True(t, utf8.ValidString(place.Name) && !strings.Contains(place.Name, "\x00") && place.Due.Year() <= 9999, "%+v", place)
		}
	})
}
