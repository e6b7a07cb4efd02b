package event

import (
	"slices"
	"strings"
)

// Actor says who caused an event: "key:NAME/ID", "member:NAME/ID", "trigger:NAME"
// for whoever holds a trigger's token or link, "link:approval" for whoever holds an approval's link, or "onset:PART".
type Actor string

// The parts of Onset that append events on their own.
const (
	ActorSetup     Actor = "onset:setup"
	ActorEvaluator Actor = "onset:evaluator"
	ActorRunner    Actor = "onset:runner"
	ActorTasks     Actor = "onset:tasks"
	ActorScheduler Actor = "onset:scheduler"
	ActorSources   Actor = "onset:sources"
	ActorSSO       Actor = "onset:sso"
	ActorOperator  Actor = "onset:command-line"
)

// Is reports whether text matches the whole actor, the actor's name or the actor's id.
func (a Actor) Is(text string) bool {
	kind, rest, _ := strings.Cut(string(a), ":")
	name, id := rest, rest
	if slash := strings.LastIndex(rest, "/"); slash >= 0 {
		name, id = rest[:slash], rest[slash+1:]
	}
	return slices.ContainsFunc([]string{string(a), name, id, kind + ":" + name, kind + ":" + id}, func(form string) bool { return strings.EqualFold(form, text) })
}

// WorkspaceID identifies a workspace, which is the unit of ordering, locking, hashing and fairness.
type WorkspaceID = int32

// The workspaces that always exist. The system workspace registers the others.
const (
	SystemWorkspace  WorkspaceID = 0
	DefaultWorkspace WorkspaceID = 1
)

// ActorLink is whoever holds the link of an approval.
const ActorLink Actor = "link:approval"
