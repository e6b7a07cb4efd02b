package api

import (
	"bytes"
	"cmp"
	"mime"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/timeline"
)

const (
	ofType    = " /v1/records/{connection}/{type}"
	oneRecord = ofType + "/{id}"
	declared  = " /v1/record-types/{connection}/{type}"
	oneSync   = " /v1/syncs/{connection}/{type}"
)

func (s *Server) records() {
	handle(s, route{"PUT" + oneRecord, "putRecord", domain.MayWriteData, "Write a record whole"}, write(domain.Replace))
	handle(s, route{"PATCH" + oneRecord, "patchRecord", domain.MayWriteData, "Apply a merge patch to a record"}, write(domain.Merge))
	handle(s, route{"DELETE" + oneRecord, "deleteRecord", domain.MayWriteData, "Delete a record"}, deleteRecord)
	handle(s, route{"GET" + oneRecord, "getRecord", domain.MayReadData, "Read a record"}, getRecord)
	handle(s, route{"POST" + ofType, "writeRecords", domain.MayWriteData, "Write many records, all or none"}, writeBatch, alsoTakes("application/x-ndjson", "text/csv"))
	handle(s, route{"GET" + ofType, "listRecords", domain.MayReadData, "List a type's records"}, listRecords)
	handle(s, route{"GET" + oneRecord + "/timeline", "getTimeline", domain.MayRead, "Show what happened to a record"}, getTimeline)
	handle(s, route{"POST" + oneRecord + "/erase", "eraseRecord", domain.MayBuild, "Erase a record's id and data everywhere"}, eraseRecord, accepted)
	handle(s, route{"DELETE" + oneRecord + "/suppression", "readmitRecord", domain.MayBuild, "Let an erased id be written again"},
		func(r *request, p *OneRecord, _ none) (none, error) { return none{}, r.Readmit(p.ref()) })
	s.recordTypes()
	s.syncs()
}

// Writing is what any write can say beside its data.
type Writing struct {
	Triggers string `query:"triggers" enum:"on,off" doc:"With off the activity is silent, as for loading history"`
	At       string `query:"at" doc:"The activity's own date, where that is not now"`
	Run      string `header:"Onset-Run" doc:"The run that causes the write"`
}

func (p Writing) parse() (handlers.Writing, error) {
	date, dateErr := handlers.ParseTime("at", p.At)
	run, runErr := optionalID("Onset-Run", p.Run)
	return handlers.Writing{Silent: p.Triggers == "off", Date: date, Run: run}, cmp.Or(dateErr, runErr)
}

type writeParams struct {
	OneRecord
	Writing
}

func write(mode domain.WriteMode) func(*request, *writeParams, rawBody) (ledger.Written, error) {
	return func(r *request, p *writeParams, body rawBody) (ledger.Written, error) {
		writing, err := p.parse()
		if err != nil {
			return ledger.Written{}, err
		}
		return r.Write(p.ref(), mode, data.Text(body), writing)
	}
}

func deleteRecord(r *request, p *writeParams, _ none) (ledger.Written, error) {
	return write(domain.Delete)(r, p, nil)
}

type batchParams struct {
	OfType
	Writing
	IDField string `query:"id" doc:"The field that holds each record's id; default: id"`
	Mode    string `query:"mode" enum:"replace,merge"`
	Sync    string `query:"sync" doc:"The full sync that the batch fills"`
}

func writeBatch(r *request, p *batchParams, body rawBody) (handlers.Counts, error) {
	writing, writingErr := p.parse()
	sync, syncErr := optionalID("sync", p.Sync)
	format, formatErr := batchFormat(r.http.Get(fiber.HeaderContentType), body)
	if err := cmp.Or(writingErr, syncErr, formatErr); err != nil {
		return handlers.Counts{}, err
	}
	b := handlers.Batch{Of: p.of(), Format: format, Body: body, IDField: p.IDField, Sync: sync, Writing: writing}
	if p.Mode == "merge" {
		b.Mode = domain.Merge
	}
	return r.WriteBatch(b)
}

func batchFormat(contentType string, body []byte) (data.Format, error) {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	switch {
	case strings.HasSuffix(mediaType, "ndjson"), strings.HasSuffix(mediaType, "jsonl"), strings.HasSuffix(mediaType, "jsonlines"):
		return data.NDJSON, nil
	case mediaType == "text/csv", mediaType == "text/tab-separated-values":
		return data.CSV, nil
	case strings.HasSuffix(mediaType, "json"), mediaType == "" && bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")):
		return data.Array, nil
	}
	return 0, refusal.Within(fiber.HeaderContentType, ErrUnsupported.Because("a batch is application/x-ndjson, application/json (an array) or text/csv, not %.60q", contentType))
}

func getRecord(r *request, p *struct {
	OneRecord
	Past
}, _ none) (records.Record, error) {
	return asOf(p.Past, func(at handlers.Moment) (records.Record, error) { return r.Record(p.ref(), at) })
}

func listRecords(r *request, p *struct {
	OfType
	Paged
}, _ none) (paging.List[records.Record], error) {
	return page(p.Paged, func(q paging.Query) (paging.List[records.Record], error) { return r.Records(p.of(), q) })
}

func getTimeline(r *request, p *struct {
	OneRecord
	Paged
}, _ none) (paging.List[timeline.Entry], error) {
	return page(p.Paged, func(q paging.Query) (paging.List[timeline.Entry], error) { return r.Timeline(p.ref(), q) })
}

func eraseRecord(r *request, p *struct {
	OneRecord
	Rehearsed
}, body rehearsal) (handlers.Started, error) {
	return r.EraseRecord(p.ref(), p.DryRun || body.DryRun)
}

func (s *Server) recordTypes() {
	handle(s, route{"PUT" + declared, "putRecordType", domain.MayBuild, "Declare a type's fields, references and versions"},
		func(r *request, p *OfType, d domain.TypeDefinition) (handlers.RecordType, error) {
			return r.SaveRecordType(p.of(), d)
		})
	handle(s, route{"GET" + declared, "getRecordType", domain.MayReadOrIngest, "Read a declaration"},
		func(r *request, p *OfType, _ none) (handlers.RecordType, error) { return r.RecordType(p.of()) })
	handle(s, route{"DELETE" + declared, "deleteRecordType", domain.MayBuild, "Forget a declaration, and keep the records"},
		func(r *request, p *OfType, _ none) (none, error) { return none{}, r.DeleteRecordType(p.of()) })
	handle(s, route{"GET /v1/record-types", "listRecordTypes", domain.MayRead, "List the declarations"},
		func(r *request, p *Paged, _ none) (paging.List[handlers.RecordType], error) {
			return page(*p, r.RecordTypes)
		})
}

type openedSync struct {
	Sync domain.ID `json:"sync"`
}

type syncEnding struct {
	Force bool `json:"force,omitzero" doc:"Delete even if that is over 10% of the records"`
}

type syncParams struct {
	OfType
	Identified
	Writing
}

func (s *Server) syncs() {
	handle(s, route{"POST" + oneSync, "openSync", domain.MaySync, "Open a full sync of a type"},
		func(r *request, p *OfType, _ none) (openedSync, error) {
			id, err := r.OpenSync(p.of())
			return openedSync{id}, err
		}, created)
	handle(s, route{"POST" + oneSync + "/{id}/finish", "finishSync", domain.MaySync, "Finish a sync, deleting the records that it did not see"}, finishSync, accepted)
	handle(s, route{"DELETE" + oneSync + "/{id}", "abandonSync", domain.MaySync, "Abandon a sync"},
		func(r *request, p *syncParams, _ none) (none, error) {
			return with(p.Identified, domain.ErrSyncNotOpen, func(id domain.ID) (none, error) { return none{}, r.AbandonSync(p.of(), id) })
		})
}

func finishSync(r *request, p *syncParams, body syncEnding) (handlers.FinishedSync, error) {
	writing, err := p.parse()
	if err != nil {
		return handlers.FinishedSync{}, err
	}
	return with(p.Identified, domain.ErrSyncNotOpen, func(id domain.ID) (handlers.FinishedSync, error) {
		return r.FinishSync(p.of(), id, body.Force, writing)
	})
}
