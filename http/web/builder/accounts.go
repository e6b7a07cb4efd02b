package builder

import (
	"cmp"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/http/web/ui"
)

const (
	accountsPath = "/accounts"
	oneAccount   = accountsPath + "/:name"
)

func accountRoutes(site *ui.Site) {
	site.Get(accountsPath, domain.MayLook, showAccounts)
	site.Get(oneAccount+"/swap", domain.MayUse, askToSwap)
	site.Post(oneAccount+"/swap", domain.MayUse, func(r *ui.Request) error {
		to, err := r.Call.SwapAccount(r.Param("name"), r.Form.Get("to"))
		return done(r, err, "All that used "+r.Param("name")+" now uses "+to.Name+".")
	})
	site.Get(oneAccount+"/disconnect", domain.MayUse, askToDisconnect)
	site.Post(oneAccount+"/disconnect", domain.MayUse, func(r *ui.Request) error {
		return done(r, r.Call.DisconnectAccount(r.Param("name"), r.Form.Has("force")), "The account is disconnected.")
	})
}

func accountPath(a handlers.Account, verb string) string { return ui.Path(accountsPath, a.Name, verb) }

func providerTitle(name string) string {
	if p := domain.Providers[name]; p != nil {
		return p.Title
	}
	return name
}

func showAccounts(r *ui.Request) error {
	q, err := r.Paging()
	if err != nil {
		return err
	}
	list, err := r.Call.Accounts(q)
	members, membersErr := peopleOf(r)
	if err := cmp.Or(err, membersErr); err != nil {
		return err
	}
	return show(r, ui.Page{Title: "Accounts", Actions: connectButton()}, accountList(list, members))
}

func askToSwap(r *ui.Request) error {
	a, err := r.Call.Account(r.Param("name"))
	all, allErr := ui.All(r.Call.Accounts)
	if err := cmp.Or(err, allErr); err != nil {
		return err
	}
	return r.Render(swapDialog(a, accountOptions(all, func(other handlers.Account) bool {
		return other.Name != a.Name && other.Provider == a.Provider && other.Member == a.Member
	})))
}

func askToDisconnect(r *ui.Request) error {
	a, err := r.Call.Account(r.Param("name"))
	if err != nil {
		return err
	}
	return r.Render(disconnectDialog(a))
}
