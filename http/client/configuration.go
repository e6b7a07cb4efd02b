package client

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/onset-engine/onset/domain/data"
)

// Configuration holds definitions by name. They are JSON as users write it, so
// that any kind of step or trigger which the server knows passes through.
type Configuration struct {
	Reply       `json:"-"`
	Connections map[string]JSON `json:"connections,omitempty"`
	RecordTypes map[string]JSON `json:"record_types,omitempty"` // by connection/type
	Workflows   map[string]JSON `json:"workflows,omitempty"`
	Triggers    map[string]JSON `json:"triggers,omitempty"`
}

// ApplyOptions adjust Apply.
type ApplyOptions struct {
	DryRun bool `json:"dry_run,omitzero"`
	Prune  bool `json:"prune,omitzero"` // delete the definitions that the configuration does not name
}

// Applied lists what Apply changed, or what it would change in a dry run.
type Applied struct {
	Reply      `json:"-"`
	Changes    []Change `json:"changes"`
	Unchanged  int      `json:"unchanged"`
	NeedsToken []string `json:"needs_token"` // the API triggers that cannot be called until RenewToken is
	LeftOff    []string `json:"left_off"`    // the triggers that stay switched off, because their definitions omit enabled
	Warnings   []Fault  `json:"warnings"`    // what is valid, but probably not meant
}

// Change is the change to one definition. Before and After are set in a dry run.
type Change struct {
	Kind        string `json:"kind"` // connection, record_type, workflow or trigger
	Name        string `json:"name"`
	Change      string `json:"change"` // created, updated or deleted
	RenamedFrom string `json:"renamed_from,omitzero"`
	Before      JSON   `json:"before"`
	After       JSON   `json:"after"`
	Ends        Ends   `json:"ends"`
}

// Ends lists what ends when a trigger, a workflow or a connection is deleted. One with another name inherits
// none of it.
type Ends struct {
	Timers     int  `json:"timers"`    // timers, which are called off
	Waits      int  `json:"waits"`     // requeued activities, which end as skipped
	HeldRuns   int  `json:"held_runs"` // runs held by a pause, which are cancelled
	Tasks      int  `json:"tasks"`     // unfinished replays and backfills
	Sources    int  `json:"sources"`   // sources, with the app events since their last polls
	Setups     int  `json:"setups"`    // members' setups that are switched on
	Schedule   bool `json:"schedule"`
	Address    bool `json:"address"`     // the URL, with its token or links
	UniqueKeys bool `json:"unique_keys"` // the record of which unique keys have fired
	Slot       bool `json:"slot"`        // a connection's replication slot, with any publication that Onset made
	SetAside   int  `json:"set_aside"`   // a connection's messages that are set aside
	Draft      bool `json:"draft"`       // an edit that has not been published
}

// Apply saves and publishes a configuration, all or nothing.
func (c *Client) Apply(ctx context.Context, configuration Configuration, o ApplyOptions) (Applied, error) {
	body, err := json.Marshal(struct {
		Configuration
		ApplyOptions
	}{configuration, o}, data.Encoding)
	if err != nil {
		return Applied{}, err
	}
	return call[Applied](ctx, c, request{method: http.MethodPost, path: pathOf("apply"), body: body})
}

// Configuration reads the current configuration, in a form that Apply accepts unchanged.
func (c *Client) Configuration(ctx context.Context) (Configuration, error) {
	return call[Configuration](ctx, c, get(pathOf("configuration"), nil))
}

// Declaration is what has been declared about a type of record.
type Declaration struct {
	Reply        `json:"-"`
	Fields       map[string]Field `json:"fields"`
	VersionField string           `json:"version_field"`
	IgnoreFields []string         `json:"ignore_fields"`
}

// Field is a declared field.
type Field struct {
	Type       data.FieldType `json:"type"`
	References string         `json:"references"`
	Indexed    bool           `json:"indexed"`
}

// Declaration reads the declaration of a record type. The result is empty if the type is not declared.
func (c *Client) Declaration(ctx context.Context, of RecordType) (Declaration, error) {
	declared, err := call[Declaration](ctx, c, get(pathOf("record-types", of.Connection, of.Type), nil))
	if HasCode(err, "unknown_record_type") {
		return declared, nil
	}
	return declared, err
}
