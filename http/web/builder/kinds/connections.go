package kinds

import (
	"slices"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/builder/page"
	"github.com/onset-engine/onset/http/web/ui"
)

// Connection is a kind of connection, as the console offers it.
type Connection struct {
	Kind         connection.Kind
	Title, About string
	Parts        func(Suggestions) form.Part
}

// Connections lists the kinds of connection, in the picker's order.
var Connections = []Connection{
	{connection.Postgres, "PostgreSQL", "The rows of your application's tables, by logical replication", postgresConnection},
	{connection.Webhook, "Webhook", "The objects that a service such as Stripe sends to a URL", webhookConnection},
	{connection.JSONAPI, "JSON API", "A list that Onset polls for new, changed and deleted items", listConnection},
	{connection.Kafka, "Kafka", "Topics with JSON, CloudEvents or Debezium's changes", kafkaConnection},
	{connection.NATS, "NATS JetStream", "Subjects with JSON, CloudEvents or Debezium's changes", natsConnection},
}

// FindConnection returns the kind of connection with a name.
func FindConnection(kind connection.Kind) (_ Connection, found bool) {
	i := slices.IndexFunc(Connections, func(c Connection) bool { return c.Kind == kind })
	if i < 0 {
		return Connection{Kind: kind, Title: string(kind)}, false
	}
	return Connections[i], true
}

// SecretTemplate returns the template that reads a secret.
func SecretTemplate(name string) string { return "{{ secret('" + name + "') }}" }

// credential chooses among the secrets, so that nobody types a credential into a form whose values the browser keeps.
func (o Suggestions) credential(name, label string) form.Control {
	options := make([]ui.Option, len(o.Secrets))
	for i, secret := range o.Secrets {
		options[i] = form.Option(SecretTemplate(secret), secret)
	}
	return form.OneOf(name, label, options...).Example("Choose a secret…")
}

func secretsNote() form.Part {
	return form.Static(form.NoteWithLink("Credentials are kept among the", page.Link("secrets.", page.SecretsPath)))
}

func (o Suggestions) connectionTLS() form.Part {
	return form.Within("tls", form.Beside(form.Expression("ca", "Authorities, as PEM"), form.Expression("certificate", "Certificate, as PEM"), o.credential("key", "Its key")))
}

func postgresConnection(o Suggestions) form.Part {
	return form.Parts{
		form.Card("Database", "",
			form.Boxed("narrow", o.credential("url", "Secret that holds its URL").Required()),
			form.Collapsible("Publication and TLS",
				form.Identifier("publication", "Publication that an administrator has made").Hint("Without one, Onset makes its own, and its role must own the tables."),
				o.connectionTLS(),
			),
		),
		form.Card("Tables", "Each row becomes a record, whose id is the row's primary key.", form.Rows{Name: "tables", Noun: "table", Seed: "{}", Row: form.Beside(
			form.Identifier("table", "Table").Example("public.orders").Required(),
			form.Identifier("type", "Type of its records").Example("The table's name"),
			form.Expression("exclude", "Columns never to store").TextList().Hint("One on each line."),
		)}),
	}
}

func webhookConnection(o Suggestions) form.Part {
	return form.Parts{
		form.Card("Senders", "The connection's page has its URL.", o.signature()),
		recordMap("body, item, headers and query", "body.data", true),
		handshake(),
	}
}

func listConnection(o Suggestions) form.Part {
	return form.Parts{
		form.Card("List", "",
			form.Beside(form.Identifier("url", "URL").Example("https://api.example.com/orders").Required(), form.Duration("interval", "Poll every").Example("2m")),
			form.Collapsible("Credentials and headers",
				form.Within("auth",
					form.Beside(o.credential("token", "Token"), form.Identifier("header", "Header that takes it").Example("Authorization: Bearer"), form.Identifier("query_param", "Or query parameter")),
					form.Beside(form.Identifier("username", "Username"), o.credential("password", "Password")),
				),
				secretsNote(),
				form.Pairs("headers", "header", form.Identifier("value", "Value")),
			),
		),
		form.Card("Pages", "A list that has one page, or a Link header, needs none of these.",
			form.Beside(form.Identifier("next_path", "Path to the next page's URL or cursor").Example("meta.next"), form.Identifier("cursor_param", "Parameter that takes the cursor")),
			form.Beside(form.Identifier("page_param", "Or parameter that counts pages"), form.Integer("pages", "Read at most so many pages").Hint("With a limit, no deletions are found.")),
		),
		recordMap("item", "body.data", true),
	}
}

func kafkaConnection(o Suggestions) form.Part {
	return o.stream("kafka://host:9092", "Topics, one on each line", form.WithDefault("mechanism", "Mechanism", ui.Options("plain", "scram-sha-256", "scram-sha-512")...))
}

func natsConnection(o Suggestions) form.Part {
	return o.stream("nats://host:4222", "Subjects, one on each line", form.Parts{o.credential("token", "Or token"), o.credential("credentials", "Or credentials file")})
}

func (o Suggestions) stream(broker, topics string, ownAuth form.Part) form.Part {
	return form.Parts{
		form.Card("Broker", "",
			form.Beside(form.Identifier("broker", "Address").Example(broker).Required(), form.Expression("topics", topics).Example("shop.orders").TextList().Required()),
			form.Beside(
				form.WithDefault("format", "Messages are", form.Option("json", "Plain JSON"), form.Option("cloudevents", "CloudEvents"), form.Option("debezium", "Debezium's changes")),
				form.WithDefault("start", "Begin with", form.Option("earliest", "The earliest message"), form.Option("latest", "The next message")),
			),
			form.Depending(func(f form.Form) form.Part {
				return form.Parts{
					form.Only(f.Get("start") != "latest", form.Flag{Name: "fire_existing", Label: "Let the messages that are already there fire triggers"}),
					form.Only(f.Get("format") != "" && f.Get("format") != "json", form.Flag{Name: "unversioned", Label: "Apply messages in their order, without the format's versions"}),
				}
			}),
			form.Collapsible("Credentials and TLS",
				form.Within("auth", form.Beside(form.Identifier("username", "Username"), o.credential("password", "Password"), ownAuth)), o.connectionTLS(), secretsNote(),
			),
		),
		form.Depending(func(f form.Form) form.Part {
			return recordMap("body, item, headers and message", "body.items", f.Get("format") != "debezium")
		}),
	}
}

// recordMap edits a connection's map. If the map is not needed, the messages' format names the records by itself.
func recordMap(variables, list string, needed bool) form.Part {
	about, recordType := "Expressions in CEL, over "+variables+".", form.Expression("type", "Type of the record").Hint("Put a fixed type in single quotes.")
	if needed {
		recordType = recordType.Example("'order'").Required()
	} else {
		about += " The format has a default for each."
	}
	return form.Card("Records", about, form.Within("map",
		form.Beside(recordType, form.Expression("id", "Its id").Example("item.id")),
		form.Beside(form.Expression("data", "Its data").Example("item"), form.Expression("version", "Its version").Example("item.updated_at").Hint("An older version never overwrites a newer one.")),
		form.Beside(form.Expression("if", "Only store an item if"), form.Expression("deleted", "Delete the record if")),
		form.Only(needed, form.Expression("each", "List of the items").Example(list).Hint("Leave it empty to use the whole body.")),
	))
}
