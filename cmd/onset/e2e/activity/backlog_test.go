package activity_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
)

func TestABacklogWithLookupsIsEvaluatedInFullCommits(t *testing.T) {
	const activities, looksUp = 4000, `"discard_if":"blank(lookup('crm/client', activity.ref.id))"`
	e := invoicing(t, looksUp)
	for _, name := range []string{"second", "third"} {
		e.OK("PUT /v1/triggers/"+name, `{"workflow":"invoice","kind":"activity","connection":"shop","type":"sale",`+looksUp+`}`)
	}

	e.Numbered("shop/sale", activities)
	e.WaitIdle()

	rows := e.Rows(event.DefaultWorkspace)
	require.Equal(t, 3*activities, enginetest.Count(rows, eventstore.OfTypes("activity.discarded")))
	require.Less(t, enginetest.Count(rows, eventstore.OfTypes("reactor.advanced")), 50)
}
