package api

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/projections/paging"
)

type oneMember struct {
	Member string `path:"member" doc:"The member's id"`
}

type oneSession struct {
	Session string `path:"session" doc:"The session's id, or current"`
}

type newPassword struct {
	Current  string `json:"current"`
	Password string `json:"password"`
}

func (s *Server) people() {
	s.signIn()
	handle(s, route{"GET /v1/me", "getMe", domain.MayAsk, "Say who is calling"}, func(r *request, _ *none, _ none) (handlers.Me, error) { return r.Me() })
	handle(s, route{"PUT /v1/me/password", "changePassword", domain.MayLook, "Change your password, and end your other sessions"},
		func(r *request, _ *none, body newPassword) (none, error) {
			return none{}, r.ChangePassword(body.Current, body.Password)
		})
	handle(s, route{"POST /v1/members", "addMember", domain.MayBuild, "Let someone sign in"},
		func(r *request, _ *none, m handlers.NewMember) (domain.Person, error) { return r.AddMember(m) }, created)
	handle(s, route{"GET /v1/members", "listMembers", domain.MayAudit, "List the members"},
		func(r *request, p *Paged, _ none) (paging.List[domain.Person], error) { return page(*p, r.Members) })
	handle(s, route{"PATCH /v1/members/{member}", "changeMember", domain.MayBuild, "Give a member another role or password"},
		func(r *request, p *oneMember, change handlers.MemberChange) (domain.Person, error) {
			return r.ChangeMember(p.Member, change)
		})
	handle(s, route{"DELETE /v1/members/{member}", "removeMember", domain.MayBuild, "Remove a member, with their sessions and setups"},
		func(r *request, p *oneMember, _ none) (none, error) { return none{}, r.RemoveMember(p.Member) })
	handle(s, route{"GET /v1/sessions", "listSessions", domain.MayAudit, "List the sessions"},
		func(r *request, p *Paged, _ none) (paging.List[domain.Session], error) { return page(*p, r.Sessions) })
	handle(s, route{"DELETE /v1/sessions/{session}", "closeSession", domain.MayLook, "End a session: your own, or as an admin anyone's"},
		func(r *request, p *oneSession, _ none) (none, error) { return none{}, r.CloseSession(p.Session) })
}
