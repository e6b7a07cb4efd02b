package registry

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
)

// Other packages find optional behaviour of events by asserting these interfaces. If an event
// stopped implementing one, a projection would silently skip it, so the compiler checks them here.
var (
	_ = []event.Copier{
		(*run.Opened)(nil), (*run.Finished)(nil), (*run.Gathered)(nil), (*run.Wrote)(nil), (*run.StepFailed)(nil), (*run.StepFinished)(nil),
		(*run.StepWaiting)(nil), (*source.Gap)(nil), (*trigger.ActivityDecided)(nil), (*trigger.Tested)(nil),
	}
	_ = []event.Removal{
		(*access.KeyRevoked)(nil), (*access.MemberRemoved)(nil), (*access.SessionClosed)(nil), (*module.Disconnected)(nil),
		(*provider.AccountRemoved)(nil), (*provider.AppDeleted)(nil), (*record.TypeDeleted)(nil), (*trigger.Deleted)(nil),
		(*trigger.SetupDeleted)(nil), (*workflow.Deleted)(nil), (*workspace.SecretDeleted)(nil),
	}
	_ = []record.Chained{(*record.Changed)(nil), (*record.Erased)(nil), (*record.Readmitted)(nil), (*record.Trimmed)(nil)}
	_ = []record.Typed{(*record.Trimmed)(nil)}
	_ = []record.Versioned{(*record.Changed)(nil), (*trigger.Tested)(nil)}
	_ = []run.Admitting{(*run.Opened)(nil), (*run.Resumed)(nil), (*run.Admitted)(nil)}
	_ = []run.GateChanging{(*run.Opened)(nil), (*run.Resumed)(nil), (*run.Admitted)(nil), (*run.Finished)(nil), (*run.GatesPruned)(nil)}
	_ = []run.Progress{
		(*run.Admitted)(nil), (*run.Gathered)(nil), (*run.Retimed)(nil), (*run.StepRouted)(nil), (*run.StepStarted)(nil), (*run.StepExtended)(nil),
		(*run.StepReturned)(nil), (*run.StepProgressed)(nil), (*run.StepFailed)(nil), (*run.StepFinished)(nil),
		(*run.StepDeferred)(nil), (*run.Retried)(nil), (*run.Frozen)(nil), (*run.Thawed)(nil), (*run.StepWaiting)(nil), (*run.StepWoken)(nil),
	}
	_ = []run.Routed{
		(*run.StepDeferred)(nil), (*run.Retried)(nil), (*run.Thawed)(nil), (*run.StepWaiting)(nil), (*run.StepWoken)(nil),
		(*run.Opened)(nil), (*run.Resumed)(nil), (*run.Admitted)(nil), (*run.StepRouted)(nil), (*run.StepFinished)(nil),
	}
	_ = []source.EventData{(*source.SubscriptionClosed)(nil)}
	_ = []source.Revision{(*source.Woken)(nil), (*source.Advanced)(nil), (*source.Failed)(nil), (*source.Gap)(nil)}
	_ = []trigger.CursorMove{(*trigger.Ticked)(nil), (*trigger.SlotsMissed)(nil), (*trigger.ScheduleStopped)(nil), (*trigger.ScheduleRewound)(nil)}
	_ = []trigger.Rescheduling{(*trigger.Saved)(nil), (*trigger.Switched)(nil), (*trigger.Deleted)(nil), (*trigger.SetupSaved)(nil)}
)
