package history

import (
	"strconv"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/search"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
)

func searchRoutes(site *ui.Site) {
	site.Get(ui.SearchPath, access.MayRead, showSearch)
}

func searchPath(text string) string { return ui.With(ui.SearchPath, "q", text) }

// searchPage is one page of a search. The browser asks for further pages by itself and adds their rows, until it shows
// ui.PageSize records.
type searchPage struct {
	paging.List[search.Match]
	Text    string
	Shown   int  // the records that the browser shows, including this page's
	IsLater bool // the browser's first row is not the search's first record
}

func showSearch(r *ui.Request) (err error) {
	p := searchPage{Text: strings.TrimSpace(r.Query("q")), IsLater: r.Query("later") != ""}
	earlier, _ := strconv.Atoi(r.Query("shown"))
	if earlier = min(max(earlier, 0), ui.PageSize-1); p.Text != "" {
		p.List, err = r.Site.Service.Search.Search(r.Call, p.Text, search.Page{Cursor: r.Query("cursor"), Limit: ui.PageSize - earlier, Quick: r.IsPageLoad()})
	}
	if err != nil {
		return err
	}
	p.Shown = earlier + len(p.Items)
	return parts.Show(r, ui.Page{Title: "Search"}, p.view())
}

// continuation returns the path whose rows are added to this page.
func (p searchPage) continuation(r *ui.Request) string {
	return r.Here("cursor", *p.Next, "shown", strconv.Itoa(p.Shown))
}

// nextPage returns the path of a new page that goes on where this page ends.
func (p searchPage) nextPage() string {
	return ui.With(searchPath(p.Text), "cursor", *p.Next, "later", "true")
}
