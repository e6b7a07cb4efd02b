package apps

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps/adapter"
)

// These refusals report that a provider failed to answer a user's request.
var (
	ErrProvider = refusal.New(refusal.Invalid, "provider_failed")
	ErrDenied   = refusal.New(refusal.Invalid, "account_refused")
)

// askTimeout limits how long a user waits for a provider.
const askTimeout = 2 * time.Minute

// Question is a request to a provider on behalf of a waiting user. It moves no cursor.
type Question struct {
	Provider string
	Event    string
	Settings provider.Values

	login *Login
	now   time.Time
}

// With returns the question with its account set. The account is identified by the position of its first connection,
// and zero means no account.
func (h *Hub) With(s *eventstore.Session, account event.Position, q Question) Question {
	q.login, q.now = h.Login(s, account), s.Now
	return q
}

func ask[T any](ctx context.Context, q Question, call func(context.Context, adapter.Query) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answer, err := call(ctx, q.query())
	return answer, q.asRefusal(err)
}

func (q Question) query() adapter.Query {
	return adapter.Query{Account: q.login.Account, Workspace: q.login.key.workspace, Event: q.Event, Settings: q.Settings, Now: q.now}
}

// asRefusal turns a provider's failure into a refusal that holds no secret. It leaves an internal error unchanged.
func (q Question) asRefusal(err error) error {
	_, isRefusal := errors.AsType[*refusal.Error](err)
	throttled, isThrottled := errors.AsType[*adapter.Throttled](err)
	switch {
	case err == nil, isRefusal, adapter.IsInternal(err):
		return err
	case denial(err) != nil:
		return ErrDenied.Because("%v", denial(err))
	case errors.Is(err, context.DeadlineExceeded):
		return ErrProvider.Because("the provider did not answer in time")
	case isThrottled:
		refused := refusal.ErrTooFast.Because("%v", throttled)
		refused.RetryAfter = throttled.After
		return refused
	}
	return ErrProvider.Because("%s", q.login.errorText(err))
}

// Identifies reports whether Identify can test credentials with a provider.
func (h *Hub) Identifies(provider string) bool {
	_, checks := h.providers[provider].(adapter.Identifier)
	return checks
}

// Identify tests credentials that are not stored yet, and returns the identity that they belong to.
func (h *Hub) Identify(ctx context.Context, workspace event.WorkspaceID, choice provider.AccountChoice, c Credentials) (provider.Identity, error) {
	identifier, checks := h.providers[choice.Provider].(adapter.Identifier)
	if !checks {
		return provider.Identity{}, nil
	}
	q := Question{login: h.login(workspace, provider.AccountDetails{AccountChoice: choice}, c)}
	return ask(ctx, q, func(ctx context.Context, q adapter.Query) (provider.Identity, error) {
		identity, err := identifier.Identify(ctx, q.Account)
		if denied := denial(err); denied != nil && denied.Permission == "" {
			return identity, ErrDenied.Because("the provider does not accept these credentials; check them, and the settings")
		}
		return identity, err
	})
}

// Choices lists the values that a setting can have.
func (h *Hub) Choices(ctx context.Context, q Question, setting string) ([]adapter.Choice, error) {
	return ask(ctx, q, func(ctx context.Context, query adapter.Query) ([]adapter.Choice, error) {
		return h.providers[q.Provider].(adapter.Lister).Choices(ctx, query, setting)
	})
}

// Latest loads a source's newest events.
func (h *Hub) Latest(ctx context.Context, q Question) ([]provider.Item, error) {
	items, err := ask(ctx, q, h.providers[q.Provider].(adapter.Sampler).Latest)
	items = items[:min(len(items), adapter.Samples)]
	for i := range items {
		items[i] = items[i].Clean()
	}
	return slices.DeleteFunc(items, func(i provider.Item) bool { return i.Problem != "" }), err
}
