package property_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
)

// The newest sample's history, which has every type of event, is in the default workspace.
// The API refuses to delete that one, so the test appends the deletion itself.
func TestAnErasedWorkspaceWithEveryTypeOfEventCanBeReadAndRebuilt(t *testing.T) {
	stored := readSample(t, newestSample)
	e := enginetest.NewUnmigrated(t, func(e *enginetest.Engine) {
		e.Clock.Set(stored.At)
		e.Config.AllowNetwork, e.Config.Roles.NoEngine = nil, true
		e.SQL(stored.Dump)
	})
	require.NoError(t, e.Node.Store.Append(event.DefaultWorkspace, eventstore.Command{Actor: event.ActorOperator, Decide: func(tx *eventstore.Tx) error {
		before := tx.Position
		_ = tx.EmitAll(decide.EmptyWorkspace(configuration.Current(tx.Session)), nil)
		apps.Reconcile(tx, before)
		tx.Emit(task.Queue(task.WorkspaceErasure{}))
		return nil
	}}))
	e.Config.Roles.NoEngine = false
	e.Restart()
	e.Eventually("no payload and no secret is left", func() (done bool) {
		const query = `SELECT NOT EXISTS (SELECT 1 FROM onset.records WHERE workspace = 1 AND payload IS NOT NULL) AND NOT EXISTS (SELECT 1 FROM onset.secrets WHERE workspace = 1)`
		e.After(time.Hour)
		require.NoError(t, e.Node.Store.Pool.QueryRow(t.Context(), query).Scan(&done))
		return done && enginetest.Count(e.Rows(event.DefaultWorkspace), enginetest.HasPayloadOrSalt) == 0
	})

	e.Verify()
	e.EmptyDerivedTables()
	e.RebuildStopped()
	e.Start()
	e.WaitIdle()
	key, err := auth.RecoverKey(t.Context(), e.Node.Store, call.DefaultWorkspace, access.KeyRequest{Name: "recovered", Role: access.Owner})
	require.NoError(t, err)
	e.Key = key.Token
	e.VerifyChain()
	calls := []string{"GET /v1/overview", "GET /v1/audit/export?format=csv", "GET /v1/audit/events?limit=1000&type=workspace,workflow,trigger,account,app,record_type,module", "POST /v1/runs/retry"}
	for path := range stored.Replies {
		calls = append(calls, "GET /v1/"+path)
	}
	for _, name := range append(triggerNames, scheduleNames...) {
		calls = append(calls, "GET /v1/triggers/"+name+"/history", "GET /v1/triggers/"+name+"?as_of=100", "GET /v1/triggers/"+name+"/ticks")
	}
	for _, name := range workflowNames {
		calls = append(calls, "GET /v1/workflows/"+name+"/history", "GET /v1/workflows/"+name+"?as_of=100")
	}
	pages := []string{"/", "/runs", "/tasks", "/records", "/audit"}
	for _, run := range e.Runs().Get("items").Array() {
		require.True(t, run.Get("erased").Bool(), run.Raw)
		calls, pages = append(calls, "POST /v1/runs/"+run.Get("id").Str+"/rerun"), append(pages, "/runs/"+run.Get("id").Str)
		if activity := run.Get("cause.activity").Str; activity != "" {
			calls = append(calls, "GET /v1/activities/"+activity+"/explain")
		}
	}
	for _, call := range calls {
		reply := e.Send(call, "")
		require.Less(t, reply.Status, 500, "%s answered %s", call, reply.Body)
	}
	viewer := browsertest.SignedIn(e, "auditor")
	for _, page := range pages {
		viewer.Page(page)
	}
	e.WaitIdle()
}
