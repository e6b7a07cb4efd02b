package workflow

import (
	"cmp"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
)

// RecordStep writes a record.
type RecordStep struct {
	data.RecordType
	RecordID data.JSON `json:"record_id"`
	Version  data.JSON `json:"version,omitzero" doc:"The source's version. The write is stale if the record has been given a later one."`
	Merge    data.JSON `json:"merge,omitzero" doc:"A merge patch"`
	Replace  data.JSON `json:"replace,omitzero" doc:"The whole record"`
	Delete   bool      `json:"delete,omitzero"`

	mode              record.WriteMode
	id, version, body *rules.Document
	connection, of    *rules.Template
}

func (r *RecordStep) compile(_ string, s *Step) error {
	var field string
	var body data.JSON
	switch {
	case r.RecordID == nil:
		return refusal.Field("record_id", "is required")
	case r.Merge != nil && r.Replace == nil && !r.Delete:
		r.mode, field, body = record.Merge, "merge", r.Merge
	case r.Replace != nil && r.Merge == nil && !r.Delete:
		r.mode, field, body = record.Replace, "replace", r.Replace
	case r.Delete && r.Merge == nil && r.Replace == nil:
		r.mode = record.Delete
	default:
		return refusal.ErrInvalid.Because("a record step has exactly one of merge, replace and delete")
	}
	var connectionErr, typeErr, idErr, versionErr, bodyErr error
	r.connection, connectionErr = s.name("connection", r.Connection)
	r.of, typeErr = s.name("type", r.Type)
	r.version, versionErr = s.document("version", rules.InStep, r.Version)
	r.id, idErr = s.document("record_id", rules.InStep, r.RecordID)
	r.body, bodyErr = s.document(field, rules.InStep, body)
	return cmp.Or(connectionErr, typeErr, idErr, versionErr, bodyErr)
}

// name compiles a setting that holds a name or a template for one.
func (s *Step) name(field, text string) (*rules.Template, error) {
	t, err := s.template(field, rules.InStep, text)
	if err == nil && t.IsLiteral() {
		err = data.CheckName(field, text)
	}
	return t, err
}

func renderRecordName(field string, t *rules.Template, scope *rules.Scope) (string, error) {
	name, err := t.Text(scope, rules.Verbatim)
	if err != nil || t.IsLiteral() {
		return name, refusal.Within(field, err)
	}
	return name, data.CheckName(field, name)
}

func (r *RecordStep) renderVersion(scope *rules.Scope) (record.SourceVersion, error) {
	if r.version == nil {
		return "", nil
	}
	value, err := r.version.Value(scope)
	if err != nil {
		return "", err
	}
	return record.VersionOf(data.Parse(value))
}

// Render builds the write.
func (r *RecordStep) Render(scope *rules.Scope) (record.Write, error) {
	connection, connectionErr := renderRecordName("connection", r.connection, scope)
	of, typeErr := renderRecordName("type", r.of, scope)
	version, versionErr := r.renderVersion(scope)
	write := record.Write{Ref: data.Reference{RecordType: data.RecordType{Connection: connection, Type: of}}, Mode: r.mode, Version: version}
	if err := cmp.Or(connectionErr, typeErr, refusal.Within("version", versionErr)); err != nil {
		return write, err
	}
	id, err := r.id.Value(scope)
	if err == nil {
		write.Ref.ID, err = data.IDOf(data.Parse(id))
	}
	if err != nil || r.body == nil {
		return write, refusal.Within("record_id", err)
	}
	body, err := r.body.Value(scope)
	if err == nil {
		write.Data, err = data.CleanObject(body)
	}
	return write, err
}
