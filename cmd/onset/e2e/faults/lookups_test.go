package faults_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/lookup"
)

// If it kept only the first, an evaluator whose reads are slow would read a whole page's records for each single activity.
func TestABatchThatSpendsItsTimeOnLookupsKeepsAllThatItLookedUp(t *testing.T) {
	const evaluations, budget = 10, time.Second
	e := invoicing(t)

	kept, err := eventstore.Ask(t.Context(), e.Node.Store, event.DefaultWorkspace, func(s *eventstore.Session) (int, error) {
		reader, tries := lookup.In(s), 0
		return reader.Batch(evaluations, budget, func(i int) {
			reader.AsOf(lookup.Now).Record(event.Key{1, byte(i)})
			if tries++; tries == evaluations {
				time.Sleep(budget)
			}
		}), nil
	})

	require.NoError(t, err)
	require.Equal(t, evaluations, kept)
}
