package core_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
)

// apiOnly returns an engine in which only the test's own requests commit.
func apiOnly(t *testing.T) *enginetest.Engine {
	e := enginetest.Invoicing(t)
	e.Stop()
	e.Config.Roles.NoEngine = true
	e.Start()
	return e
}

func withEngine(e *enginetest.Engine) {
	e.Config.Roles.NoEngine = false
	e.Restart()
}

func TestABacklogThatPassesItsLimitWithinOneCommitIsNotOld(t *testing.T) {
	e := apiOnly(t)
	defer withEngine(e)
	e.Numbered("shop/other", 10)

	require.NoError(t, e.Node.Store.Append(event.DefaultWorkspace, eventstore.Command{Decide: func(tx *eventstore.Tx) error {
		unread := tx.Position - tx.Reached(evaluator.Name)
		if tx.Overdue(evaluator.Name, unread) != 0 {
			t.Error("a backlog at its limit is overdue")
		}
		tx.Emit(event.Pending{Data: &event.RequestAnswered{Key: event.Key{1}, Result: []byte("{}")}})
		if age := tx.Overdue(evaluator.Name, unread); age <= 0 || age > enginetest.Patience {
			t.Errorf("the backlog is said to be %s old", age)
		}
		return nil
	}}))
}

func TestARepeatedRequestIsAnsweredAfterACommit(t *testing.T) {
	e := apiOnly(t)
	defer withEngine(e)
	lastCommit := func() string { return e.Database().Text(`SELECT xmin::text FROM onset.heads WHERE workspace = 1`) }
	e.OK("PUT /v1/records/shop/other/1", `{}`, "Idempotency-Key", "once")
	e.Restart()
	before := lastCommit()

	e.OK("PUT /v1/records/shop/other/1", `{}`, "Idempotency-Key", "once")

	require.NotEqual(t, before, lastCommit())
}
