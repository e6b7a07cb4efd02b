package api

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/handlers/auth"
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
	handle(s, route{"GET /v1/me", "getMe", access.MayAsk, "Say who is calling"}, func(r *request, _ *none, _ none) (auth.Me, error) { return auth.GetMe(r.Call) })
	handle(s, route{"PUT /v1/me/password", "changePassword", access.MayLook, "Change your password, and end your other sessions"},
		func(r *request, _ *none, body newPassword) (none, error) {
			return none{}, s.service.Auth.ChangePassword(r.Call, body.Current, body.Password)
		})
	handle(s, route{"POST /v1/members", "addMember", access.MayBuild, "Let someone sign in"},
		func(r *request, _ *none, m auth.NewMember) (access.Person, error) {
			return s.service.Auth.AddMember(r.Call, m)
		}, created)
	handle(s, route{"GET /v1/members", "listMembers", access.MayAudit, "List the members"},
		func(r *request, p *Paged, _ none) (paging.List[access.Person], error) {
			return pageFor(r, *p, auth.ListMembers)
		})
	handle(s, route{"PATCH /v1/members/{member}", "changeMember", access.MayBuild, "Give a member another role or password, or end their single sign-on"},
		func(r *request, p *oneMember, change auth.MemberChange) (access.Person, error) {
			return s.service.Auth.ChangeMember(r.Call, p.Member, change)
		})
	handle(s, route{"DELETE /v1/members/{member}", "removeMember", access.MayBuild, "Remove a member, with their sessions and setups"},
		func(r *request, p *oneMember, _ none) (none, error) {
			return none{}, auth.RemoveMember(r.Call, p.Member)
		})
	handle(s, route{"GET /v1/sessions", "listSessions", access.MayAudit, "List the sessions"},
		func(r *request, p *Paged, _ none) (paging.List[access.MemberSession], error) {
			return pageFor(r, *p, auth.ListSessions)
		})
	handle(s, route{"DELETE /v1/sessions/{session}", "closeSession", access.MayLook, "End a session: your own, or as an admin anyone's"},
		func(r *request, p *oneSession, _ none) (none, error) {
			return none{}, auth.CloseSession(r.Call, p.Session)
		})
}
