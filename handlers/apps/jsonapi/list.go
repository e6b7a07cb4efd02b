package jsonapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/handlers/apps/adapter"
)

// List is a list for a caller that must know whether it is whole, because it takes an absent item to be deleted.
type List struct {
	Items []provider.Item
	// Doubt says why items may be missing although the list seemed to end. It can quote a reply.
	Doubt string
	// NextFound and NextMissing say whether any reply had next_path, and whether the list ended for lack of it.
	NextFound, NextMissing bool
}

// ReadList reads every page, with some more headers. If one page fails, the whole list fails.
func ReadList(ctx context.Context, q adapter.Query, header http.Header) (List, error) {
	p := newPager(q, header)
	return p.list(p.readAll(ctx))
}

// ReadFirstPage is ReadList for the first page alone.
func ReadFirstPage(ctx context.Context, q adapter.Query, header http.Header) (List, error) {
	p := newPager(q, header)
	_, err := p.read(ctx, q.Settings["url"])
	return p.list(err)
}

func (p *pager) list(err error) (List, error) {
	if err != nil {
		return List{}, err
	} else if len(p.items) == 0 && p.previous.reportsError() {
		return List{}, errors.New(p.doubt)
	}
	list := List{Items: p.items, Doubt: p.warning, NextFound: p.nextFound, NextMissing: p.nextMissing}
	if list.Doubt == "" {
		list.Doubt = p.doubt
	}
	return list, nil
}

// noteErrors notes a page that tells of an error beside its items, because it may lack some.
func (p *pager) noteErrors(current page) {
	if current.reportsError() {
		p.doubt = fmt.Sprintf("page %d reports an error: %.500s", p.number, current.Body)
	}
}
