package kinds

import (
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

var apiKind = Trigger{
	Name: "api", Title: "API call", About: "A webhook, or any request to the trigger's own URL",
	parts: func(e *TriggerForm) form.Part {
		return form.Parts{
			form.Card("Callers", "The trigger's page has its URL.", e.suggestions.signature()),
			form.Card("Fields", "A body that does not match these fields is refused. If you declare no fields, any body is accepted.", form.Rows{
				Name: "fields", Noun: "field", Seed: `{"type":"text"}`, Ordered: true,
				Row: form.Parts{form.Beside(fieldName(), fieldType()), enumOptions(), form.Boxed("row ticks", fieldFlags())},
			}),
			form.Card("Rules", "Expressions in CEL, over body, headers and query. Each may be left empty.",
				form.Expression("dedupe_key", "Start only one run for each value of").Example("body.id"),
				form.Expression("discard_if", "Discard if").Example("body.action != 'opened'"),
			),
			input("the body", "body"),
			handshake(),
		}
	},
	Sample: form.Beside(form.Document("input", "Body").Example(`{"email": "a@example.com"}`), form.Document("headers", "Headers").Example(`{"x-event": "opened"}`),
		form.Document("query", "Query").Example(`{"source": "shop"}`)),
}

func handshake() form.Part {
	return form.Card("Handshake", "Some senders verify the URL with a challenge, which Onset only answers. Leave both empty if yours does not.", form.Within("handshake",
		form.Expression("if", "A call is a challenge if").Example("body.type == 'url_verification'"),
		form.Expression("reply", "Answer it with").Example("body.challenge"),
	))
}

func (o Suggestions) signature() form.Part {
	scheme := form.OneOf("scheme", "They prove themselves by",
		form.Option("", "a token that Onset makes"), form.Option("standard_webhooks", "a Standard Webhooks signature"), form.Option("github", "GitHub's signature"),
		form.Option("stripe", "Stripe's signature"), form.Option("shopify", "Shopify's signature"), form.Option("slack", "Slack's signature"),
		form.Option("hmac", "another HMAC signature"),
	)
	secret := form.Reshaped(form.Parts{
		form.OneOf("secret", "Secret that they sign with", ui.Options(o.Secrets...)...).Example("Choose…").Required(),
		form.Text("others", "Names of other secrets that may sign, one on each line").Lines().TextList().Hint("Use this while you rotate the secret."),
	}, spreadSecrets, gatherSecrets)
	return form.Within("signature",
		form.Boxed("narrow", scheme),
		form.Depending(func(f form.Form) form.Part {
			return form.Only(f.Get("scheme") != "", form.Boxed("narrow stack", secret, form.Static(form.NoteWithLink("The values are kept among the", page.Link("secrets.", page.SecretsPath)))))
		}),
		form.Cases("scheme", map[string]form.Part{"hmac": form.Beside(
			form.Identifier("header", "Header").Example("X-Signature").Required(), form.Identifier("prefix", "Prefix").Example("sha256="),
			form.WithDefault("algorithm", "Algorithm", ui.Options("sha256", "sha1", "sha512")...), form.WithDefault("encoding", "Encoding", ui.Options("hex", "base64")...),
		)}),
	)
}

// spreadSecrets gives the first secret a control of its own.
func spreadSecrets(signature gjson.Result) data.JSON {
	var shown struct {
		Secret string   `json:"secret,omitzero"`
		Others []string `json:"others,omitempty"`
	}
	for i, name := range signature.Get("secret").Array() {
		if i == 0 {
			shown.Secret = name.Str
		} else {
			shown.Others = append(shown.Others, name.Str)
		}
	}
	return data.Encode(shown)
}

func gatherSecrets(_ form.Form, edited gjson.Result, into form.Object) error {
	names := sender.SecretNames{edited.Get("secret").Str}
	for _, name := range edited.Get("others").Array() {
		names = append(names, name.Str)
	}
	into["secret"] = data.Encode(names)
	return nil
}

func fieldName() form.Part { return form.Identifier("name", "Name of the field").Required() }

func fieldType() form.Part {
	return form.OneOf("type", "Holds",
		form.Option("text", "Text"), form.Option("number", "A number"), form.Option("boolean", "Yes or no"), form.Option("date", "A date"),
		form.Option(string(schema.TypeEnum), "A choice"), form.Option("object", "A JSON object"),
	)
}

func enumOptions() form.Part {
	return form.Cases("type", map[string]form.Part{string(schema.TypeEnum): form.Text("options", "Options, one on each line").Lines().TextList().Required()})
}

func fieldFlags() form.Part {
	return form.Parts{form.Flag{Name: "required", Label: "Required"}, form.Flag{Name: "array", Label: "A list of them"}}
}
