package people_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/auth"
)

func TestAnOwnerMakesAWorkspaceWithAnAdminKey(t *testing.T) {
	e := newEngine(t)
	e.Publish("invoice")

	other := newWorkspace(join(e.Client, "boss", "owner").Client, "other")

	require.JSONEq(t, `["other","admin"]`, other.Get("/v1/me").Get("[workspace,role]").Raw)
	require.Empty(t, other.Get("/v1/workflows").Texts("items"))
	other.Refused(403, "forbidden", "POST /v1/keys", `{"name":"up","role":"owner"}`)
}

func TestAnOwnerOfAnotherWorkspaceOwnsThatAlone(t *testing.T) {
	e := newEngine(t)
	newWorkspace(e.Client, "other")

	key, err := auth.RecoverKey(t.Context(), e.Node.Store, "other", access.KeyRequest{Name: "recovered", Role: access.Owner})

	require.NoError(t, err)
	e.With(key.Token).Refused(403, "forbidden", "POST /v1/workspaces", `{"name":"third"}`)
	e.With(key.Token).Refused(403, "forbidden", "PUT /v1/modules/common", module)
}

func TestATakenNameIsRefusedEveryTime(t *testing.T) {
	e := newEngine(t)
	const call, body = "POST /v1/workspaces", `{"name":"other"}`
	require.NotEmpty(t, e.OK(call, body, "Idempotency-Key", "first").Text("key"))

	requireNoEvent(e, func() {
		require.JSONEq(t, body, e.OK(call, body, "Idempotency-Key", "first").Body)
		e.Refused(409, "workspace_exists", call, body, "Idempotency-Key", "second")
		e.Refused(409, "workspace_exists", call, body, "Idempotency-Key", "second")
		e.Refused(409, "workspace_exists", call, `{"name":"default"}`)
	})
}

func TestAWorkspaceKeepsSomeoneInCharge(t *testing.T) {
	e := newEngine(t)
	other := newWorkspace(e.Client, "other")
	e.Refused(409, "last_owner", "DELETE /v1/keys/"+e.Get("/v1/me").Text("id"), "")
	first := "DELETE /v1/keys/" + other.Get("/v1/me").Text("id")
	other.Refused(409, "last_admin", first, "")

	admin := join(other, "heir", "admin")
	other.OK(first, "")

	admin.Refused(409, "last_admin", "PATCH /v1/members/"+admin.id, `{"role":"viewer"}`)
	admin.Refused(409, "last_admin", "DELETE /v1/members/"+admin.id, "")
}

func TestAMemberSignsInToTheirOwnWorkspaceAlone(t *testing.T) {
	e := newEngine(t)

	member := join(newWorkspace(e.Client, "other"), "ana", "viewer")

	require.Equal(t, "other", member.Get("/v1/workspace").Text("name"))
	e.Refused(401, "unauthenticated", "POST /v1/sessions", credentials("default", "ana", password))
}

func TestATriggerActsOnEverythingWhoeverMadeIt(t *testing.T) {
	e := newEngine(t)
	maker, other := join(e.Client, "maker", "admin"), newWorkspace(e.Client, "other")
	maker.Publish("invoice")
	maker.OnSales("sales", "invoice")
	e.OK("DELETE /v1/members/"+maker.id, "")

	e.Put("shop/sale/1", `{}`)
	newKey(e.Client, "ingest").Put("shop/sale/2", `{}`)
	join(e.Client, "colleague", "admin").Put("shop/sale/3", `{}`)
	other.Put("shop/sale/4", `{}`)
	e.WaitIdle()

	require.ElementsMatch(t, []string{"1", "2", "3"}, e.Runs().Texts("items.#.input.input_object.id"))
	require.Empty(t, other.Runs().Texts("items"))
}
