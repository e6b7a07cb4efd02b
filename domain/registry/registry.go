// Package registry lists every type of event by its stored name, so that stored events can be decoded.
package registry

import (
	"fmt"
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/incident"
	"github.com/onset-engine/onset/domain/module"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rename"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/domain/workspace"
)

func empty[F any, P interface {
	*F
	event.Data
}]() event.Data {
	return P(new(F))
}

var types = map[string]func() event.Data{
	"workspace.registered":        empty[workspace.Registered],
	"workspace.opened":            empty[workspace.Opened],
	"workspace.changed":           empty[workspace.Changed],
	"key.created":                 empty[access.KeyCreated],
	"key.revoked":                 empty[access.KeyRevoked],
	"member.saved":                empty[access.MemberSaved],
	"member.password_changed":     empty[access.PasswordChanged],
	"member.linked":               empty[access.MemberLinked],
	"member.unlinked":             empty[access.MemberUnlinked],
	"member.removed":              empty[access.MemberRemoved],
	"session.opened":              empty[access.SessionOpened],
	"session.closed":              empty[access.SessionClosed],
	"setup.saved":                 empty[trigger.SetupSaved],
	"setup.deleted":               empty[trigger.SetupDeleted],
	"module.published":            empty[module.Published],
	"module.connected":            empty[module.Connected],
	"module.disconnected":         empty[module.Disconnected],
	"secret.set":                  empty[workspace.SecretSet],
	"secret.deleted":              empty[workspace.SecretDeleted],
	"signing_secret.rotated":      empty[workspace.SigningSecretRotated],
	"workflow.saved":              empty[workflow.Saved],
	"workflow.published":          empty[workflow.Published],
	"workflow.unpublished":        empty[workflow.Unpublished],
	"workflow.paused":             empty[workflow.Paused],
	"workflow.resumed":            empty[workflow.Resumed],
	"workflow.deleted":            empty[workflow.Deleted],
	"trigger.saved":               empty[trigger.Saved],
	"trigger.renamed":             empty[rename.Renamed],
	"trigger.drafted":             empty[trigger.Drafted],
	"trigger.enabled":             empty[trigger.Switched],
	"trigger.disabled":            empty[trigger.Switched],
	"trigger.tested":              empty[trigger.Tested],
	"trigger.token_renewed":       empty[trigger.TokenRenewed],
	"trigger.link_revoked":        empty[trigger.LinkRevoked],
	"call.received":               empty[trigger.CallReceived],
	"trigger.deleted":             empty[trigger.Deleted],
	"record_type.indexing":        empty[record.TypeIndexing],
	"record_type.saved":           empty[record.TypeSaved],
	"record_type.deleted":         empty[record.TypeDeleted],
	"record.created":              empty[record.Changed],
	"record.updated":              empty[record.Changed],
	"record.deleted":              empty[record.Changed],
	"record.touched":              empty[record.Changed],
	"record.stamped":              empty[record.Stamped],
	"transaction.opened":          empty[record.TransactionOpened],
	"transaction.committed":       empty[record.TransactionCommitted],
	"connection.saved":            empty[connection.Saved],
	"connection.paused":           empty[connection.Switched],
	"connection.resumed":          empty[connection.Switched],
	"connection.resync_requested": empty[connection.ResyncRequested],
	"connection.token_renewed":    empty[connection.TokenRenewed],
	"connection.deleted":          empty[connection.Deleted],
	"connection.advanced":         empty[connection.Advanced],
	"connection.claimed":          empty[connection.Claimed],
	"connection.released":         empty[connection.Released],
	"connection.failed":           empty[connection.Failed],
	"connection.recovered":        empty[connection.Recovered],
	"connection.lagged":           empty[connection.Lagged],
	"connection.gap":              empty[connection.Gap],
	"message.set_aside":           empty[connection.SetAside],
	"message.revised":             empty[connection.Revised],
	"message.unchanged":           empty[connection.Unchanged],
	"message.settled":             empty[connection.Settled],
	"record.linked":               empty[record.Linked],
	"record.reindexed":            empty[record.Reindexed],
	"index.built":                 empty[record.IndexBuilt],
	"record.erased":               empty[record.Erased],
	"record.readmitted":           empty[record.Readmitted],
	"record.trimmed":              empty[record.Trimmed],
	"waits.waking":                empty[trigger.WaitsWaking],
	"firing.dropped":              empty[run.FiringDropped],
	"gates.pruned":                empty[run.GatesPruned],
	"run.wrote":                   empty[run.Wrote],
	"run.retimed":                 empty[run.Retimed],
	"schedule.rewound":            empty[trigger.ScheduleRewound],
	"clock.jumped":                empty[event.ClockJumped],
	"sync.opened":                 empty[record.SyncOpened],
	"sync.saw":                    empty[record.SyncSaw],
	"sync.closed":                 empty[record.SyncClosed],
	"evaluation.requested":        empty[trigger.EvaluationRequested],
	"activity.executed":           empty[trigger.ActivityDecided],
	"activity.discarded":          empty[trigger.ActivityDecided],
	"activity.requeued":           empty[trigger.ActivityDecided],
	"activity.expired":            empty[trigger.ActivityDecided],
	"activity.skipped":            empty[trigger.ActivityDecided],
	"activity.errored":            empty[trigger.ActivityDecided],
	"activity.scheduled":          empty[trigger.ActivityDecided],
	"activity.counted":            empty[trigger.ActivityDecided],
	"counters.pruned":             empty[count.Pruned],
	"count.reached":               empty[count.Reached],
	"firings.cancelled":           empty[trigger.FiringsCancelled],
	"run.queued":                  empty[run.Opened],
	"run.skipped":                 empty[run.Opened],
	"run.held":                    empty[run.Admitted],
	"run.released":                empty[run.Admitted],
	"run.gathered":                empty[run.Gathered],
	"run.resumed":                 empty[run.Resumed],
	"run.retried":                 empty[run.Retried],
	"run.frozen":                  empty[run.Frozen],
	"run.thawed":                  empty[run.Thawed],
	"step.deferred":               empty[run.StepDeferred],
	"run.finished":                empty[run.Finished],
	"run.erased":                  empty[run.Erased],
	"step.waiting":                empty[run.StepWaiting],
	"step.woken":                  empty[run.StepWoken],
	"step.routed":                 empty[run.StepRouted],
	"step.started":                empty[run.StepStarted],
	"step.extended":               empty[run.StepExtended],
	"step.returned":               empty[run.StepReturned],
	"step.progressed":             empty[run.StepProgressed],
	"step.failed":                 empty[run.StepFailed],
	"step.finished":               empty[run.StepFinished],
	"task.queued":                 empty[task.Queued],
	"task.progressed":             empty[task.Progressed],
	"task.finished":               empty[task.Finished],
	"schedule.ticked":             empty[trigger.Ticked],
	"schedule.stopped":            empty[trigger.ScheduleStopped],
	"schedule.missed":             empty[trigger.SlotsMissed],
	"app.saved":                   empty[provider.AppSaved],
	"app.deleted":                 empty[provider.AppDeleted],
	"account.connected":           empty[provider.AccountConnected],
	"account.refused":             empty[provider.AccountRefused],
	"account.accepted":            empty[provider.AccountAccepted],
	"account.disconnected":        empty[provider.AccountRemoved],
	"feed.opened":                 empty[source.FeedOpened],
	"feed.closed":                 empty[source.FeedClosed],
	"source.woken":                empty[source.Woken],
	"source.advanced":             empty[source.Advanced],
	"source.failed":               empty[source.Failed],
	"source.gap":                  empty[source.Gap],
	"subscription.closed":         empty[source.SubscriptionClosed],
	"incident.opened":             empty[incident.Opened],
	"incident.resolved":           empty[incident.Resolved],
	"call.described":              empty[trigger.CallDescribed],
	"sweep.covered":               empty[task.SweepCovered],
	"payloads.blanked":            empty[event.PayloadsErased],
	"audit.exported":              empty[event.AuditExported],
	"request.answered":            empty[event.RequestAnswered],
	"reactor.advanced":            empty[event.ReactorAdvanced],
}

// Types lists every stored name, sorted.
func Types() []string { return slices.Sorted(maps.Keys(types)) }

// IsConfiguration reports whether the events of a listed type change the configuration.
func IsConfiguration(name string) bool {
	_, configures := types[name]().(event.Configuration)
	return configures
}

// Decode decodes the stored data of an event.
func Decode(name string, version int, facts []byte) (event.Data, error) {
	create, known := types[name]
	if !known || version > event.SchemaVersion {
		return nil, fmt.Errorf("event %s version %d was written by a newer Onset; upgrade this one", name, version)
	}
	f := create()
	if err := data.Restore(facts, f); err != nil {
		return nil, fmt.Errorf("decode %s: %w", name, err)
	}
	return f, nil
}
