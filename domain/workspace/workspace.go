// Package workspace has a workspace's own settings, its run quota and the events of its secrets.
package workspace

import (
	"cmp"
	"time"
	_ "time/tzdata" // zones must not depend on the host

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
)

// Refusals of workspaces.
var (
	ErrExists  = refusal.New(refusal.Conflict, "workspace_exists")
	ErrUnknown = refusal.New(refusal.NotFound, "unknown_workspace")
)

// Settings are what PATCH /v1/workspace changes.
type Settings struct {
	Enabled             bool                    `json:"enabled" doc:"While false, every run is skipped"`
	Timezone            string                  `json:"timezone" doc:"The default zone of schedules"`
	MinScheduleInterval times.Duration          `json:"min_schedule_interval"`
	RunQuota            *RunQuota               `json:"run_quota,omitzero"`
	Retention           times.Duration          `json:"retention,omitzero" doc:"How long payloads are kept; by default, for good"`
	Sweep               SweepSettings           `json:"sweep"`
	Model               *workflow.ModelSettings `json:"model,omitzero" doc:"The language model that evaluates responsibilities"`
	Alerts              *Alerts                 `json:"alerts,omitzero" doc:"Where incidents are reported"`
	SSOGroups           access.GroupRoles       `json:"sso_groups,omitempty" doc:"The role of each group of the identity provider. Only people in these groups get in by single sign-on."`
	MemberHosts         provider.Hosts          `json:"member_hosts,omitzero" doc:"The hosts that personal accounts may name, such as imap.example.com or *.example.com. Absent allows any host, and an empty list none."`
}

// DefaultSettings returns the settings of a new workspace.
func DefaultSettings() Settings {
	return Settings{Enabled: true, Timezone: "UTC", MinScheduleInterval: times.Duration(5 * time.Minute), Sweep: defaultSweep}
}

// Patch applies a merge patch. Null brings back a setting's default.
func (s Settings) Patch(patch data.JSON) (Settings, error) {
	patched := DefaultSettings()
	if err := data.Decode(data.Merge(data.Encode(s), patch), &patched); err != nil {
		return s, err
	}
	if patched.MinScheduleInterval < times.Duration(time.Minute) {
		return s, refusal.Field("min_schedule_interval", "must be at least 1m")
	}
	_, zoneErr := times.LoadZone(patched.Timezone)
	return patched, cmp.Or(
		zoneErr,
		record.CheckRetention(patched.Retention),
		refusal.Within("run_quota", patched.RunQuota.check()),
		refusal.Within("sweep", patched.Sweep.check()),
		patched.SSOGroups.Check(),
		refusal.Within("member_hosts", patched.MemberHosts.Check()),
	)
}

// Registered assigns an id to a workspace's name. It is stored in the system workspace's log.
type Registered struct {
	Name      string            `json:"name"`
	Workspace event.WorkspaceID `json:"workspace"`
}

func (*Registered) Type() string { return "workspace.registered" }
func (f *Registered) Subject() event.Subject {
	return event.Subject{Kind: event.SubjectRegistry, Name: f.Name}
}

// Opened is the first event of a workspace's log.
type Opened struct {
	Name string `json:"name"`
}

func (*Opened) Type() string           { return "workspace.opened" }
func (*Opened) Subject() event.Subject { return event.Subject{Kind: event.SubjectWorkspace} }

// Changed records a change of the workspace's settings. The payload is the new Settings.
type Changed struct{}

func (*Changed) Type() string           { return "workspace.changed" }
func (*Changed) Subject() event.Subject { return event.Subject{Kind: event.SubjectWorkspace} }

// ErrInUse refuses to erase a workspace that someone can still enter.
var ErrInUse = refusal.New(refusal.Conflict, "workspace_in_use")

// ErasedSettings returns the settings of a workspace that was erased.
func ErasedSettings() Settings {
	settings := DefaultSettings()
	settings.Enabled = false
	return settings
}
