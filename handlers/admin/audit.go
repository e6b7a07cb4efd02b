package admin

import (
	"cmp"
	"encoding/hex"
	"io"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/handlers/audit"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/erasurescope"
	"github.com/onset-engine/onset/projections/paging"
)

// AuditHead is the position and hash of the log's last event. An auditor keeps it elsewhere, to verify exports later.
type AuditHead struct {
	Position event.Position `json:"position"`
	Hash     string         `json:"hash"`
}

// GetAuditHead reads the head of the log.
func GetAuditHead(c *call.Call) (AuditHead, error) {
	return call.Query(c, func(s *eventstore.Session) (AuditHead, error) {
		return AuditHead{s.Position, hex.EncodeToString(s.Hash)}, nil
	})
}

// ExportRequest says what to export. Both ends of the range are included.
type ExportRequest struct {
	event.AuditExported
	From, To call.Moment
	Of       string // a record, as connection/type/id
	OfRun    string // a run's id
}

// Export records an export in the log, and returns the function that streams it. If the request names no end, the last
// line is the event of the export itself.
func Export(c *call.Call, r ExportRequest) (func(io.Writer) error, error) {
	if err := audit.Check(r.AuditExported); err != nil {
		return nil, err
	}
	if r.OfRun != "" {
		if err := r.Run.UnmarshalText([]byte(r.OfRun)); err != nil || r.Run.IsZero() {
			return nil, refusal.Field("run", "%.60q is not the id of a run", r.OfRun)
		}
	}
	var views []string
	if r.Of != "" {
		ref, err := data.ParseReference(r.Of)
		if err != nil {
			return nil, refusal.Within("record", err)
		}
		r.Record, views = record.KeyOf(c.Hasher(), ref), erasurescope.Views
	}
	export, err := call.Query(c, func(s *eventstore.Session) (audit.Export, error) {
		e := audit.Export{Workspace: c.Workspace, AuditExported: r.AuditExported}
		e.ToItself = r.To.IsNow() && r.Of == "" && !r.From.IsAhead(s)
		if e.First, e.Last = r.From.Before(s)+1, r.To.Last(s); r.Of != "" {
			e.Only = erasurescope.Follow(s, task.Erasure{Record: r.Record}).Events
		}
		return e, nil
	}, views...)
	if err != nil {
		return nil, err
	} else if c.Stale {
		return nil, postgres.ErrUnavailable.Because("the views are too far behind to find all of the record's events; try again")
	}
	err = c.Do(func(tx *eventstore.Tx, _ *catalog.Catalog) error {
		if export.Epoch = tx.Epoch; export.ToItself {
			export.Last = tx.Position + 1
		}
		tx.Emit(event.Pending{Data: new(export.AuditExported)})
		return nil
	})
	if err == nil && r.Payloads && access.MayBuild.Check(c.Role) != nil {
		export.Withhold, err = call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (run.SecretUsers, error) {
			return catalog.SecretUsers(cat), nil
		})
	}
	return func(w io.Writer) error { return export.Write(c.Context, c.Node.Store, w) }, err
}

// EventFilter selects events. An empty field matches every event, and both ends of the range are included.
type EventFilter struct {
	Types                    []string
	Actor, Trigger, Workflow string
	From, To                 call.Moment
}

// ListEvents pages through the log, newest first. Unlike an export it shows no users' data, and is not recorded.
func ListEvents(c *call.Call, f EventFilter, q paging.Query) (paging.List[audit.Event], error) {
	if err := audit.CheckTypes(f.Types); err != nil {
		return paging.List[audit.Event]{}, err
	}
	return call.Query(c, func(s *eventstore.Session) (paging.List[audit.Event], error) {
		filter := event.AuditExported{First: f.From.Before(s) + 1, Last: f.To.Last(s), Types: f.Types, Actor: f.Actor, Trigger: f.Trigger, Workflow: f.Workflow}
		return audit.Export{AuditExported: filter}.Browse(s, q), nil
	})
}

// NamesInEvents returns the names of the members and keys whose ids are in the events' facts. One that has been removed
// keeps the name that it had at its event.
func NamesInEvents(c *call.Call, events []audit.Event) (map[string]string, error) {
	return call.Query(c, func(s *eventstore.Session) (map[string]string, error) {
		names := map[string]string{}
		for _, e := range events {
			for fact, kind := range map[string]event.SubjectKind{"member": event.SubjectMember, "key": event.SubjectKey} {
				if id := data.Parse(e.Facts).Get(fact).Str; id != "" && names[id] == "" {
					cat := configuration.Of(s, e.Position-1, event.Subject{Kind: kind, Name: id})
					names[id] = cmp.Or(cat.Members[id].Name, cat.Keys[id].Name, data.Parse(e.Facts).Get("name").Str)
				}
			}
		}
		return names, nil
	})
}
