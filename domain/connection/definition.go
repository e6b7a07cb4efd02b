// Package connection decides how the messages of an outside source become writes of records, and keeps track of how far the
// source has been read.
package connection

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/workflow"
)

// ErrUnknown refuses a name that no declared connection has.
var ErrUnknown = refusal.New(refusal.NotFound, "unknown_connection")

// Kind is a kind of source.
type Kind string

// The kinds.
const (
	Postgres Kind = "postgres"
	Webhook  Kind = "webhook"
	Kafka    Kind = "kafka"
	NATS     Kind = "nats"
	JSONAPI  Kind = "json_api"
)

// IsRead reports whether Onset goes to the source, and does not wait to be called.
func (k Kind) IsRead() bool { return k != Webhook }

// Definition is what users declare about a connection. Each kind has only some of the settings.
type Definition struct {
	Kind Kind               `json:"kind" enum:"postgres,webhook,kafka,nats,json_api"`
	URL  string             `json:"url,omitzero" doc:"For postgres, {{ secret('name') }}. For json_api, the address of the list. For webhook, Onset gives it."`
	TLS  workflow.BrokerTLS `json:"tls,omitzero" doc:"For postgres, kafka and nats"`
	Map  *Map               `json:"map,omitzero" doc:"How a message becomes records, for every kind but postgres"`
	Auth Auth               `json:"auth,omitzero" doc:"For kafka, nats and json_api"`
	PostgresSettings
	StreamSettings
	WebhookSettings
	PollSettings
}

// kindSettings are the settings that only some kinds have.
type kindSettings interface {
	// check validates the whole definition, apart from its map and its templates.
	check(*Definition) error
	// templates lists the settings that may read secrets.
	templates(*Definition) []template
}

// template is a setting that may read secrets.
type template struct {
	field string
	text  *string
	// credential says that the setting must come from a secret, because a definition is stored and exported.
	credential bool
}

func (d *Definition) settings() kindSettings {
	switch d.Kind {
	case Postgres:
		return &d.PostgresSettings
	case Kafka, NATS:
		return &d.StreamSettings
	case Webhook:
		return &d.WebhookSettings
	case JSONAPI:
		return &d.PollSettings
	}
	return nil
}

// Compiled is a valid definition, ready for use. It is immutable.
type Compiled struct {
	Definition
	// Secrets names the secrets that the definition reads.
	Secrets []string
}

// Compile validates the definition of a connection.
func Compile(name string, d Definition) (*Compiled, error) {
	source := data.Encode(d)
	if err := cmp.Or(data.CheckName("name", name), refusal.Within("name", record.Writable(name)), data.CheckLimits(source)); err != nil {
		return nil, err
	}
	c := &Compiled{Definition: data.Stored[Definition](source)}
	own := c.settings()
	if own == nil {
		return nil, refusal.Field("kind", "is postgres, webhook, kafka, nats or json_api")
	}
	for _, other := range []kindSettings{&c.PostgresSettings, &c.StreamSettings, &c.WebhookSettings, &c.PollSettings} {
		for name := range data.Parse(data.Encode(other)).ForEach {
			if reflect.TypeOf(other) != reflect.TypeOf(own) {
				return nil, c.foreign(name.Str)
			}
		}
	}
	return c, cmp.Or(c.checkAuthMembers(), own.check(&c.Definition), refusal.Within("map", c.Map.compile()), c.compileTemplates())
}

// foreign refuses a setting that the definition's kind does not have.
func (d *Definition) foreign(field string) error {
	return refusal.Field(field, "is not a setting of a connection of the kind %s", d.Kind)
}

func (d *Definition) tlsTemplates() []template {
	return []template{{"tls.ca", &d.TLS.CA, false}, {"tls.certificate", &d.TLS.Certificate, false}, {"tls.key", &d.TLS.Key, true}}
}

func (c *Compiled) compileTemplates() error {
	for _, setting := range c.settings().templates(&c.Definition) {
		t, err := rules.CompileTemplate(rules.InRequest, *setting.text)
		switch {
		case err != nil:
			return refusal.Within(setting.field, err)
		case t.Lookups || t.Now || t.Fields != nil || t.Links != nil:
			return refusal.Field(setting.field, "can read only secrets")
		case setting.credential && *setting.text != "" && (!t.IsExpression() || len(t.Secrets) == 0):
			return refusal.Field(setting.field, "is a credential, which must not be stored or exported; save it as a secret, and write {{ secret('name') }}")
		}
		c.Secrets = append(c.Secrets, t.Secrets...)
	}
	if c.Signature != nil {
		c.Secrets = append(c.Secrets, c.Signature.Secret...)
	}
	slices.Sort(c.Secrets)
	c.Secrets = slices.Compact(c.Secrets)
	return nil
}

// Resolve returns the definition with its secrets filled in, and the values that must be redacted from messages.
func (c *Compiled) Resolve(secret func(name string) string) (resolved Definition, revealed []string, _ error) {
	scope := &rules.Scope{Secrets: map[string]string{}}
	for _, name := range c.Secrets {
		if scope.Secrets[name] = strings.TrimSpace(secret(name)); scope.Secrets[name] == "" {
			return resolved, nil, refusal.ErrInvalid.Because("there is no secret %q", name)
		}
		revealed = append(revealed, scope.Secrets[name])
	}
	resolved = data.Stored[Definition](data.Encode(c.Definition))
	resolved.Map = c.Map
	for _, setting := range resolved.settings().templates(&resolved) {
		t, err := rules.CompileTemplate(rules.InRequest, *setting.text)
		if err == nil {
			*setting.text, err = t.Text(scope, rules.Verbatim)
		}
		if err != nil {
			return resolved, nil, refusal.Within(setting.field, err)
		}
	}
	return resolved, append(revealed, scope.Revealed...), nil
}
