package inbound

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/content"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/redact"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/trigger"
)

// Parsed is a request as a trigger's rules see it.
type Parsed struct{ sender.Call }

// credentialHeaders are hidden from expressions, which could otherwise copy them into a run.
var credentialHeaders = []string{"authorization", "proxy-authorization", "cookie"}

// TokenParameter is the parameter of a URL that can hold a trigger's token.
const TokenParameter = "access_token"

// Without returns the call with a token redacted wherever it appears. Proxies copy a request's URL and credentials into
// headers, and some senders repeat the URL in the body, from where the token would reach the log. Without works on
// the parsed call, because the bytes that were sent can be in any encoding.
func (p Parsed) Without(token string) Parsed {
	redactor := redact.Redactor{}.With([]string{token})
	for _, value := range []*data.JSON{&p.Body, &p.Headers, &p.Query} {
		*value = data.JSON(redactor.Replace(string(*value)))
	}
	p.Raw = redactor.Replace(p.Raw)
	return p
}

// Parse reads the body, the headers and the query. For a CloudEvent in binary or structured mode, the
// data becomes the body, and the attributes become ce- headers.
func (r Request) Parse(t *trigger.APIKind) (p Parsed, err error) {
	headers, query := r.headers(), content.ParseQuery(r.Query, data.Charset{})
	query.Del(TokenParameter)
	body, sent := r.Body, content.ParseType(headers["content-type"])
	p.Raw, p.Query = rawText(body, sent), schema.Fields{}.FromForm(query)
	if strings.HasPrefix(sent.Media, "application/cloudevents") {
		body, sent, err = unwrap(body, sent, headers)
	}
	_, isCloudEvent := headers["ce-specversion"]
	if err == nil && isCloudEvent {
		err = checkCloudEvent(headers)
	}
	if err == nil {
		p.Body, err = parseBody(body, sent, t, isCloudEvent)
	}
	p.Headers = data.Encode(headers)
	return p, err
}

// headers returns the headers that expressions may read. A CloudEvent's attributes are percent-encoded in them.
func (r Request) headers() map[string]string {
	headers := make(map[string]string, len(r.Header))
	for name, values := range r.Header {
		name, value := strings.ToLower(name), strings.Join(values, ", ")
		if strings.HasPrefix(name, "ce-") {
			value, _ = url.PathUnescape(data.EscapeStrayPercents(value))
		}
		if !slices.Contains(credentialHeaders, name) {
			headers[name] = strings.ToValidUTF8(value, "\ufffd")
		}
	}
	return headers
}

// rawText returns a body as text: as it came if that is UTF-8, and otherwise decoded.
func rawText(body []byte, sent content.Type) string {
	if text, _ := sent.Text(body); !bytes.HasSuffix(body, text) && !sent.IsMultipart() {
		return string(text)
	}
	return string(body)
}

func parseBody(body []byte, sent content.Type, t *trigger.APIKind, isCloudEvent bool) (data.JSON, error) {
	if isCloudEvent && sent.IsText() {
		text, err := sent.Text(body)
		return data.AppendText(nil, string(text)), err // a JSON string, as in the structured mode
	}
	value, err := sent.Value(body, t.Fields)
	if payload := data.Member(data.Parse(value), "payload"); sent.IsForm() && payload.Type == gjson.String && t.Signature != nil && t.Signature.Scheme == "github" {
		return content.Type{}.Value([]byte(payload.Str), nil) // by default, GitHub wraps its JSON in this form field
	}
	return value, err
}

// unwrap converts a CloudEvent from structured mode to binary mode.
func unwrap(body []byte, sent content.Type, headers map[string]string) (_ []byte, inner content.Type, _ error) {
	envelope, err := sent.Value(body, nil)
	event := data.Parse(envelope)
	if err != nil {
		return nil, inner, err
	} else if !event.IsObject() {
		return nil, inner, data.ErrUnsupported.Because("send one CloudEvent a call, as a JSON object, and no batch")
	}
	headers["ce-specversion"] = ""
	for name, value := range event.ForEach {
		if name.Str != "data" && name.Str != "data_base64" && value.Type != gjson.Null {
			headers["ce-"+name.Str] = value.String()
		}
	}
	encoded := event.Get("data_base64")
	if encoded.Type == gjson.Null && event.Get("data").Type == gjson.Null {
		return nil, inner, nil
	} else if encoded.Type == gjson.Null {
		return data.Raw(event.Get("data")), inner, nil
	}
	if body, err = base64.StdEncoding.DecodeString(encoded.Str); err != nil || encoded.Type != gjson.String {
		return nil, inner, refusal.Field("data_base64", "is not base64")
	}
	return body, content.ParseType(headers["ce-datacontenttype"]), nil
}

func checkCloudEvent(headers map[string]string) error {
	for _, attribute := range []string{"specversion", "id", "source", "type"} {
		if headers["ce-"+attribute] == "" {
			return refusal.Field(attribute, "is required of a CloudEvent")
		}
	}
	return nil
}
