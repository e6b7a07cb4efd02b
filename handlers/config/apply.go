package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/lint"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rename"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
)

// Application is a request to apply a configuration.
type Application struct {
	Configuration
	Prune  bool `json:"prune,omitzero" doc:"Delete the connections, record types, workflows and triggers that are not named"`
	DryRun bool `json:"dry_run,omitzero" doc:"Check everything, and change nothing. The role planner must set it."`
	// Expected, if set, is the digest of a dry run. The application is refused if it would now make other changes.
	Expected string `json:"-"`
}

// Applied lists what an application changed, or what a dry run would change.
type Applied struct {
	Changes    []AppliedChange `json:"changes"`
	Unchanged  int             `json:"unchanged"`
	NeedsToken []string        `json:"needs_token,omitempty" doc:"The configuration's API triggers that cannot be called until their token is renewed, and such webhooks as connections/NAME"`
	LeftOff    []string        `json:"left_off,omitempty" doc:"The triggers that stay switched off, because their definitions omit enabled"`
	Warnings   []lint.Warning  `json:"warnings,omitempty" doc:"What is valid but probably not meant, such as a field that a declared type lacks"`
}

// Digest identifies what a dry run would add, and the definitions that it would replace or delete. It leaves out the new
// definitions, which follow from the request but can hold the current time.
func (a Applied) Digest() string {
	sum := sha256.New()
	for _, change := range a.Changes {
		change.After, change.Ends = nil, Ends{}
		sum.Write(data.Encode(change))
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// AppliedChange is the change to one definition.
type AppliedChange struct {
	Kind        event.SubjectKind `json:"kind" enum:"connection,record_type,workflow,trigger"`
	Name        string            `json:"name"`
	Change      record.Change     `json:"change" enum:"created,updated,deleted"`
	RenamedFrom string            `json:"renamed_from,omitzero" doc:"A trigger's name before the change"`
	Before      data.JSON         `json:"before,omitzero" doc:"The definition before the change, in a dry run"`
	After       data.JSON         `json:"after,omitzero" doc:"The definition after the change, in a dry run"`
	Ends        Ends              `json:"ends,omitzero" doc:"What a deletion ends"`
}

// errRollback rolls back an application that was only tried.
var errRollback = errors.New("rehearsed")

// Apply applies a configuration in one commit. If the configuration adds references to a type that has stored records,
// Apply first tries it without committing, then indexes those records, and then commits.
func Apply(c *call.Call, a Application) (Applied, error) {
	if !a.DryRun && access.MayBuild.Check(c.Role) != nil {
		return Applied{}, c.Forbid(access.ErrForbidden.Because("the role %s may only make a dry run; applying takes one of %v", c.Role, access.MayBuild))
	}
	if c.Idempotency != nil {
		c.Idempotency.Always = false // an application that changes nothing appends nothing
	}
	applied, unindexed, err := tryApply(c, a, nil)
	if err != nil || a.DryRun || len(unindexed) == 0 {
		return applied, err
	}
	for _, of := range unindexed {
		if err := indexAhead(c, of, a.RecordTypes[of.String()]); err != nil {
			return Applied{}, err
		}
	}
	if applied, unindexed, err = tryApply(c, a, unindexed); err == nil && len(unindexed) > 0 {
		err = refusal.ErrConcurrentChange.Because("%s changed while references were being indexed; apply again", unindexed[0])
	}
	return applied, err
}

func indexAhead(c *call.Call, of data.RecordType, d record.TypeDefinition) error {
	err := c.Node.Store.Append(c.Workspace, eventstore.Command{Actor: c.Actor, Decide: func(tx *eventstore.Tx) error {
		return tx.EmitAll(decide.IndexRecordType(configuration.Current(tx.Session), of, d), nil)
	}})
	if err != nil {
		return err
	}
	return indexRecords(c, of, d, func(*eventstore.Tx, *catalog.Catalog) error { return nil })
}

// tryApply applies a configuration. It rolls back in a dry run, and if some types must be indexed first.
func tryApply(c *call.Call, a Application, indexed []data.RecordType) (_ Applied, unindexed []data.RecordType, _ error) {
	parsed, err := a.parse()
	if err != nil {
		return Applied{}, nil, err
	}
	var checked linter
	applied, err := call.Command[Applied]{Prefetch: a.prefetch, Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (Applied, error) {
		a, keyed, renames, err := a.underKeys(cat, parsed)
		if err != nil {
			return Applied{}, err
		}
		readScope, was := a.scope(cat), cat.TriggerNames
		before, attempt := readScope(), applier{Application: a, parsedConfiguration: keyed, tx: tx, emit: tx.EmitAll, now: tx.Now, catalog: cat}
		ends := attempt.ends()
		unindexed, _ = attempt.unindexed(indexed), tx.EmitAll(renames, nil)
		before, renamedFrom := withRenames(before, was, cat.TriggerNames)
		if err := attempt.apply(); err != nil {
			return Applied{}, err
		}
		after := readScope()
		applied := a.compare(before, after, ends, was)
		applied.addRenames(after, renamedFrom)
		applied.NeedsToken, applied.LeftOff, checked = attempt.withoutToken(), attempt.triggersWhere(attempt.staysOff), attempt.linter()
		if checked.parsedConfiguration = parsed; a.Expected != "" && indexed == nil && applied.Digest() != a.Expected { // Indexing ahead changes the record types.
			return Applied{}, catalog.ErrRevision.Because("the configuration has changed since the dry run")
		} else if a.DryRun || len(unindexed) > 0 {
			return applied, errRollback
		}
		for i := range applied.Changes { // An idempotency key stores the result in the log.
			applied.Changes[i].Before, applied.Changes[i].After = nil, nil
		}
		return applied, nil
	}}.Run(c)
	if applied.Warnings = checked.warnings(); errors.Is(err, errRollback) {
		return applied, unindexed, nil
	}
	return applied, nil, err
}

func (a Application) compare(before, after Configuration, ends map[event.Subject]Ends, names rename.Names) Applied {
	changes := slices.Concat(
		differences(event.SubjectConnection, before.Connections, after.Connections),
		differences(event.SubjectRecordType, before.RecordTypes, after.RecordTypes),
		differences(event.SubjectWorkflow, before.Workflows, after.Workflows),
		differences(event.SubjectTrigger, before.Triggers, after.Triggers),
	)
	unchanged := len(a.Connections) + len(a.RecordTypes) + len(a.Workflows) + len(a.Triggers)
	for i, change := range changes {
		if change.Change != record.Deleted {
			unchanged--
		}
		if change.Kind == event.SubjectTrigger {
			change.Name = names.Key(change.Name)
		}
		changes[i].Ends = ends[event.Subject{Kind: change.Kind, Name: change.Name}]
	}
	return Applied{Changes: changes, Unchanged: max(unchanged, 0)}
}

func differences[D any](kind event.SubjectKind, before, after map[string]D) (changes []AppliedChange) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(without(before, after))), maps.Keys(after))
	slices.Sort(names)
	for _, name := range names {
		change := AppliedChange{Kind: kind, Name: name, Change: record.Updated, Before: encoded(before, name), After: encoded(after, name)}
		switch {
		case change.Before == nil:
			change.Change = record.Created
		case change.After == nil:
			change.Change = record.Deleted
		case data.Equal(change.Before, change.After):
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

func encoded[D any](definitions map[string]D, name string) data.JSON {
	if d, found := definitions[name]; found {
		return data.Encode(d)
	}
	return nil
}
