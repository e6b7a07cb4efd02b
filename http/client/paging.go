package client

import (
	"context"
	"iter"
	"maps"
	"strconv"

	"github.com/onset-engine/onset/domain/data"
)

// The first page is small, because most callers stop early. Later pages grow to the API's limit.
const (
	firstPage   = 50
	largestPage = 1000
)

type page struct {
	Items []data.JSON `json:"items"`
	Next  string      `json:"next"`
}

// list yields a list's items in its order, and stops after the first error.
func list[T any](ctx context.Context, c *Client, path string, filter ...string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor, size := "", firstPage; ; size = min(4*size, largestPage) {
			query := queryOf("cursor", cursor, "limit", strconv.Itoa(size))
			maps.Copy(query, queryOf(filter...))
			p, err := call[page](ctx, c, get(path, query))
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, raw := range p.Items {
				if item, err := decode[T](raw); !yield(item, err) || err != nil {
					return
				}
			}
			if cursor = p.Next; cursor == "" {
				return
			}
		}
	}
}

// Collect reads up to limit items of a list. A limit of zero reads all items.
func Collect[T any](items iter.Seq2[T, error], limit int) (collected []T, _ error) {
	for item, err := range items {
		if err != nil {
			return collected, err
		}
		if collected = append(collected, item); len(collected) == limit {
			break
		}
	}
	return collected, nil
}
