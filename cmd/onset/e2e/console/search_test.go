package console_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

// withAnn adds a client, and a sale that refers to her.
func (s shop) withAnn() shop {
	s.OnSales("sales", "invoice", `"discard_if":"record.status == 'open'"`)
	s.OK("PUT /v1/record-types/shop/sale", `{"version_field":"v","fields":{"client":{"references":"crm/client"}}}`)
	s.Put("crm/client/c7", `{"email":"ann@example.com","name":"Ann"}`)
	s.Put("shop/sale/1", `{"client":"c7","status":"open"}`)
	s.WaitIdle()
	s.Put("shop/sale/1", `{"client":"c7","status":"paid"}`)
	return s
}

func TestExtra_InChromiumARecordIsFoundByKeyboard(t *testing.T) {
	s := newShop(t).withAnn()
	var lines []string
	for n := range 20_000 {
		lines = append(lines, fmt.Sprintf(`{"id":"v%d","page":%d}`, n, n%300))
	}
	s.Batch("web/visit", lines...)
	s.Put("web/page/ann@example.com", `{}`)
	b := s.browser(t, "admin")

	b.Strike("/")
	b.Load(chromedp.KeyEvent("ann@example.com" + kb.Enter))
	b.Sees("web/page ann@example.com by its id crm/client c7 by email All records have been searched.")
	b.Load(web.Click("#matches li:last-child a"))
	b.Sees("shop/sale/1 sales Executed Run #")

	b.Open("/search?q=299")
	b.Sees("More records")
	require.Equal(t, 50, web.Read[int](b, `document.querySelectorAll('#matches li').length`))

	b.Open("/records/of/web/visit?where=record.id.endsWith('v7')")
	b.Sees("v7 7")
	require.Contains(t, s.signedIn("auditor").Reads("/audit?type=all&actor=nobody"), "Searching further back…")
	b.Open("/audit?type=all&actor=nobody")
	b.Sees("No event matches")

	b.Open("/records/of/shop/sale")
	b.Do(web.Press("Indexed fields"), web.Fill("fields", "status"))
	b.Load(web.Press("Save"))
	b.Sees("Indexed: status")

	for scheme, width := range map[string]int{"light": web.Desktop, "dark": web.Phone} {
		b.Prefer(scheme)
		b.Resize(width)
		for name, path := range map[string]string{
			"found": "/search?q=c7", "none": "/search?q=" + strings.Repeat("wide", 50), "unknown": timelineOf("ann"),
			"referrers": "/records/timeline?connection=crm&type=client&id=c7", "where": "/records/of/shop/sale?where=record.status%3D%3D'paid'",
		} {
			require.Equal(t, 200, b.Open(path))
			b.Inspect(name + "-" + scheme)
		}
	}
}

func TestTextThatIsNoExactIDLeadsToASearch(t *testing.T) {
	s := newShop(t).withAnn()
	s.Put("crm/client/gone", `{}`)
	s.OK("DELETE /v1/records/crm/client/gone", "")
	v := s.signedIn("viewer")

	found := v.Page("/records/find?of=crm/client&id=Ann@example.com").Header.Get("Location")
	typed := "/records/timeline?connection=crm&type=client&id=Ann@example.com"

	require.Contains(t, v.Reads(found), "crm/client c7 by email")
	require.Contains(t, v.Reads(typed), "No record of this type has exactly this id")
	require.Contains(t, v.Page(typed).Body, `href="`+found+`"`)
	require.Contains(t, v.Page("/records/find?of=crm/client&id=gone").Header.Get("Location"), "/records/timeline?")
	require.Regexp(t, `refer to it shop/sale/1 sales Executed Run #\d+ .* shop/sale/1 Updated status .* sales Discarded record.status == 'open'`,
		v.Reads("/records/timeline?connection=crm&type=client&id=c7"))
	require.Contains(t, v.Page("/runs").Body, `type="search"`)
	require.NotContains(t, s.signedIn("member").Page("/runs").Body, `type="search"`)
}

func TestATypesPageFiltersAndIndexes(t *testing.T) {
	s := newShop(t).withAnn()
	s.Put("shop/sale/2", `{"status":"open"}`)
	v := s.signedIn("admin")
	where := func(expression string) string {
		return v.Reads("/records/of/shop/sale?where=" + url.QueryEscape(expression))
	}

	require.NotContains(t, where("record.status == 'paid'"), "open")
	require.Contains(t, where("record.status == 'paid'"), "1 c7 paid")
	require.Contains(t, where("record.status =="), "Syntax error")
	require.Contains(t, where("record.status > 1"), "leaves out 2 records")

	v.Act("/records/of/shop/sale/indexes", "fields=status%0D%0Aclient")
	v.Act("/records/of/shop/sale/indexes", "fields=client%0D%0Aemail%0D%0A")

	declared := s.Get("/v1/record-types/shop/sale")
	require.JSONEq(t, `{"client":{"references":"crm/client","indexed":true},"email":{"indexed":true}}`, declared.Get("fields").Raw)
	require.Equal(t, "v", declared.Text("version_field"))
}
