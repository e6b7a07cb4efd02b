package api

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/apps/provider"
	"github.com/onset-engine/onset/projections/paging"
)

const (
	oneAccount  = " /v1/accounts/{name}"
	oneProvider = " /v1/providers/{name}"
)

type disconnecting struct {
	Named
	Force bool `query:"force" doc:"Clear it from what uses it, which pauses those"`
}

type swapping struct {
	To string `json:"to" doc:"Another account of the same provider"`
}

func (s *Server) accounts() {
	handle(s, route{"PUT" + oneAccount, "putAccount", domain.MayUse, "Connect or reconnect an account with a token or a password"},
		func(r *request, p *Named, n handlers.NewAccount) (handlers.Account, error) {
			return r.ConnectAccount(p.Name, n)
		})
	handle(s, route{"POST" + oneAccount + "/authorize", "authorizeAccount", domain.MayUse, "Begin to connect or reconnect an account by OAuth2"},
		func(r *request, p *Named, a handlers.Authorization) (handlers.Authorizing, error) {
			return r.Authorize(p.Name, a)
		})
	handle(s, route{"POST /v1/consents", "finishConsent", domain.MayUse, "Finish that, with what the provider sent you back with"},
		func(r *request, _ *none, answer handlers.Consented) (handlers.Account, error) {
			return r.FinishConsent(answer)
		})
	handle(s, route{"GET" + oneAccount, "getAccount", domain.MayLook, "Read an account, and what uses it"}, byName((*handlers.Call).Account))
	handle(s, route{"GET /v1/accounts", "listAccounts", domain.MayLook, "List the accounts"},
		func(r *request, p *Paged, _ none) (paging.List[handlers.Account], error) { return page(*p, r.Accounts) })
	handle(s, route{"GET" + oneAccount + "/history", "getAccountHistory", domain.MayRead, "List each change, with its actor"}, pageByName((*handlers.Call).AccountHistory))
	handle(s, route{"DELETE" + oneAccount, "deleteAccount", domain.MayUse, "Disconnect an account"},
		func(r *request, p *disconnecting, _ none) (none, error) {
			return none{}, r.DisconnectAccount(p.Name, p.Force)
		})
	handle(s, route{"POST" + oneAccount + "/swap", "swapAccount", domain.MayUse, "Have all that uses an account use another"},
		func(r *request, p *Named, body swapping) (handlers.Account, error) {
			return r.SwapAccount(p.Name, body.To)
		})
	handle(s, route{"POST" + oneAccount + "/choices", "listChoices", domain.MayUse, "List an account's folders, channels or tables"},
		func(r *request, p *Named, body handlers.ChoiceRequest) (paging.List[provider.Choice], error) {
			return whole(r.Choices(p.Name, body))
		})
	s.providers()
	s.pushes()
}

func whole[T any](items []T, err error) (paging.List[T], error) {
	return paging.List[T]{Items: items}, err
}

func (s *Server) providers() {
	handle(s, route{"GET /v1/providers", "listProviders", domain.MayLook, "List the providers, with their events, settings and fields"},
		func(r *request, p *Paged, _ none) (paging.List[handlers.Provider], error) {
			return page(*p, r.Providers)
		})
	handle(s, route{"GET" + oneProvider, "getProvider", domain.MayLook, "Read a provider"}, byName((*handlers.Call).Provider))
	handle(s, route{"PUT" + oneProvider + "/app", "putApp", domain.MayBuild, "Save the workspace's app at a provider"},
		func(r *request, p *Named, app handlers.NewApp) (handlers.Provider, error) {
			return r.SaveApp(p.Name, app)
		})
	handle(s, route{"DELETE" + oneProvider + "/app", "deleteApp", domain.MayBuild, "Forget that app"},
		func(r *request, p *Named, _ none) (none, error) { return none{}, r.DeleteApp(p.Name) })
	handle(s, route{"GET /v1/sources", "listSources", domain.MayLook, "List what each trigger and setup reads, with its health"},
		func(r *request, p *Paged, _ none) (paging.List[apps.Feed], error) { return page(*p, r.Sources) })
	handle(s, route{"POST" + oneTrigger + "/latest", "loadLatest", domain.MayBuild, "Load a trigger's latest real events, moving no cursor"},
		func(r *request, p *Named, l handlers.Loading) (paging.List[domain.AppItem], error) {
			return whole(r.Latest(p.Name, l))
		})
}
