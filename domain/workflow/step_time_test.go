package workflow_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	dt "github.com/onset-engine/onset/domain/domaintest"
	"github.com/onset-engine/onset/domain/workflow"
)

func TestStepsAboutTimeThatAreRefusedAtSave(t *testing.T) {
	const link = `{"id":"a","kind":"http","url":"https://example.com","body":"{{ approval_url('b') }}"}`
	for _, c := range []struct{ steps, field string }{
		{`{"id":"a","kind":"sleep"}`, "steps[0]"},
		{`{"id":"a","kind":"sleep","for":"1h","until":"2030-01-01"}`, "steps[0]"},
		{`{"id":"a","kind":"sleep","for":"1 month"}`, "steps[0].for"},
		{`{"id":"a","kind":"sleep","for":"-1h"}`, "steps[0].for"},
		{`{"id":"a","kind":"sleep","for":"4000d"}`, "steps[0].for"},
		{`{"id":"a","kind":"sleep","until":"01/02/2030"}`, "steps[0].until"},
		{`{"id":"a","kind":"wait"}`, "steps[0].until"},
		{`{"id":"a","kind":"wait","until":"true","timeout":"4000d"}`, "steps[0].timeout"},
		{`{"id":"a","kind":"approval","roles":["boss"]}`, "steps[0].roles"},
		{`{"id":"a","kind":"approval","message":"{{ approval_url('b') }}"},{"id":"b","kind":"approval"}`, "steps[0].message"},
		{link + `,{"id":"b","kind":"worker"}`, "steps[0]"},
		{`{"id":"b","kind":"approval"},` + link, "steps[1]"},
	} {
		var d workflow.Definition
		require.NoError(t, data.Decode([]byte(`{"steps":[`+c.steps+`]}`), &d))
		_, err := workflow.Parse("w", d)
		dt.Refused(t, err, "invalid", c.field)
	}
}
