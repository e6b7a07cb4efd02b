package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/times"
)

// PublishStep sends a CloudEvent to NATS JetStream or to Kafka.
type PublishStep struct {
	Broker  string         `json:"broker" doc:"nats://host:4222 or kafka://host:9092; nats+tls and kafka+tls encrypt; more hosts follow after commas"`
	Topic   string         `json:"topic" doc:"A Kafka topic, or a subject that a JetStream stream holds"`
	Key     string         `json:"key,omitzero" doc:"Events with one key go to one Kafka partition"`
	Type    string         `json:"type,omitzero" doc:"The event's type; default onset.run"`
	Body    data.JSON      `json:"body,omitzero" doc:"The event's data; default: the run, as a worker would claim it"`
	Auth    BrokerAuth     `json:"auth,omitzero"`
	TLS     BrokerTLS      `json:"tls,omitzero"`
	Timeout times.Duration `json:"timeout,omitzero" doc:"Default 30s"`
	Retry   *Retry         `json:"retry,omitzero"`

	broker, topic *rules.Template
	texts         []compiledText
	body          *body
}

// Publication is a PublishStep rendered for one attempt.
type Publication struct {
	Broker           Broker
	Topic, Key, Type string
	Data             data.JSON
}

// textSetting is a setting that holds a text template, with the Publication field that receives the
// result.
type textSetting struct {
	field  string
	secret bool
	in     func(*Publication) *string
}

type compiledText struct {
	textSetting
	template *rules.Template
}

var publishTexts = []textSetting{
	{"key", false, func(p *Publication) *string { return &p.Key }},
	{"type", false, func(p *Publication) *string { return &p.Type }},
	{"auth.username", false, func(p *Publication) *string { return &p.Broker.Auth.Username }},
	{"auth.password", true, func(p *Publication) *string { return &p.Broker.Auth.Password }},
	{"auth.token", true, func(p *Publication) *string { return &p.Broker.Auth.Token }},
	{"auth.credentials", true, func(p *Publication) *string { return &p.Broker.Auth.Credentials }},
	{"tls.ca", false, func(p *Publication) *string { return &p.Broker.TLS.CA }},
	{"tls.certificate", false, func(p *Publication) *string { return &p.Broker.TLS.Certificate }},
	{"tls.key", true, func(p *Publication) *string { return &p.Broker.TLS.Key }},
}

// written returns the step's settings before they are rendered.
func (p *PublishStep) written() Publication {
	return Publication{Broker: Broker{Auth: p.Auth, TLS: p.TLS}, Key: p.Key, Type: p.Type}
}

func (p *PublishStep) compile(_ string, s *Step) error {
	s.Retry = cmp.Or(p.Retry, &Retry{})
	var bodyErr error
	p.body, bodyErr = s.body(p.Body)
	return cmp.Or(p.compileRoute(s), p.compileTexts(s), p.Auth.Check(), p.TLS.Check(), bodyErr, checkTimeout(p.Timeout))
}

// compileRoute compiles the broker and the topic, and checks the parts that no expression can change.
func (p *PublishStep) compileRoute(s *Step) (err error) {
	if p.broker, err = s.template("broker", rules.InRequest, p.Broker); err != nil {
		return err
	}
	if p.topic, err = s.template("topic", rules.InStep, p.Topic); err != nil {
		return err
	}
	broker := Broker{Protocol: NATS} // assume NATS, whose rules for topics are looser
	if !p.broker.IsExpression() {
		if broker, err = BrokerAt(p.broker.Sample("1"), p.Auth, p.TLS); err != nil {
			return refusal.Field("broker", "%v", err)
		}
	}
	if p.broker.IsLiteral() {
		s.Queue = broker.queue()
	}
	if err := broker.Protocol.CheckTopic(p.topic.Sample("a")); err != nil {
		return refusal.Field("topic", "%v", err)
	}
	return nil
}

func (p *PublishStep) compileTexts(s *Step) error {
	written := p.written()
	for _, setting := range publishTexts {
		text := *setting.in(&written)
		if text == "" {
			continue
		}
		template, err := s.template(setting.field, rules.InRequest, text)
		if err != nil {
			return err
		}
		if setting.secret && (!template.IsExpression() || len(template.Secrets) == 0) {
			return refusal.Field(setting.field, "is a credential, which must not be stored or exported; save it with PUT /v1/secrets/{name} and write {{ secret('name') }}")
		}
		p.texts = append(p.texts, compiledText{setting, template})
	}
	return nil
}

// TimeLimit is how long one attempt may take.
func (p *PublishStep) TimeLimit() time.Duration { return p.Timeout.Or(defaultTimeout) }

// Destination returns the broker's queue.
func (p *PublishStep) Destination(scope *rules.Scope) (Queue, error) {
	broker, err := p.renderBroker(scope)
	return broker.queue(), err
}

func (p *PublishStep) renderBroker(scope *rules.Scope) (broker Broker, _ error) {
	defer scope.TrimSecrets()()
	address, err := renderName(p.broker, scope, escapeURLValue)
	if err == nil {
		broker, err = BrokerAt(address, p.Auth, p.TLS)
	}
	if err != nil {
		return broker, fmt.Errorf("broker: %w", err)
	}
	return broker, nil
}

// Render builds the CloudEvent. The item is the event's data, unless the step defines a body.
func (p *PublishStep) Render(scope *rules.Scope, item data.JSON) (_ Publication, err error) {
	out := Publication{Data: item}
	if out.Broker, err = p.renderBroker(scope); err != nil {
		return out, err
	}
	if out.Topic, err = p.renderTopic(scope, out.Broker.Protocol); err != nil {
		return out, fmt.Errorf("topic: %w", err)
	}
	for _, text := range p.texts {
		if *text.in(&out), err = text.template.Text(scope, rules.Verbatim); err != nil {
			return out, fmt.Errorf("%s: %w", text.field, err)
		}
	}
	out.Type = cmp.Or(out.Type, "onset.run")
	if p.body != nil {
		text, err := p.body.json(scope)
		if err != nil {
			return out, fmt.Errorf("body: %w", err)
		} else if out.Data, err = data.Repair(text); err != nil {
			out.Data = data.AppendText(nil, string(text)) // it has a JSON value on each line
		}
	}
	return out, nil
}

func (p *PublishStep) renderTopic(scope *rules.Scope, protocol Protocol) (string, error) {
	topic, err := renderName(p.topic, scope, func(value string) (string, error) {
		if value == "" {
			return "", errors.New("the value is empty")
		}
		return protocol.escape(value), nil
	})
	return topic, cmp.Or(err, protocol.CheckTopic(topic))
}
