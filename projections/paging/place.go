package paging

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/onset-engine/onset/domain/event"
)

// Place is an item's place in a list that is ordered by due time, soonest first. The zero value comes before every item.
type Place struct {
	Due      time.Time
	Position event.Position
	Name     string
}

// Compare orders two places.
func (p Place) Compare(other Place) int {
	return cmp.Or(p.Due.Compare(other.Due), cmp.Compare(p.Position, other.Position), cmp.Compare(p.Name, other.Name))
}

// Cursor returns the cursor of the page that follows the place.
func (p Place) Cursor() *string {
	return new(fmt.Sprintf("%d_%d_%x", p.Due.UnixMicro(), p.Position, p.Name))
}

// ParsePlace reads a cursor, which is empty for the first page.
func ParsePlace(cursor string) (p Place, _ error) {
	if cursor == "" {
		return p, nil
	}
	var micros int64
	_, _ = fmt.Sscanf(cursor, "%d_%d_%x", &micros, &p.Position, &p.Name) // the name may be empty; the comparison below finds any fault
	if p.Due = time.UnixMicro(micros); *p.Cursor() != cursor || micros < 0 || p.Due.Year() > 9999 || !utf8.ValidString(p.Name) || strings.ContainsRune(p.Name, 0) {
		return p, errCursor()
	}
	return p, nil
}
