package ui

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
)

// Path appends escaped segments to a base path: Path("/triggers", name, "edit").
func Path(base string, segments ...string) string {
	for _, segment := range segments {
		base += "/" + url.PathEscape(segment)
	}
	return base
}

// With sets parameters in a path's query, from alternating names and values. An empty value removes the parameter.
func With(path string, pairs ...string) string {
	path, raw, _ := strings.Cut(path, "?")
	query, _ := url.ParseQuery(raw)
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// NewTriggerPath is the page that asks for a new trigger's kind. No trigger's name has a tilde.
const NewTriggerPath = "/triggers/~new"

// These are the list of connections, and the page that asks for a new connection's kind.
const (
	ConnectionsPath   = "/connections"
	NewConnectionPath = ConnectionsPath + "/~new"
)

// ConnectionPath returns the path of a connection's page.
func ConnectionPath(name string) string { return Path(ConnectionsPath, name) }

// SetAsidePath returns the path of the messages that a connection has set aside.
func SetAsidePath(connection string) string { return ConnectionPath(connection) + "/set-aside" }

// TypePath returns the path of the list of a type's records.
func TypePath(of data.RecordType) string { return Path("/records/of", of.Connection, of.Type) }

// TriggerPath returns the path of a trigger's page.
func TriggerPath(name string) string { return Path("/triggers", name) }

// WorkflowPath returns the path of a workflow's page.
func WorkflowPath(name string) string { return Path("/workflows", name) }

// RunPath returns the path of a run's page.
func RunPath(id event.ID) string { return Path("/runs", id.String()) }

// TaskPath returns the path of a task's page.
func TaskPath(id event.ID) string { return Path("/tasks", id.String()) }

// TimelinePath returns the path of a record's timeline. The id is in the query, because a browser would resolve an
// id such as ".." in the path.
func TimelinePath(ref data.Reference) string {
	return With("/records/timeline", "connection", ref.Connection, "type", ref.Type, "id", ref.ID)
}

// AnchorOf returns the id of an activity's element on the timeline.
func AnchorOf(activity event.ID) string { return "at-" + strconv.FormatInt(activity.Position(), 10) }

// ActivityPath returns the path of the page of a record's timeline that begins with an activity.
func ActivityPath(ref data.Reference, activity event.ID) string {
	return With(TimelinePath(ref), "cursor", strconv.FormatInt(activity.Position()+1, 10)) + "#" + AnchorOf(activity)
}

type requestKey struct{}

// From returns the request that a component is rendered for.
func From(ctx context.Context) *Request { return ctx.Value(requestKey{}).(*Request) }

// URL returns the URL at which a browser reaches a path of the site. It adds the proxy's prefix, if there is one.
func URL(ctx context.Context, path string) templ.SafeURL {
	return templ.SafeURL(From(ctx).Site.prefix + path)
}

// May reports whether the viewer's role has a permission.
func May(ctx context.Context, may access.Permission) bool {
	return may.Check(From(ctx).Account.Call.Role) == nil
}

// MayAdministerNode reports whether the viewer may act outside their workspace, as an owner of the default workspace may.
func MayAdministerNode(ctx context.Context) bool {
	return May(ctx, access.MayOwn) && From(ctx).Account.Call.Workspace == event.DefaultWorkspace
}

// TriggerName returns the present name of the trigger with a key. If that cannot be read, the key is still one of its names.
func TriggerName(ctx context.Context, key string) string { return From(ctx).TriggerName(key) }

// TriggerName is the function TriggerName, for a handler.
func (r *Request) TriggerName(key string) string {
	names, _ := r.Account.Call.TriggerNames()
	return names.Name(key)
}

// TriggerKey returns the key of the trigger that has a name, or once had it.
func (r *Request) TriggerKey(name string) string {
	names, _ := r.Account.Call.TriggerNames()
	return names.Key(name)
}

// TriggerOptions makes choices from the keys of triggers, with their present names as labels.
func (r *Request) TriggerOptions(keys ...string) (options []Option) {
	for _, key := range keys {
		options = append(options, Option{key, r.TriggerName(key)})
	}
	slices.SortFunc(options, func(a, b Option) int { return strings.Compare(a.Label, b.Label) })
	return options
}
