package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

func TestExtra_InChromiumAPageFromTheBackForwardCacheIsLoadedAgain(t *testing.T) {
	s := newShop(t)
	s.Put("shop/sale/1", `{"note":"first"}`)
	b := s.browser(t, "admin")
	leaveAndComeBack := func(meanwhile func()) {
		b.Open("/records/of/shop/sale")
		web.Read[bool](b, `addEventListener('pageshow', e => localStorage.restored = e.persisted), localStorage.clear(), true`)
		b.Load(web.Press("Runs"))
		meanwhile()
		b.Do(web.Back())
	}

	leaveAndComeBack(func() { s.Put("shop/sale/1", `{"note":"second"}`) })
	b.Sees("second")
	require.Equal(t, "true", web.Read[string](b, `localStorage.restored ?? ''`), "the page came from the cache")

	leaveAndComeBack(func() { s.OK("DELETE /v1/sessions/"+s.Get("/v1/sessions").Text("items.0.id"), "") })
	b.Sees("Password")
	require.NotContains(t, b.Words(), "second")
}
