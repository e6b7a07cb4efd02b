package kinds

import (
	"cmp"
	"os"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/http/web/builder/form"
	"github.com/onset-engine/onset/http/web/ui"
)

// stepKind describes a kind of step for the editor and for lists of steps.
type stepKind struct {
	name, title string
	parts       func(Suggestions) form.Part
	summary     string // a template in which $name stands for a setting
}

var stepKinds = []stepKind{
	{"worker", "Wait for a worker", workerStep, "queue $queue"},
	{"http", "Send an HTTP request", httpStep, "$method $url"},
	{"filter", "Filter", func(Suggestions) form.Part { return form.Parts{} }, ""},
	{"record", "Write a record", recordStep, "$connection/$type/$record_id"},
	{"bulk", "Run for each record", bulkStep, "$workflow for $connection/$type"},
	{"publish", "Publish to a broker", publishStep, "$topic at $broker"},
	{"sleep", "Sleep", sleepStep, "$for$until"},
	{"wait", "Wait for a condition", waitStep, "until $until"},
	{"approval", "Ask for approval", approvalStep, "$message"},
}

func findStepKind(name string) stepKind {
	if i := slices.IndexFunc(stepKinds, func(k stepKind) bool { return k.name == name }); i >= 0 {
		return stepKinds[i]
	}
	return stepKind{name: name, title: name, parts: func(Suggestions) form.Part { return form.Parts{} }}
}

// StepTitle returns the title of a kind of step.
func StepTitle(name string) string { return findStepKind(name).title }

// StepSummary describes a step in one line. It returns "" if the step has none of the settings in its kind's
// summary.
func StepSummary(step workflow.StepDefinition) string {
	anySet := false
	summary := os.Expand(findStepKind(step.Kind).summary, func(name string) string {
		value := data.Parse(step.Settings).Get(name)
		anySet = anySet || value.Exists()
		return ui.Clip(form.RawOrText(value), 120)
	})
	if !anySet {
		return ""
	}
	return summary
}

// Steps returns the controls for a workflow's list of steps.
func (o Suggestions) Steps() form.Part {
	var options []ui.Option
	for _, k := range stepKinds {
		options = append(options, form.Option(k.name, k.title))
	}
	return form.Rows{Name: "steps", Noun: "step", Seed: `{"kind":"worker"}`, Ordered: true, Row: form.Parts{
		form.Beside(form.Identifier("id", "Id of the step").Example("send").Required(), form.OneOf("kind", "What it does", options...)),
		form.Remembering("kind", form.Depending(func(f form.Form) form.Part {
			trusted := form.Expression("trusted", "Trusted ids of an app event to give it, one on each line").TextList().Example("message_id")
			if f.Get("kind") == "filter" {
				return form.Parts{form.Expression("if", "Go on only if").Example("input.total > 100").Required(), form.Collapsible("Trusted ids", trusted)}
			}
			return form.Parts{
				findStepKind(f.Get("kind")).parts(o),
				form.Collapsible("Condition and trusted ids", form.Expression("if", "Pass over this step unless").Example("input.total > 100"), trusted),
			}
		})),
	}}
}

func retrying() form.Part {
	return form.Parts{
		form.Duration("for", "Keep trying for").Example("72h"), form.Duration("max_backoff", "Longest pause").Example("10m"),
		form.Integer("max_attempts", "Most attempts").Example("No limit"),
	}
}

func timing() form.Part {
	return form.Collapsible("Timeout and retries", form.Beside(form.Duration("timeout", "Timeout").Example("30s"), form.Within("retry", retrying())))
}

func workerStep(Suggestions) form.Part {
	return form.Parts{
		form.Beside(form.Identifier("queue", "Queue").Example("The workflow's name"), form.Duration("timeout", "Timeout of an attempt").Example("No limit")),
		form.Switched("retry", "Try again when the worker reports a failure or times out", "", form.Beside(retrying())),
	}
}

func body() form.Part {
	return form.Document("body", "Body, as JSON").Example(`{"total": "{{ input.total }}"}`).Hint("By default, the run as a worker would claim it.")
}

func httpStep(Suggestions) form.Part {
	return form.Parts{
		form.Boxed("request",
			form.WithDefault("method", "Method", ui.Options("POST", "PUT", "PATCH", "GET", "DELETE")...),
			form.Identifier("url", "URL").Example("https://example.com/hooks/{{ input.id }}").Required(),
		),
		form.Pairs("headers", "header", form.Identifier("value", "Value").Example("Bearer {{ secret('name') }}")),
		body(),
		timing(),
	}
}

func recordStep(o Suggestions) form.Part {
	write := func(from gjson.Result) string {
		for _, mode := range []string{"replace", "delete"} {
			if from.Get(mode).Exists() && from.Get(mode).Type != gjson.False {
				return mode
			}
		}
		return "merge"
	}
	return form.Parts{
		o.recordType(),
		form.Beside(
			form.Identifier("record_id", "Id of the record").Example("{{ input.id }}").Required(),
			form.Identifier("version", "Version in its source").Example("{{ input.updated_at }}").Hint("A write with an older version than the record's is passed over."),
			form.Selector(form.OneOf("write", "Write", form.Option("merge", "Merge fields into it"), form.Option("replace", "Replace it"), form.Option("delete", "Delete it")), write),
		),
		form.Depending(func(f form.Form) form.Part {
			mode := cmp.Or(f.Get("write"), "merge")
			if mode == "delete" {
				return form.Implied{mode: data.JSON("true")}
			}
			f.Carry("merge", "replace")
			f.Carry("replace", "merge")
			return form.Document(mode, "Fields, as JSON").Example(`{"status": "invoiced"}`).Required()
		}),
	}
}

func bulkStep(o Suggestions) form.Part {
	return form.Parts{
		o.recordType(),
		form.Beside(
			form.OneOf("workflow", "Workflow to run for each", ui.Options(o.workflows...)...).Example("Choose…").Required(),
			form.Expression("where", "Only where").Example("record.status == 'open'"),
		),
	}
}

func publishStep(Suggestions) form.Part {
	const secret = "{{ secret('name') }}"
	return form.Parts{
		form.Beside(form.Identifier("broker", "Broker").Example("nats://host:4222 or kafka://host:9092").Required(), form.Identifier("topic", "Topic or subject").Required()),
		form.Beside(form.Identifier("key", "Partition key"), form.Identifier("type", "Type of the event").Example("onset.run")),
		body(),
		form.Collapsible("Credentials and TLS",
			form.Within("auth",
				form.Beside(
					form.Identifier("username", "Username"), form.Identifier("password", "Password").Example(secret),
					form.WithDefault("mechanism", "Kafka's mechanism", ui.Options("plain", "scram-sha-256", "scram-sha-512")...),
				),
				form.Beside(form.Identifier("token", "NATS token").Example(secret), form.Identifier("credentials", "NATS credentials").Example(secret)),
			),
			form.Within("tls", form.Beside(form.Expression("ca", "Authorities, as PEM"), form.Expression("certificate", "Certificate, as PEM"), form.Identifier("key", "Its key").Example(secret))),
		),
		timing(),
	}
}

func sleepStep(Suggestions) form.Part {
	return form.Beside(
		form.Identifier("for", "For this long").Example("1h"),
		form.Identifier("until", "Or until this time").Example("{{ record.starts_at }}"),
	)
}

func waitStep(Suggestions) form.Part {
	return form.Parts{
		form.Expression("until", "Wait until").Example("record.status == 'paid'").Required(),
		form.Boxed("narrow", form.Duration("timeout", "Go on anyway after").Example("Never")),
	}
}

func approvalStep(Suggestions) form.Part {
	return form.Parts{
		form.Text("message", "Question").Lines().Example("Refund {{ input.amount }}?").Hint("An earlier step can send a link to it, with approval_url('ID')."),
		form.Checkboxes{Name: "roles", Label: "Who may decide besides owners. With none ticked, admins may.", Options: ui.WordOptions(access.MayAsk...), Optional: true},
		form.Boxed("narrow", form.Duration("timeout", "Give up after").Example("Never")),
		form.Flag{Name: "continue", Label: "Also go on after a rejection or a timeout"},
	}
}
