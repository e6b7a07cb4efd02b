package trigger

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/kinds"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/workspace"
)

// Settings is the interface that every kind of trigger implements.
// A kind embeds kindDefaults, and overrides the optional methods that apply to it.
type Settings interface {
	// compile validates the settings and prepares them for use.
	compile() error
	// resolve fills in what depends on the moment of saving, and checks what depends
	// on the workspace. The previous settings are nil, or may be of another kind.
	resolve(previous Settings, env Environment, now time.Time) error
	// provides reports whether the trigger's runs can have a field such as record.total or input.sku.
	provides(variable, field string, env Environment) bool
	// outputs lists the fields of the runs' input that are known from the definition.
	outputs() []schema.Output

	// compileFlow compiles flow control, with any restrictions that the kind has.
	compileFlow(run.FlowControl) (*run.FlowRule, error)
	// completePlan adds what the kind knows about its runs to their plan.
	completePlan(*run.Plan)
	// checkEnabled refuses to enable a trigger that lacks the account or connection that it reads.
	checkEnabled(perMember bool) error
	// accounts names the workspace's accounts that the trigger reads with.
	accounts() []string
	// accountPatch returns a merge patch that replaces an account, or removes the account if with is
	// empty.
	accountPatch(account, with string) data.JSON
	// feeds returns the feeds that the trigger needs. Only a kind with the trait Fed has feeds.
	feeds(Environment, *Trigger) []source.DesiredFeed
	// watching returns the rules by which the trigger evaluates record changes. It returns nil for a
	// kind without the trait Watches.
	watching(*Trigger) *ActivityKind
	// form returns the questions that the trigger asks. It is nil unless the kind is a form.
	form() *FormKind
}

// kindDefaults has the optional methods of Settings, for a kind that does not need them.
type kindDefaults struct{}

func (kindDefaults) compileFlow(f run.FlowControl) (*run.FlowRule, error) { return f.Compile() }
func (kindDefaults) completePlan(*run.Plan)                               {}
func (kindDefaults) checkEnabled(bool) error                              { return nil }
func (kindDefaults) accounts() []string                                   { return nil }
func (kindDefaults) accountPatch(_, _ string) data.JSON                   { return nil }
func (kindDefaults) feeds(Environment, *Trigger) []source.DesiredFeed     { return nil }
func (kindDefaults) watching(*Trigger) *ActivityKind                      { return nil }
func (kindDefaults) form() *FormKind                                      { return nil }

// Address says how someone outside Onset reaches a trigger.
type Address int

// The kinds of address.
const (
	NoAddress     Address = iota
	HookAddress           // a URL that takes calls with a token or a signature
	MemberAddress         // a page for members who are signed in
	LinkAddress           // a page behind a link that cannot be guessed
)

// Traits are the ways in which a kind of trigger differs from the others.
type Traits struct {
	Address Address
	// Scheduled says that the trigger fires at the slots of a timetable.
	Scheduled bool
	// Watches says that the trigger evaluates changes to records.
	Watches bool
	// Fed says that the watched records come from feeds.
	Fed bool
	// Totals says that a daily check creates the watched records from totals of metrics.
	Totals bool
}

// Kinds lists the kinds of trigger.
var Kinds = kinds.Family[Settings, Traits]{
	{Name: "activity", New: func() Settings { return &ActivityKind{} }, Traits: Traits{Watches: true}},
	{Name: "api", New: func() Settings { return &APIKind{} }, Traits: Traits{Address: HookAddress}},
	{Name: "date", New: func() Settings { return &DateKind{} }, Traits: Traits{Watches: true}},
	{Name: "event", New: func() Settings { return &EventKind{} }, Traits: Traits{Watches: true, Fed: true}},
	{Name: "form", New: func() Settings { return &FormKind{} }, Traits: Traits{Address: MemberAddress}},
	{Name: "public_form", New: func() Settings { return &PublicFormKind{} }, Traits: Traits{Address: LinkAddress}},
	{Name: "schedule", New: func() Settings { return &ScheduleKind{} }, Traits: Traits{Scheduled: true}},
	{Name: "threshold", New: func() Settings { return &ThresholdKind{} }, Traits: Traits{Watches: true, Fed: true, Totals: true}},
}

// Traits returns the traits of the trigger's kind, without compiling the trigger.
func (t *Trigger) Traits() Traits { return Kinds.Traits(t.Kind) }

// Environment is the part of a workspace's configuration that a trigger's settings depend on.
type Environment interface {
	// WorkspaceSettings returns the settings of the workspace itself.
	WorkspaceSettings() workspace.Settings
	// Declared returns the declaration of a record type, which is empty for an undeclared type.
	Declared(data.RecordType) record.TypeDefinition
	// RequireSecret refuses a name that no secret has.
	RequireSecret(name string) error
	// FindAccount returns the account with a name, or nil.
	FindAccount(name string) *provider.Account
	// OwnedAccount returns an account that the member owns. If member is empty, the workspace must own
	// the account.
	OwnedAccount(name, member string) (*provider.Account, error)
	// AccountFor is like OwnedAccount, but also refuses an account of another provider.
	AccountFor(provider, name, member string) (*provider.Account, error)
	// EnabledSetups lists a workflow's enabled setups, sorted by member.
	EnabledSetups(workflow string) []*Setup
}
