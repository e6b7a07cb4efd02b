package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Log has the calls about the event log, and about the projections that follow it.
type Log struct{ client *Client }

// LogOf returns the calls about the log of a client's workspace.
func LogOf(c *Client) Log { return Log{c} }

// Checkpoint says how far a projection or a reactor has read the log.
type Checkpoint struct {
	Name     string  `json:"name"`
	Kind     string  `json:"kind"`
	Version  int     `json:"version"`
	Position int64   `json:"position"`
	Lag      int64   `json:"lag"`
	Error    *string `json:"error"`
}

// Status says whether every handler has caught up with the log.
type Status struct {
	Reply    `json:"-"`
	Idle     bool         `json:"idle"`
	Position int64        `json:"position"`
	Handlers []Checkpoint `json:"handlers"`
}

// Status waits up to wait for the handlers to catch up.
func (c Log) Status(ctx context.Context, wait time.Duration) (Status, error) {
	return call[Status](ctx, c.client, get(pathOf("status"), queryOf("wait", wait.String())))
}

// Projections returns the checkpoint of each projection and reactor.
func (c Log) Projections(ctx context.Context) ([]Checkpoint, error) {
	reply, err := call[struct {
		Items []Checkpoint `json:"items"`
	}](ctx, c.client, get(pathOf("projections"), nil))
	return reply.Items, err
}

// Rebuild is a request to build projections again from the log, and to compare them with the live tables.
type Rebuild struct {
	Names    []string                `json:"names,omitempty"` // default: all
	Repair   bool                    `json:"-"`               // if false, differences are only reported
	Progress func(done, total int64) `json:"-"`
}

// Finding is the result of a rebuild for one projection.
type Finding struct {
	Workspace  int    `json:"workspace"`
	Projection string `json:"projection"`
	Position   int64  `json:"position"`
	Difference string `json:"difference,omitzero"` // the first difference between the live tables and the log, if any
}

type rebuildUpdate struct {
	Done     int64     `json:"done"`
	Total    int64     `json:"total"`
	Findings []Finding `json:"findings"`
	Error    string    `json:"error"`
}

// Rebuild runs a rebuild, and waits for its findings. Cancelling ctx stops the rebuild, and leaves the live data
// intact.
func (c Log) Rebuild(ctx context.Context, job Rebuild) ([]Finding, error) {
	r := post(pathOf("projections", "verify"), job)
	if r.keyless = true; job.Repair {
		r.path = pathOf("projections", "rebuild")
	}
	body, err := c.client.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	for updates := jsontext.NewDecoder(body); ; {
		var update rebuildUpdate
		switch err := json.UnmarshalDecode(updates, &update); {
		case err != nil:
			return nil, fmt.Errorf("the answer broke off before the findings: %w", err)
		case update.Error != "":
			return nil, errors.New(update.Error)
		case update.Findings != nil:
			return update.Findings, nil
		case job.Progress != nil:
			job.Progress(update.Done, update.Total)
		}
	}
}

// Head is the latest position and hash of the log. A copy that is kept elsewhere can later prove that the log was
// not changed.
type Head struct {
	Position int64  `json:"position"`
	Hash     string `json:"hash"`
}

// AuditHead reads the head of the log.
func (c Log) AuditHead(ctx context.Context) (Head, error) {
	return call[Head](ctx, c.client, get(pathOf("audit", "head"), nil))
}

// AuditFilter says what to export. An empty field matches every event.
type AuditFilter struct {
	Format                   string // ndjson, the default, or csv
	From, To                 string // an RFC 3339 time or a position; both are included
	Types                    []string
	Actor, Trigger, Workflow string
	Record                   string // connection/type/id
	Run                      string // a run's id
	Payloads                 bool   // include users' data
}

// ExportAudit streams the log to w. After an error, the output is incomplete. If the log is damaged, the error
// is a Problem with the code "log_damaged".
func (c Log) ExportAudit(ctx context.Context, f AuditFilter, w io.Writer) error {
	body, err := c.client.open(ctx, get(pathOf("audit", "export"), queryOf(
		"format", f.Format, "from", f.From, "to", f.To, "type", strings.Join(f.Types, ","), "actor", f.Actor,
		"trigger", f.Trigger, "workflow", f.Workflow, "record", f.Record, "run", f.Run, "payloads", onlyIf(f.Payloads, "true"),
	)))
	if err != nil {
		return err
	}
	defer body.Close()
	var end streamEnd
	if _, err := io.Copy(io.MultiWriter(w, &end), body); err != nil {
		return fmt.Errorf("the export broke off, and is incomplete: %w", cmp.Or(end.problem(), err))
	}
	return nil
}

// KeyUse says whether a request with an idempotency key has taken effect, and when.
type KeyUse struct {
	Used bool      `json:"used"`
	At   time.Time `json:"at"`
}

// KeyUse looks up a key that was given to WithIdempotencyKey. The lookup does not use up the key.
func (c Log) KeyUse(ctx context.Context, key string) (KeyUse, error) {
	return call[KeyUse](ctx, c.client, get(pathOf("idempotency-keys", key), nil))
}
