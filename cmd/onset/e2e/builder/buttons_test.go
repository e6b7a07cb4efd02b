package builder_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

func TestAMemberManagesTheirOwnLinkOnTheirSetupsPage(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/triggers/ask", `{"workflow":"invoice","kind":"public_form","per_member":true}`)
	member := web.SignedIn(e, "member")
	after := func(path, form string) string {
		require.Equal(t, http.StatusNoContent, member.Act("/workflows/invoice/setup"+path, form).Status)
		return member.Reads("/workflows/invoice/setup")
	}

	require.Contains(t, after("", "enabled=true"), "Anyone with the link may answer. Keep to members Revoke my link Type the answers yourself")
	require.Contains(t, after("/links/ask/members", ""), "Only members who are signed in may answer. Open to anyone")
	require.Contains(t, after("/links/ask/revoke", ""), "You have revoked your link. New link")
	require.Contains(t, after("", "enabled=true"), "You have revoked your link.")
	require.Contains(t, after("/links/ask/renew", ""), "Only members who are signed in may answer.")
	require.Contains(t, web.SignedIn(e, "admin").Reads("/triggers/ask"), "Each member's setup has a link of its own.")
}

func TestASignedTriggersPageNamesItsSecretsAndOffersNoToken(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/secrets/old", `{"value":"hush"}`)
	e.OK("PUT /v1/secrets/new", `{"value":"quiet"}`)
	admin := web.SignedIn(e, "admin")

	for secret, want := range map[string]string{`"new"`: "with the secret new", `["new","old"]`: "with the secret new or old"} {
		e.OK("PUT /v1/triggers/signed", `{"workflow":"invoice","kind":"api","signature":{"scheme":"github","secret":`+secret+`}}`)
		page := admin.Reads("/triggers/signed")
		require.Contains(t, page, want)
		require.NotContains(t, page, "Renew the token")
	}
}

func TestRunNowOnAThresholdsPageChecksIt(t *testing.T) {
	e := newShop(t)
	e.Put("ads/ad_metrics/1", `{"date":"`+e.Clock.Now().AddDate(0, 0, -2).Format(time.DateOnly)+`","ad_id":"a","spend":600}`)
	e.OK("PUT /v1/triggers/costly", `{"workflow":"invoice","kind":"threshold","connections":["ads"],"when":{"conditions":[{"field":"spend","op":"gt","value":500}]}}`)
	admin := web.SignedIn(e, "admin")

	require.Contains(t, admin.Page("/triggers/costly").Body, "/triggers/costly/check")
	require.Equal(t, http.StatusNoContent, admin.Act("/triggers/costly/check", "").Status)

	require.Equal(t, []string{"a"}, e.Runs().Texts("items.#.input.id"))
	e.OK("DELETE /v1/workflows/invoice", "")
	require.Contains(t, admin.Reads("/triggers"), "costly Workflow deleted")
}

func TestAFormForEachMemberDoesNotCallItsLinkRevoked(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/triggers/intake", `{"workflow":"invoice","kind":"public_form","per_member":true}`)

	page := web.SignedIn(e, "admin").Reads("/triggers/intake")

	require.Contains(t, page, "Each member's setup has a link of its own. New links for all")
}
