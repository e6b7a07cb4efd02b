package jsonapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/handlers/apps/adapter"
)

// maxPages limits a list. A longer list is an error, and is not cut short.
const maxPages = 1000

// Some APIs have empty pages within a list, and others name a next page forever. So a list ends after maxIdlePages
// pages in a row without a new item. If the replies say that there is more, it fails after maxPromisedPages such pages.
const (
	maxIdlePages     = 5
	maxPromisedPages = 100
)

// pager reads one list from its first page to its end.
type pager struct {
	adapter.Query
	header http.Header // sent with each request
	items  []provider.Item
	// warning says why items may be missing although the list seemed to end.
	warning string
	// doubt is a weaker sign of that, which matters only if an absent item counts as deleted.
	doubt string
	// nextFound and nextMissing say whether any reply had next_path, and whether the list ended for lack of it.
	nextFound, nextMissing bool

	previous                   page
	number, size, idle, widest int
	addresses, contents, ids   set // what has been read so far
}

type set map[string]bool

// add adds a value, and reports whether the value is new.
func (s set) add(value string) bool {
	isNew := !s[value]
	s[value] = true
	return isNew
}

// readList reads every page. If one page fails, the whole list fails. The items come oldest first.
func readList(ctx context.Context, q adapter.Query) (*pager, error) {
	p := newPager(q, nil)
	if err := p.readAll(ctx); err != nil {
		return nil, err
	}
	if q.Settings["order"] == newestFirst {
		slices.Reverse(p.items)
	}
	return p, nil
}

func newPager(q adapter.Query, header http.Header) *pager {
	return &pager{Query: q, header: header, addresses: set{q.Settings["url"]: true}, contents: set{}, ids: set{}}
}

func (p *pager) readAll(ctx context.Context) (err error) {
	for address := p.Settings["url"]; address != "" && err == nil; {
		address, err = p.read(ctx, address)
	}
	return err
}

func (p *pager) isNumbered() bool { return p.Settings["page_param"] != "" }

// read reads one page. It returns the address of the next page, or "" at the end of the list.
func (p *pager) read(ctx context.Context, address string) (string, error) {
	p.number++
	reply, err := p.fetch(ctx, address)
	if err != nil {
		return "", p.afterFailure(err)
	}
	current := pageOf(reply, p.Settings)
	if !current.hasList || p.number > 1 && len(current.items) == 0 && current.reportsError() {
		if err := p.checkListless(current); err != nil || p.warning != "" {
			return "", err
		}
	}
	if len(current.items) > 0 && !p.contents.add(current.content()) {
		p.warnIfMore(current, "the next page repeats an earlier one; check page_param or cursor_param")
		return "", nil
	}
	if p.size += len(reply.Body); p.number > maxPages && len(current.items) > 0 || p.size > adapter.MaxReply {
		return "", errors.New("the list is over the limit of 1,000 pages or 64 MiB; narrow its url, or have the newest first and set pages")
	}
	p.take(current)
	switch {
	case current.more == noMore, p.number == p.Settings.Number("pages"):
		return "", nil
	case p.idle >= maxPromisedPages:
		return "", fmt.Errorf("%d pages in a row had no new item, although each said that there is more; check the settings for paging", p.idle)
	case current.more == unstated && (p.idle >= maxIdlePages || p.isNumbered() && len(current.items) == 0):
		return "", nil
	case p.isNumbered():
		return address, nil
	}
	return p.nextAddress(address, current)
}

// fetch asks for JSON, and for any format if the server has no JSON. Some servers refuse an Accept header that lists both.
func (p *pager) fetch(ctx context.Context, address string) (adapter.Reply, error) {
	r := request(p.Query, address, p.number)
	r.Header = p.header
	reply, err := p.Call(ctx, r)
	if !adapter.HasStatus(err, http.StatusNotAcceptable) {
		return reply, err
	}
	r.Header = http.Header{"Accept": {"*/*"}}
	maps.Copy(r.Header, p.header)
	return p.Call(ctx, r)
}

func (p *pager) take(current page) {
	p.idle++
	p.noteErrors(current)
	p.nextFound = p.nextFound || current.hasNext
	for _, item := range current.items {
		if p.ids.add(identity(item)) {
			p.idle = 0
		}
	}
	p.items, p.previous, p.widest = append(p.items, current.items...), current, max(p.widest, len(current.items))
}

// followsShortPage reports whether the previous page had fewer items than fit on a page. That alone does not end a
// list, because some APIs filter a page after they have cut it.
func (p *pager) followsShortPage() bool { return len(p.previous.items) < max(p.widest, 1) }

// afterFailure returns nil if a failed call only means that the page is past the end of the list.
func (p *pager) afterFailure(err error) error {
	absent := adapter.HasStatus(err, http.StatusNotFound) || adapter.HasStatus(err, http.StatusGone) || adapter.HasStatus(err, http.StatusRequestedRangeNotSatisfiable)
	invalid := adapter.HasStatus(err, http.StatusBadRequest) || adapter.HasStatus(err, http.StatusUnprocessableEntity)
	switch {
	case p.number == 1, !absent && !invalid, p.previous.more == hasMore:
		return err
	case p.isNumbered():
	case p.Settings["cursor_param"] == "" && p.Settings["next_path"] != "" && !looksLikeAddress(p.previous.next.Str):
		return fmt.Errorf("next_path seems to hold a cursor and not an address, so set cursor_param: %w", err)
	case invalid && !p.followsShortPage(): // an expired or misplaced cursor gets the same answer
		p.warning = fmt.Sprintf("Onset takes the list to end before page %d. If it is longer, check next_path and cursor_param. For that page, %v", p.number, err)
	case !p.followsShortPage():
		p.doubt = fmt.Sprintf("a full page names page %d, but for that page %v", p.number, err)
	}
	return nil
}

func looksLikeAddress(link string) bool {
	return strings.Contains(link, "?") || strings.Contains(link, "://") || strings.HasPrefix(link, "/")
}

// checkListless returns nil if a successful reply without items can stand for an empty page.
func (p *pager) checkListless(current page) error {
	path := p.Settings["items_path"]
	switch {
	case p.number == 1 && current.WasXML:
		return fmt.Errorf("the XML has no list of items with the id_field %q at items_path %q; give the path from the root element to one item, such as rss.channel.item", p.Settings["id_field"], path)
	case p.number == 1:
		return fmt.Errorf("the reply has no list at items_path %q; set it to where the items are", path)
	case current.reportsError():
		return fmt.Errorf("page %d has an error in place of items: %.500s", p.number, current.Body)
	case current.isShapedLike(p.previous):
	case p.previous.more == hasMore:
		return fmt.Errorf("page %d has no list at items_path %q: %.500s", p.number, path, current.Body)
	case !p.followsShortPage():
		p.warning = fmt.Sprintf("page %d has no list at items_path %q, so Onset takes the list to end there: %.500s", p.number, path, current.Body)
	}
	return nil
}

func (p *pager) warnIfMore(current page, cause string) {
	if current.more == hasMore {
		p.warning = "the reply says that there is more, but " + cause
	}
}

// nextAddress returns the address of the page that the current page names, or "" if it names no new page.
func (p *pager) nextAddress(address string, current page) (string, error) {
	link, err := current.nextLink(p.Settings["next_path"])
	if err != nil {
		return "", err
	}
	if link == "" || link == "0" && p.Settings["cursor_param"] == "" {
		p.nextMissing = p.Settings["next_path"] != "" && !p.nextFound && len(p.items) > 0
		p.warnIfMore(current, "it names no next page; check next_path, or set page_param, or set pages to 1")
		return "", nil
	}
	here, _ := url.Parse(address)
	if param := p.Settings["cursor_param"]; param != "" {
		setParam(here, param, link)
		link = here.String()
	}
	next, err := here.Parse(link)
	if err != nil {
		return "", errors.New("the next page's address is not valid; if it is a cursor, set cursor_param")
	} else if !p.addresses.add(next.String()) {
		p.warnIfMore(current, "it names a page that was already read; check next_path and cursor_param")
		return "", nil
	}
	return next.String(), nil
}

func request(q adapter.Query, address string, number int) adapter.Request {
	r := adapter.Request{Path: address, TakesXML: true}
	if param := q.Settings["page_param"]; param != "" {
		r.Query = url.Values{param: {strconv.Itoa(number)}}
	}
	switch header, param := q.Login["header"], q.Login["query_param"]; {
	case q.Method == provider.ByPassword:
		r.Sign = func(r *http.Request, password string) { r.SetBasicAuth(q.Login["username"], password) }
	case header != "":
		r.Sign = func(r *http.Request, token string) { r.Header.Set(header, token) }
	case param != "":
		r.Sign = func(r *http.Request, token string) { setParam(r.URL, param, token) }
	}
	return r
}

func setParam(address *url.URL, name, value string) {
	query := address.Query()
	query.Set(name, value)
	address.RawQuery = query.Encode()
}
