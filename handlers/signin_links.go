package handlers

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
)

const (
	// SignInLinkPath is where a sign-in link's token follows.
	SignInLinkPath = "/sign-in/"
	// FirstOwner is the member whom the first start's link signs in.
	FirstOwner = "owner"
	// linkPrefix marks, where a token's hash points to it, a session that can only be traded for another.
	linkPrefix = "link:"
)

// ErrLinkSpent refuses a sign-in link that is not good, without saying why.
var ErrLinkSpent = refusal.New(refusal.NotFound, "sign_in_link_spent")

var errLinkSpent = ErrLinkSpent.Because("the link has been used or replaced, or has expired")

// Invitation says whom a sign-in link is for.
type Invitation struct {
	Name string      `json:"name" doc:"The member's"`
	Role domain.Role `json:"role,omitzero" enum:"owner,admin,member,viewer,auditor" doc:"Adds them first, without a password"`
}

// SignInLink signs a member in once. Its token is shown only when it is made.
type SignInLink struct {
	Member domain.Person `json:"member"`
	Until  time.Time     `json:"expires_at"`
	Token  string        `json:"-"`
}

// At gives the link's address on a server.
func (l SignInLink) At(baseURL string) string {
	if l.Token == "" {
		return ""
	}
	return strings.TrimRight(baseURL, "/") + SignInLinkPath + l.Token
}

// Invite makes a link, in place of the member's earlier one.
func (c *Call) Invite(i Invitation) (SignInLink, error) {
	return command[SignInLink]{decide: func(tx *eventstore.Tx, catalog *domain.Catalog) (SignInLink, error) {
		return invite(tx, catalog, i, c.Role)
	}}.run(c)
}

// RecoverLink makes a link on the word of whoever can reach the database. It adds FirstOwner if need be.
func RecoverLink(ctx context.Context, store *eventstore.Store, workspace, name string) (link SignInLink, _ error) {
	id, err := FindWorkspace(ctx, store, workspace)
	if err != nil {
		return link, err
	}
	err = store.Append(id, eventstore.Command{Actor: domain.ActorOperator, Decide: func(tx *eventstore.Tx) (err error) {
		catalog, i := configuration.Current(tx.Session), Invitation{Name: name}
		if _, known := catalog.Named(name); !known && name == FirstOwner {
			i.Role = domain.Owner
		}
		link, err = invite(tx, catalog, i, domain.Owner)
		return err
	}})
	return link, err
}

func invite(tx *eventstore.Tx, catalog *domain.Catalog, i Invitation, by domain.Role) (SignInLink, error) {
	if i.Role != "" {
		added, err := catalog.AddMember(newShortID(), i.Name, i.Role, by)
		if err != nil {
			return SignInLink{}, err
		}
		tx.Emit(added)
	}
	id, token := newShortID(), newToken(tx.Workspace)
	if err := tx.EmitAll(catalog.OfferLink(id, i.Name, by, tx.Now)); err != nil {
		return SignInLink{}, err
	}
	tx.PutPlain(eventstore.Token, hashToken(token), []byte(linkPrefix+id))
	return SignInLink{catalog.Members[catalog.Sessions[id].Member], catalog.Sessions[id].Until, token}, nil
}

// Invited is whom a link would sign in.
type Invited struct {
	domain.Person
	Workspace string

	link string
}

// ReadLink uses nothing up, as programs that show previews follow links too.
func (s *Service) ReadLink(ctx context.Context, token, address string) (invited Invited, _ error) {
	if err := s.passwords.byAddress.allow(address, "sign-ins from this address"); err != nil {
		return invited, err
	}
	err := s.store.Read(ctx, workspaceOf(token), func(session *eventstore.Session) error {
		id, isLink := strings.CutPrefix(string(session.Plain(eventstore.Token, hashToken(token))), linkPrefix)
		s.catalogs.Latest(session, func(c *domain.Catalog) {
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

// UseLink trades a link for a session. A password, if one is given, replaces the member's.
func (s *Service) UseLink(ctx context.Context, token, password, address string) (signedIn SignedIn, _ error) {
	invited, err := s.ReadLink(ctx, token, address)
	var hash []byte
	if password != "" {
		if err = cmp.Or(err, domain.CheckPassword("password", password)); err == nil {
			hash = s.passwords.hash(password)
		}
	}
	if err != nil {
		return signedIn, err
	}
	err = s.store.Append(workspaceOf(token), eventstore.Command{Actor: invited.Actor(), Decide: func(tx *eventstore.Tx) error {
		catalog := configuration.Current(tx.Session)
		if !catalog.Sessions[invited.link].IsOpen(tx.Now) {
			return errLinkSpent
		}
		tx.Emit(domain.Draft{Fact: &domain.SessionClosed{Session: invited.link}})
		tx.DeleteSecret(eventstore.Token, hashToken(token))
		if hash != nil {
			setPassword(tx, catalog, invited.ID, hash, "")
		}
		signedIn = openSession(tx, catalog, invited.ID)
		return nil
	}})
	return signedIn, err
}

// HasPassword is false for a member who has only ever signed in by a link.
func (c *Call) HasPassword() (bool, error) {
	return ask(c, func(s *eventstore.Session) (bool, error) { return s.Plain(eventstore.Password, c.Person) != nil, nil })
}
