package api

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/content"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/handlers/records"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/handlers/search"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/recordstate"
)

const (
	ofType    = " /v1/records/{connection}/{type}"
	oneRecord = ofType + "/{id}"
	declared  = " /v1/record-types/{connection}/{type}"
	oneSync   = " /v1/syncs/{connection}/{type}"
)

func (s *Server) records() {
	handle(s, route{"PUT" + oneRecord, "putRecord", access.MayWriteData, "Write a record whole"}, write(record.Replace))
	handle(s, route{"PATCH" + oneRecord, "patchRecord", access.MayWriteData, "Apply a merge patch to a record"}, write(record.Merge))
	handle(s, route{"DELETE" + oneRecord, "deleteRecord", access.MayWriteData, "Delete a record"}, deleteRecord)
	handle(s, route{"GET" + oneRecord, "getRecord", access.MayReadData, "Read a record"}, getRecord)
	handle(s, route{"POST" + ofType, "writeRecords", access.MayWriteData, "Write many records, all or none"}, writeBatch, alsoTakes("application/x-ndjson", "text/csv"))
	handle(s, route{"POST /v1/changes", "writeChanges", access.MayWriteData, "Write and delete records of any types in one transaction"}, writeChanges)
	handle(s, route{"GET" + ofType, "listRecords", access.MayReadData, "List a type's records"}, s.listRecords)
	handle(s, route{"GET /v1/search", "search", access.MayReadData, "Find records by part of an id, or by a field's value"}, s.search)
	handle(s, route{"GET" + oneRecord + "/timeline", "getTimeline", access.MayRead, "Show what happened to a record"}, getTimeline)
	handle(s, route{"POST" + oneRecord + "/erase", "eraseRecord", access.MayBuild, "Erase a record's id and data everywhere"}, eraseRecord, accepted)
	handle(s, route{"DELETE" + oneRecord + "/suppression", "readmitRecord", access.MayBuild, "Let an erased id be written again"},
		func(r *request, p *OneRecord, _ none) (none, error) { return none{}, records.Readmit(r.Call, p.ref()) })
	s.recordTypes()
	s.syncs()
}

// Writing holds the parameters that every write accepts.
type Writing struct {
	Triggers string `query:"triggers" enum:"on,off" doc:"With off, no trigger fires on the activity. Use this to load history."`
	At       string `query:"at" doc:"The activity's date; default: now"`
	Run      string `header:"Onset-Run" doc:"The run that causes the write"`
}

func (p Writing) parse() (records.WriteContext, error) {
	date, dateErr := call.ParseTime("at", p.At)
	run, runErr := optionalID("Onset-Run", p.Run)
	return records.WriteContext{Silent: p.Triggers == "off", Date: date, Run: run}, cmp.Or(dateErr, runErr)
}

type writeParams struct {
	OneRecord
	Writing
	Version string `query:"version" doc:"The source's version: a number, a time or text. A write with a lower one than the record's is stale, and so is one with the same after a deletion."`
}

func write(mode record.WriteMode) func(*request, *writeParams, rawBody) (runops.Written, error) {
	return func(r *request, p *writeParams, body rawBody) (runops.Written, error) {
		writing, writingErr := p.parse()
		text, textErr := content.ParseType(r.http.Get(fiber.HeaderContentType)).Text(body)
		version, versionErr := call.ParseVersion(p.Version)
		if err := cmp.Or(writingErr, textErr, versionErr); err != nil {
			return runops.Written{}, err
		}
		writing.Version = version
		return records.Write(r.Call, p.ref(), mode, text, writing)
	}
}

func deleteRecord(r *request, p *writeParams, _ none) (runops.Written, error) {
	return write(record.Delete)(r, p, nil)
}

type transaction struct {
	Changes []records.Change `json:"changes"`
}

func writeChanges(r *request, p *Writing, body transaction) (records.ChangeCounts, error) {
	writing, err := p.parse()
	if err != nil {
		return records.ChangeCounts{}, err
	}
	return records.WriteChanges(r.Call, body.Changes, writing)
}

type batchParams struct {
	OfType
	Writing
	IDField string `query:"id" doc:"The field that holds each record's id; default: id"`
	Mode    string `query:"mode" enum:"replace,merge"`
	Sync    string `query:"sync" doc:"The full sync that the batch fills"`
}

func writeBatch(r *request, p *batchParams, body rawBody) (records.Counts, error) {
	writing, writingErr := p.parse()
	sync, syncErr := optionalID("sync", p.Sync)
	sent := content.ParseType(r.http.Get(fiber.HeaderContentType))
	format, formatErr := batchFormat(sent, body)
	charset, charsetErr := sent.Charset()
	if err := cmp.Or(writingErr, syncErr, formatErr, charsetErr); err != nil {
		return records.Counts{}, err
	}
	b := records.Batch{Of: p.of(), Format: format, Body: body, Charset: charset, IDField: p.IDField, Sync: sync, WriteContext: writing}
	if p.Mode == "merge" {
		b.Mode = record.Merge
	}
	return records.WriteBatch(r.Call, b)
}

func batchFormat(sent content.Type, body []byte) (data.Format, error) {
	switch mediaType := sent.Media; {
	case strings.HasSuffix(mediaType, "ndjson"), strings.HasSuffix(mediaType, "jsonl"), strings.HasSuffix(mediaType, "jsonlines"):
		return data.NDJSON, nil
	case mediaType == "text/csv", mediaType == "text/tab-separated-values":
		return data.CSV, nil
	case strings.HasSuffix(mediaType, "json"), mediaType == "" && bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")):
		return data.Array, nil
	}
	return 0, refusal.Within(fiber.HeaderContentType, ErrUnsupported.Because("a batch is application/x-ndjson, application/json (an array) or text/csv, not %.60q", sent.Media))
}

func getRecord(r *request, p *struct {
	OneRecord
	Past
}, _ none) (recordstate.Record, error) {
	return asOf(p.Past, func(at call.Moment) (recordstate.Record, error) { return records.Get(r.Call, p.ref(), at) })
}

func (s *Server) listRecords(r *request, p *struct {
	OfType
	Where string `query:"where" doc:"Only the records for which this CEL expression holds, such as record.total > 100"`
	Paged
}, _ none) (search.Records, error) {
	if p.Where != "" {
		return s.service.Search.Where(r.Call, p.of(), p.Where, search.Page{Cursor: p.Cursor, Limit: p.Limit})
	}
	list, err := page(p.Paged, func(q paging.Query) (paging.List[recordstate.Record], error) { return records.List(r.Call, p.of(), q) })
	return search.Records{List: list}, err
}

func (s *Server) search(r *request, p *struct {
	Text string `query:"q" required:"true" doc:"Part of an id, or the whole value of a field"`
	Paged
}, _ none) (paging.List[search.Match], error) {
	return s.service.Search.Search(r.Call, p.Text, search.Page{Cursor: p.Cursor, Limit: p.Limit})
}

func getTimeline(r *request, p *struct {
	OneRecord
	Referrers bool `query:"referrers" doc:"Also show what happened to the records that refer to this one"`
	Paged
}, _ none) (search.Timeline, error) {
	q, err := paging.Parse(p.Cursor, p.Limit)
	if err != nil {
		return search.Timeline{}, err
	} else if p.Referrers {
		return search.TimelineWithReferrers(r.Call, p.ref(), q)
	}
	list, err := records.Timeline(r.Call, p.ref(), q)
	return search.Timeline{List: list}, err
}

func eraseRecord(r *request, p *struct {
	OneRecord
	DryRunParam
}, body dryRunBody) (call.Started, error) {
	return records.Erase(r.Call, p.ref(), p.DryRun || body.DryRun)
}

func (s *Server) recordTypes() {
	handle(s, route{"PUT" + declared, "putRecordType", access.MayBuild, "Declare a type's fields, indexes, references and versions"},
		func(r *request, p *OfType, d record.TypeDefinition) (config.RecordType, error) {
			return config.SaveRecordType(r.Call, p.of(), d)
		})
	handle(s, route{"GET" + declared, "getRecordType", access.MayReadOrIngest, "Read a declaration"},
		func(r *request, p *OfType, _ none) (config.RecordType, error) {
			return config.GetRecordType(r.Call, p.of())
		})
	handle(s, route{"DELETE" + declared, "deleteRecordType", access.MayBuild, "Forget a declaration, and keep the records"},
		func(r *request, p *OfType, _ none) (none, error) {
			return none{}, config.DeleteRecordType(r.Call, p.of())
		})
	handle(s, route{"GET /v1/record-types", "listRecordTypes", access.MayRead, "List the declarations"},
		func(r *request, p *Paged, _ none) (paging.List[config.RecordType], error) {
			return pageFor(r, *p, config.ListRecordTypes)
		})
}

type openedSync struct {
	Sync event.ID `json:"sync"`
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
	handle(s, route{"POST" + oneSync, "openSync", access.MaySync, "Open a full sync of a type"},
		func(r *request, p *OfType, _ none) (openedSync, error) {
			id, err := records.OpenSync(r.Call, p.of())
			return openedSync{id}, err
		}, created)
	handle(s, route{"POST" + oneSync + "/{id}/finish", "finishSync", access.MaySync, "Finish a sync, deleting the records that it did not see"}, finishSync, accepted)
	handle(s, route{"DELETE" + oneSync + "/{id}", "abandonSync", access.MaySync, "Abandon a sync"},
		func(r *request, p *syncParams, _ none) (none, error) {
			return with(p.Identified, record.ErrSyncNotOpen, func(id event.ID) (none, error) { return none{}, records.AbandonSync(r.Call, p.of(), id) })
		})
}

func finishSync(r *request, p *syncParams, body syncEnding) (records.FinishedSync, error) {
	writing, err := p.parse()
	if err != nil {
		return records.FinishedSync{}, err
	}
	return with(p.Identified, record.ErrSyncNotOpen, func(id event.ID) (records.FinishedSync, error) {
		return records.FinishSync(r.Call, p.of(), id, body.Force, writing)
	})
}
