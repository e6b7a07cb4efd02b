package progress

import (
	"time"

	"github.com/tidwall/gjson"
)

// LagOf returns the milliseconds from a sale's creation until a time.
func LagOf(sale string, until time.Time) (float64, error) {
	text := gjson.Get(sale, "created_at").Str
	created, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		created, err = time.Parse("2006-01-02 15:04:05.999999Z07", text) // as PostgreSQL writes it
	}
	return until.Sub(created).Seconds() * 1000, err
}
