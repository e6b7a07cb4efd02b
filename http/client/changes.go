package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"github.com/onset-engine/onset/domain/data"
)

// RecordChange is one write of a transaction. It has exactly one of Data, Merge and Delete.
type RecordChange struct {
	Reference
	Version JSON `json:"version,omitzero"` // the source's version: a number, or a time or text in quotes
	Data    JSON `json:"data,omitzero"`    // the whole record
	Merge   JSON `json:"merge,omitzero"`   // a merge patch
	Delete  bool `json:"delete,omitzero"`
}

// ChangeCounts says what a transaction did.
type ChangeCounts struct {
	Counts
	Deleted int `json:"deleted"`
}

// WriteChanges stores changes to records of any types as one transaction. The rules of each change see all of them.
func WriteChanges(ctx context.Context, c *Client, changes []RecordChange, options ...WriteOption) (ChangeCounts, error) {
	body, err := json.Marshal(struct {
		Changes []RecordChange `json:"changes"`
	}{changes}, data.Encoding)
	if err != nil {
		return ChangeCounts{}, err
	}
	return call[ChangeCounts](ctx, c, request{method: http.MethodPost, path: pathOf("changes"), query: url.Values{}, body: body}.with(options))
}
