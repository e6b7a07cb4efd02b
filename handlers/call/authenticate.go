package call

import (
	"context"
	"errors"
	"strings"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/projections/configuration"
)

func sessionIdentity(s *eventstore.Session, id string) Identity {
	credential := event.Subject{Kind: event.SubjectSession, Name: id}
	session := configuration.Of(s, s.Position, credential).Sessions[id]
	p := configuration.Of(s, s.Position, event.MemberSubject(session.Member)).Members[session.Member]
	return Identity{s.Workspace, p.Actor(), p.Role, p.ID, credential, session.Until}
}

// AdmitCommandLine makes an owner's token for the default workspace, which is valid until this process ends. Call it
// before serving requests.
func (node *Node) AdmitCommandLine() string {
	token := NewToken(event.DefaultWorkspace)
	node.commandLineHash = HashToken(token)
	return token
}

// Authenticate begins a call for whoever holds a token.
func (node *Node) Authenticate(ctx context.Context, token string) (*Call, error) {
	hash := HashToken(token)
	who, known := node.tokens.Get(hash)
	if hash == node.commandLineHash {
		who = Identity{Workspace: event.DefaultWorkspace, Actor: event.ActorOperator, Role: access.Owner}
	} else if !known {
		var err error
		if who, err = node.identify(ctx, WorkspaceOf(token), hash); err != nil {
			return nil, err
		}
		node.tokens.Add(hash, who)
	}
	return &Call{Identity: who, Context: ctx, Node: node, Stopping: ctx}, nil
}

// Anonymous begins a call for someone who has no key.
func (node *Node) Anonymous(workspace event.WorkspaceID) *Call {
	return &Call{Identity: Identity{Workspace: workspace}, Context: context.Background(), Node: node, Stopping: context.Background()}
}

func (node *Node) identify(ctx context.Context, workspace event.WorkspaceID, hash string) (Identity, error) {
	who, err := eventstore.Ask(ctx, node.Store, workspace, func(s *eventstore.Session) (Identity, error) {
		id, isSession := strings.CutPrefix(string(vault.GetPlain(s, vault.Token, hash)), SessionPrefix)
		if isSession {
			return sessionIdentity(s, id), nil
		}
		credential := event.Subject{Kind: event.SubjectKey, Name: id}
		key := configuration.Of(s, s.Position, credential).Keys[id]
		return Identity{workspace, key.Actor(), key.Role, key.ID, credential, key.ExpiresAt}, nil
	})
	if who.Person == "" && (err == nil || errors.Is(err, eventstore.ErrNoWorkspace)) {
		err = access.ErrUnauthenticated.Because("the key is not known, or has been revoked; an owner can recover access with: onset keys create")
	}
	return who, err
}
