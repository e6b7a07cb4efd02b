package auth

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
)

const (
	// SignInLinkPath is the path prefix of a sign-in link. The link's token follows it.
	SignInLinkPath = "/sign-in/"
	// linkPrefix marks the id that is stored under a token's hash as a sign-in link. Such a link is a session that can
	// only be exchanged for a normal session.
	linkPrefix = "link:"
)

// ErrLinkSpent refuses an invalid sign-in link, without saying why it is invalid.
var ErrLinkSpent = refusal.New(refusal.NotFound, "sign_in_link_spent")

var errLinkSpent = ErrLinkSpent.Because("the link has been used or replaced, or has expired")

// Invitation says whom a sign-in link is for.
type Invitation struct {
	Name string      `json:"name" doc:"The member's name"`
	Role access.Role `json:"role,omitzero" enum:"owner,admin,member,viewer,planner,auditor" doc:"If set, the member is first added with this role, and without a password"`
}

// SignInLink signs a member in once. Its token is shown only when it is made.
type SignInLink struct {
	Member access.Person `json:"member"`
	Until  time.Time     `json:"expires_at"`
	Token  string        `json:"-"`
}

// At returns the link's URL on a server.
func (l SignInLink) At(baseURL string) string {
	if l.Token == "" {
		return ""
	}
	return strings.TrimRight(baseURL, "/") + SignInLinkPath + l.Token
}

// Invite makes a sign-in link, which replaces the member's earlier link.
func Invite(c *call.Call, i Invitation) (SignInLink, error) {
	return call.Command[SignInLink]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (SignInLink, error) {
		return invite(tx, cat, i, c.Role)
	}}.Run(c)
}

// RecoverLink makes a sign-in link without authentication, for an operator who has access to the database. If the name
// is access.FirstOwner and that member does not exist, it adds the member.
func RecoverLink(ctx context.Context, store *eventstore.Store, workspace, name string) (link SignInLink, _ error) {
	id, err := call.FindWorkspace(ctx, store, workspace)
	if err != nil {
		return link, err
	}
	err = store.Append(id, eventstore.Command{Actor: event.ActorOperator, Decide: func(tx *eventstore.Tx) (err error) {
		cat, i := configuration.Current(tx.Session), Invitation{Name: name}
		if _, known := cat.MemberNamed(name); !known && name == access.FirstOwner {
			i.Role = access.Owner
		}
		link, err = invite(tx, cat, i, access.Owner)
		return err
	}})
	return link, err
}

func invite(tx *eventstore.Tx, cat *catalog.Catalog, i Invitation, by access.Role) (SignInLink, error) {
	if i.Role != "" {
		added, err := decide.AddMember(cat, newShortID(), i.Name, i.Role, by)
		if err != nil {
			return SignInLink{}, err
		}
		tx.Emit(added)
	}
	id, token := newShortID(), call.NewToken(tx.Workspace)
	if err := tx.EmitAll(decide.OfferLink(cat, id, i.Name, by, tx.Now)); err != nil {
		return SignInLink{}, err
	}
	vault.PutPlain(tx, vault.Token, call.HashToken(token), []byte(linkPrefix+id))
	return SignInLink{cat.Members[cat.Sessions[id].Member], cat.Sessions[id].Until, token}, nil
}

// Invited is the member that a link would sign in.
type Invited struct {
	access.Person
	Workspace string

	link string
}

// ReadLink returns the member that a link is for. It does not use up the link, because programs that show previews
// follow links too.
func (s *Service) ReadLink(ctx context.Context, token, address string) (invited Invited, _ error) {
	if err := s.allowRequest(address); err != nil {
		return invited, err
	}
	err := s.node.Store.Read(ctx, call.WorkspaceOf(token), func(session *eventstore.Session) error {
		id, isLink := strings.CutPrefix(string(vault.GetPlain(session, vault.Token, call.HashToken(token))), linkPrefix)
		s.node.Catalogs.Latest(session, func(c *catalog.Catalog) {
			if link := c.Sessions[id]; isLink && link.IsOpen(session.Now) {
				invited = Invited{c.Members[link.Member], c.Name, id}
			}
		})
		return nil
	})
	if invited.link == "" && (err == nil || errors.Is(err, eventstore.ErrNoWorkspace)) {
		err = errLinkSpent
	}
	return invited, err
}

// UseLink exchanges a sign-in link for a session. If a password is given, it replaces the member's password.
func (s *Service) UseLink(ctx context.Context, token, password, address string) (signedIn SignedIn, _ error) {
	invited, err := s.ReadLink(ctx, token, address)
	var hash []byte
	if password != "" {
		if err = cmp.Or(err, s.checkNewPassword(password)); err == nil {
			hash = s.passwords.hash(password)
		}
	}
	if err != nil {
		return signedIn, err
	}
	err = s.node.Store.Append(call.WorkspaceOf(token), eventstore.Command{Actor: invited.Actor(), Decide: func(tx *eventstore.Tx) error {
		cat := configuration.Current(tx.Session)
		if !cat.Sessions[invited.link].IsOpen(tx.Now) {
			return errLinkSpent
		}
		if hash != nil {
			if err := setPassword(tx, cat, invited.ID, hash, invited.link); err != nil {
				return err
			}
		}
		tx.Emit(event.Pending{Data: &access.SessionClosed{Session: invited.link}})
		vault.Delete(tx, vault.Token, call.HashToken(token))
		signedIn = openSession(tx, cat, invited.ID, access.SessionLife)
		return nil
	}})
	return signedIn, err
}

// Methods says how a member can sign in. A member who has only signed in by a link has neither method.
type Methods struct{ Password, SSO bool }

// MethodsOf returns the caller's ways to sign in.
func MethodsOf(c *call.Call) (Methods, error) {
	return call.Query(c, func(s *eventstore.Session) (Methods, error) {
		p := configuration.Of(s, s.Position, event.MemberSubject(c.Person)).Members[c.Person]
		return Methods{vault.GetPlain(s, vault.Password, c.Person) != nil, p.SSO}, nil
	})
}
