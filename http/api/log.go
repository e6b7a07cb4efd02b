package api

import (
	"bufio"
	"cmp"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/admin"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/paging"
)

const ndjson = "application/x-ndjson"

// LogFilter narrows the log. It is exported so that huma can fill it in.
type LogFilter struct {
	From     string   `query:"from" doc:"A time or a position, included"`
	To       string   `query:"to" doc:"A time or a position, included"`
	Types    []string `query:"type" doc:"Event types or their groups, such as trigger.saved or run, with commas between"`
	Actor    string   `query:"actor" doc:"An actor in full, or a key's name or id"`
	Trigger  string   `query:"trigger" names:"trigger"`
	Workflow string   `query:"workflow"`
}

type exportParams struct {
	Format string `query:"format" default:"ndjson" enum:"ndjson,csv"`
	LogFilter
	Record   string `query:"record" doc:"connection/type/id"`
	Run      string `query:"run" doc:"A run's id"`
	Payloads bool   `query:"payloads" doc:"Include users' data"`
}

type projectionNames struct {
	Names []string `json:"names,omitempty" doc:"Default: all"`
}

func (s *Server) auditAndProjections() {
	handle(s, route{"GET /v1/status", "getStatus", access.MayAsk, "Say whether every handler has caught up with the log"}, status)
	handle(s, route{"GET /v1/idempotency-keys/{key}", "getKeyUse", access.MayAsk, "Say whether a request with an Idempotency-Key took effect"},
		func(r *request, p *struct {
			Key string `path:"key" doc:"The idempotency key as it was sent, URL-escaped"`
		}, _ none) (call.KeyUse, error) {
			return r.GetKeyUse(p.Key)
		})
	handle(s, route{"GET /v1/audit/head", "getAuditHead", access.MayRead, "Read the log's latest position and hash"},
		func(r *request, _ *none, _ none) (admin.AuditHead, error) { return admin.GetAuditHead(r.Call) })
	handle(s, route{"GET /v1/audit/export", "exportAudit", access.MayAudit, "Stream the log"}, export, streams(ndjson, "text/csv"))
	handle(s, route{"GET /v1/projections", "listProjections", access.MayRead, "Show each projection's version, position, lag and error"},
		func(r *request, _ *none, _ none) (paging.List[eventstore.Checkpoint], error) {
			checkpoints, err := admin.ListProjections(r.Call)
			return paging.List[eventstore.Checkpoint]{Items: checkpoints}, err
		})
	handle(s, route{"POST /v1/projections/rebuild", "rebuildProjections", access.MayBuild, "Rebuild projections from the log, streaming progress"}, s.rebuild(true), streams(ndjson))
	handle(s, route{"POST /v1/projections/verify", "verifyProjections", access.MayAudit, "Compare projections with the log, streaming progress"}, s.rebuild(false), streams(ndjson))
}

func status(r *request, p *Waiting, _ none) (admin.Status, error) {
	wait, err := parseWait(p.Wait)
	if err != nil {
		return admin.Status{}, err
	}
	return admin.GetStatus(r.Call, wait)
}

func export(r *request, p *exportParams, _ none) (stream, error) {
	from, fromErr := call.ParseMoment("from", p.From)
	to, toErr := call.ParseMoment("to", p.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return stream{}, err
	} else if err := ReserveExport(r.http); err != nil {
		return stream{}, err
	}
	write, err := admin.Export(r.Call, admin.ExportRequest{From: from, To: to, Of: p.Record, OfRun: p.Run, AuditExported: event.AuditExported{
		Format: p.Format, Payloads: p.Payloads, Types: p.Types, Actor: p.Actor, Trigger: p.Trigger, Workflow: p.Workflow,
	}})
	mediaType := ndjson
	if p.Format == "csv" {
		mediaType = "text/csv; charset=utf-8; header=present"
	}
	return stream{mediaType, func(w *bufio.Writer) error { return write(w) }}, err
}

func (s *Server) rebuild(repair bool) func(*request, *none, projectionNames) (stream, error) {
	return func(r *request, _ *none, body projectionNames) (stream, error) {
		work, err := s.service.Rebuilder.Rebuild(r.Call, body.Names, repair)
		return stream{ndjson, func(w *bufio.Writer) error {
			return work(func(update admin.RebuildUpdate) error {
				_, _ = w.Write(append(data.Encode(update), '\n')) // Flush returns the error
				return w.Flush()
			})
		}}, err
	}
}
