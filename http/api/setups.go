package api

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/runs"
)

type membersSetup struct {
	Named
	Member string `path:"member" doc:"The member's id, or the key's"`
}

func (s *Server) setups() {
	const own, theirs = oneWorkflow + "/setup", oneWorkflow + "/setups"
	handle(s, route{"GET /v1/setups", "listOffers", domain.MayUse, "List the workflows that are open to members, with your setups"},
		func(r *request, p *Paged, _ none) (paging.List[handlers.Offer], error) { return page(*p, r.Offers) })
	handle(s, route{"PUT" + own, "putSetup", domain.MayUse, "Save your setup of a workflow"},
		func(r *request, p *Named, settings domain.SetupSettings) (handlers.Setup, error) {
			return r.SaveSetup(p.Name, settings)
		})
	handle(s, route{"GET" + own, "getSetup", domain.MayUse, "Read your setup"},
		func(r *request, p *Named, _ none) (handlers.Setup, error) { return r.Setup(p.Name, "") })
	handle(s, route{"DELETE" + own, "deleteSetup", domain.MayUse, "Delete your setup"},
		func(r *request, p *Named, _ none) (none, error) { return none{}, r.DeleteSetup(p.Name) })
	handle(s, route{"GET" + theirs, "listSetups", domain.MayRead, "List a workflow's setups"}, pageByName((*handlers.Call).Setups))
	for verb, on := range map[string]bool{"pause": false, "resume": true} {
		handle(s, route{"POST" + own + "/" + verb, verb + "Setup", domain.MayUse, "Switch your setup off or on"},
			func(r *request, p *Named, _ none) (handlers.Setup, error) { return r.SwitchSetup(p.Name, "", on) })
		handle(s, route{"POST" + theirs + "/{member}/" + verb, verb + "MembersSetup", domain.MayBuild, "Switch a member's setup off or on"},
			func(r *request, p *membersSetup, _ none) (handlers.Setup, error) {
				return r.SwitchSetup(p.Name, p.Member, on)
			})
	}
}

func (s *Server) forms() {
	handle(s, route{"GET /v1/forms", "listForms", domain.MayUse, "List the forms that you can start"},
		func(r *request, p *Paged, _ none) (paging.List[handlers.Form], error) { return page(*p, r.Forms) })
	handle(s, route{"GET /v1/forms/{name}", "getForm", domain.MayUse, "Read a form's questions"}, byName((*handlers.Call).Form))
	handle(s, route{"POST /v1/forms/{name}", "submitForm", domain.MayUse, "Start a form's run with your answers as its input"},
		func(r *request, p *Named, body manualRun) (runs.Run, error) { return r.SubmitForm(p.Name, body.Input) }, accepted)
	handle(s, route{"POST" + oneTrigger + "/renew-token", "renewToken", domain.MayBuild, "Replace an API trigger's token, or a public form's link"}, byName((*handlers.Call).RenewToken))
	handle(s, route{"POST" + oneTrigger + "/revoke-link", "revokeLink", domain.MayBuild, "Kill a public form's link"}, byName((*handlers.Call).RevokeLink))
}
