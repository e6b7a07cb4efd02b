package gmail

import (
	"context"
	"net/url"
	"time"
)

// candidate is a message that fires if the search finds it.
type candidate struct {
	ID       string    `json:"id"`
	Received time.Time `json:"received"`
}

// Gmail's search can take a while to know a new message, so it is asked again for so long.
const (
	searchLag  = 15 * time.Minute
	maxWaiting = 2000
)

// sift gives the messages that the search finds, and those that it may find later.
// History takes no search, so each hour in which one of them was received is searched.
func (b *mailbox) sift(ctx context.Context, ids []string, waiting []candidate) (matched []string, still []candidate, _ error) {
	for _, id := range ids {
		reply, err := b.message(ctx, id, "minimal")
		if err != nil {
			return nil, nil, err
		} else if reply != nil {
			waiting = append(waiting, candidate{id, receivedAt(reply).UTC()})
		}
	}
	searched, found := map[int64]bool{}, map[string]bool{}
	for _, c := range waiting {
		if hour := c.Received.Truncate(time.Hour); !searched[hour.Unix()] {
			if err := b.searchHour(ctx, hour, found); err != nil {
				return nil, nil, err
			}
			searched[hour.Unix()] = true
		}
		if found[c.ID] && len(matched) < batch {
			matched = append(matched, c.ID)
		} else if found[c.ID] || b.Now.Sub(c.Received).Abs() < searchLag && len(still) < maxWaiting {
			still = append(still, c)
		}
	}
	return matched, still, nil
}

func (b *mailbox) searchHour(ctx context.Context, hour time.Time, found map[string]bool) error {
	window := between(hour.Add(-time.Minute), hour.Add(time.Hour+time.Minute))
	for id, err := range b.list(ctx, url.Values{"q": {window + " " + b.searchText()}}) {
		if err != nil {
			return err
		}
		found[id] = true
	}
	return nil
}
