package people_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/block"
	"github.com/onset-engine/onset/handlers/auth"
)

func countRows(e *enginetest.Engine, from string) (n int) {
	require.NoError(e.T, e.Node.Store.Pool.QueryRow(e.T.(*testing.T).Context(), `SELECT count(*) FROM onset.`+from).Scan(&n))
	return n
}

// busyWorkspace makes the workspace other, with a secret, a member, and so many records with unfinished runs.
func busyWorkspace(e *enginetest.Engine, records int) {
	other := newWorkspace(e.Client, "other")
	other.OK("PUT /v1/secrets/token", `{"value":"a secret's value"}`)
	other.OK("PATCH /v1/workspace", `{"timezone":"Europe/Berlin"}`)
	other.OK("PUT /v1/record-types/shop/sale", `{"fields":{"total":{"type":"number"}}}`)
	join(other, "ann", "viewer")
	other.Publish("invoice")
	other.OnSales("sales", "invoice")
	other.Numbered("shop/sale", records)
	e.WaitIdle()
}

func reopen(t *testing.T, e *enginetest.Engine) enginetest.Client {
	key, err := auth.RecoverKey(t.Context(), e.Node.Store, "other", access.KeyRequest{Name: "recovered", Role: access.Admin})
	require.NoError(t, err)
	return e.With(key.Token)
}

func awaitErasure(e *enginetest.Engine) {
	e.Eventually("the erasure is done", func() bool { return e.Get("/v1/workspaces/other/erasure").Text("status") == "done" })
}

// payloadsOfOther counts the payloads that the workspace other has in its log.
func payloadsOfOther(e *enginetest.Engine) int {
	return enginetest.Count(e.Rows(2), enginetest.HasPayloadOrSalt)
}

func requireOtherErased(e *enginetest.Engine) {
	require.Zero(e.T, payloadsOfOther(e))
	require.Zero(e.T, countRows(e, `records WHERE workspace = 2 AND payload IS NOT NULL`))
}

func TestADeletionErasesTheWorkspaceIfAskedAndGoesOnAfterARestart(t *testing.T) {
	e := newEngine(t)
	e.Put("shop/sale/1", `{"stays":true}`)
	busyWorkspace(e, 2500)
	e.Refused(409, "workspace_in_use", "POST /v1/workspaces/other/erase", "")
	e.Refused(409, "last_owner", "POST /v1/workspaces/default/erase", "")
	e.Refused(404, "unknown_task", "GET /v1/workspaces/other/erasure", "")

	e.OK("DELETE /v1/workspaces/other?erase=true", "")
	e.Restart()
	awaitErasure(e)

	requireOtherErased(e)
	require.Zero(t, countRows(e, `secrets WHERE workspace = 2`))
	require.Greater(t, enginetest.Count(e.Rows(2), eventstore.OfTypes("payloads.blanked")), 1, "it is paged")
	require.True(t, e.Get("/v1/records/shop/sale/1").Get("data.stays").Bool())
	other := reopen(t, e)
	other.VerifyChain()
	require.Empty(t, other.Get("/v1/records/shop/sale").Texts("items"))
	require.JSONEq(t, `["cancelled",true,null]`, other.Runs().Text("items.0.[status,erased,input]"))
	require.False(t, other.Get("/v1/workspace").Get("enabled").Bool())
	other.OK("PATCH /v1/workspace", `{"enabled":true}`)
	require.NotEmpty(t, other.Get("/v1/signing-secret").Text("secret"))
}

func TestADeletionKeepsTheDataUntilItIsErased(t *testing.T) {
	e := newEngine(t)
	busyWorkspace(e, 2500)

	e.OK("DELETE /v1/workspaces/other", "")
	e.WaitIdle()

	require.Equal(t, 2500, enginetest.Count(e.Rows(2), eventstore.OfTypes("run.finished")))
	byTheDeletion := func(r *block.Row) bool { return r.Type == "run.finished" && r.Actor != "onset:tasks" }
	require.LessOrEqual(t, enginetest.Count(e.Rows(2), byTheDeletion), 1000, "the deletion's own commit is bounded")
	require.Greater(t, payloadsOfOther(e), 2500)
	e.OK("POST /v1/workspaces/other/erase", "")
	awaitErasure(e)
	requireOtherErased(e)
	other := reopen(t, e)
	require.Equal(t, "UTC", other.OK("PATCH /v1/workspace", `{"enabled":true}`).Text("timezone"), "no catalog in memory brings a setting back")
	other.Put("shop/sale/new", `{"total":"no number"}`)
}

func TestAnErasureSparesWhatIsWrittenAfterTheWorkspaceIsOpenedAgain(t *testing.T) {
	e := newEngine(t)
	busyWorkspace(e, 3)
	e.Config.Roles.NoEngine = true
	e.Restart()
	e.OK("DELETE /v1/workspaces/other?erase=true", "")
	require.Equal(t, e.Get("/v1/workspaces/other/erasure").Text("id"), e.OK("POST /v1/workspaces/other/erase", "").Text("id"))
	other := reopen(t, e)
	other.Put("shop/sale/new", `{}`)
	e.Config.Roles.NoEngine = false
	e.Restart()

	awaitErasure(e)
	e.After(time.Minute)

	require.Equal(t, []string{"new"}, e.With(other.Key).Get("/v1/records/shop/sale").Texts("items.#.id"))
	require.Equal(t, 1, payloadsOfOther(e))
}
