package listsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/handlers/apps/adapter"
	"github.com/onset-engine/onset/handlers/apps/jsonapi"
	"github.com/onset-engine/onset/handlers/connections"
)

// api reads a connection's list with the provider json_api.
type api struct {
	query  adapter.Query
	header http.Header
}

func newAPI(src connections.Source) api {
	auth := src.Auth
	account := &adapter.Account{
		Login:  provider.Values{"base_url": src.URL, "username": auth.Username, "header": auth.Header, "query_param": auth.QueryParam},
		Secret: func(context.Context, bool) (string, error) { return cmp.Or(auth.Token, auth.Password), nil },
		Client: src.Dialer.NewClient(1), Dialer: src.Dialer,
	}
	if auth.Token != "" {
		account.Method = provider.ByToken
	} else if auth.Username+auth.Password != "" {
		account.Method = provider.ByPassword
	}
	items, _ := src.Map.ListPath()
	a := api{adapter.Query{Account: account, Settings: provider.Values{
		"url": src.URL, "items_path": items, "id_field": src.Map.IDPath(),
		"next_path": src.NextPath, "cursor_param": src.CursorParam, "page_param": src.PageParam, "pages": strconv.Itoa(src.Pages),
	}}, http.Header{}}
	for name, value := range src.Headers {
		a.header.Set(name, value)
	}
	return a
}

func (a api) close() { a.query.Client.CloseIdleConnections() }

// ownWords puts a connection's settings in place of the provider's, in the provider's messages.
var ownWords = strings.NewReplacer("items_path", "map.each's path", "id_field", "map.id", "the provider", "the API", "the account is for", "the url is at")

func (a api) read(ctx context.Context, read func(context.Context, adapter.Query, http.Header) (jsonapi.List, error)) (jsonapi.List, error) {
	address, err := data.ParseWebURL(a.query.Settings["url"])
	if err != nil {
		return jsonapi.List{}, fmt.Errorf("the url %w", err)
	}
	a.query.Login["base_url"] = address.Scheme + "://" + address.Host
	list, err := read(ctx, a.query, a.header)
	list.Doubt = ownWords.Replace(list.Doubt)
	if _, denied := errors.AsType[*adapter.Denied](err); denied {
		return list, errors.New("the API answered 401 Unauthorized; check auth and its secrets")
	} else if _, throttled := errors.AsType[*adapter.Throttled](err); err != nil && !throttled {
		return list, errors.New(ownWords.Replace(err.Error()))
	}
	return list, err
}
