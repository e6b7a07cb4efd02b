package workflow_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/workflow"
)

// stepExample is the settings of a valid step. Each expression in it is EXPRESSION.
type stepExample struct{ kind, settings string }

var stepExamples = []stepExample{
	{"approval", `"message":"{{ EXPRESSION }}"`},
	{"bulk", `"workflow":"other","connection":"shop","type":"sale","where":"EXPRESSION != ''"`},
	{"filter", `"if":"EXPRESSION != ''"`},
	{"http", `"url":"http://127.0.0.1:1/{{ EXPRESSION }}"`},
	{"publish", `"broker":"nats://127.0.0.1:1","topic":"sales","key":"{{ EXPRESSION }}"`},
	{"record", `"connection":"shop","type":"sale","record_id":"{{ EXPRESSION }}","delete":true`},
	{"sleep", `"for":"{{ EXPRESSION }}"`},
	{"wait", `"until":"EXPRESSION != ''"`},
	{"worker", `"if":"EXPRESSION != ''"`},
}

func (e stepExample) parse(t *testing.T, expression, more string) (*workflow.Version, error) {
	var d workflow.Definition
	text := `{"steps":[{"id":"s","kind":"` + e.kind + `",` + strings.ReplaceAll(e.settings, "EXPRESSION", expression) + more + `}]}`
	require.NoError(t, data.Decode([]byte(text), &d))
	return workflow.Parse("flow", d)
}

// Every kind of step must pass this test, and so needs a line in stepExamples.
func TestEveryStepKindConforms(t *testing.T) {
	require.IsIncreasing(t, workflow.StepKinds.Names())
	require.Len(t, stepExamples, len(workflow.StepKinds))
	for i, kind := range workflow.StepKinds {
		example := stepExamples[i]
		require.Equal(t, kind.Name, example.kind)

		t.Run(kind.Name, func(t *testing.T) {
			version, err := example.parse(t, "input.sku", "")
			require.NoError(t, err)
			step := version.Step(0)
			require.Equal(t, kind.Traits, step.StepTraits)
			require.Contains(t, step.Uses.Fields, "input.sku", "publishing checks the fields that a step reads")

			again, err := workflow.Parse("flow", version.Definition())
			require.NoError(t, err)
			require.JSONEq(t, string(version.Source), string(again.Source), "a definition reads back as it was saved")

			_, err = example.parse(t, "input.sku", `,"no_such_setting":1`)
			require.ErrorIs(t, err, data.ErrUnknownField)
			_, err = example.parse(t, "input.(", "")
			require.ErrorContains(t, err, "steps[0]", "an expression is compiled when the workflow is saved")

			if withSecret, err := example.parse(t, "secret('key')", ""); err == nil {
				require.Equal(t, []string{"key"}, withSecret.Step(0).Uses.Secrets, "a step that may read a secret says so")
				require.False(t, kind.Traits.OwnOutput)
			}

			outbound, leaves := step.Action.(workflow.Outbound)
			require.Equal(t, leaves, step.Queue.IsHost(), "only an outbound step waits in a host's queue")
			if leaves {
				destination, err := outbound.Destination(&rules.Scope{Input: data.JSON(`{"sku":"a"}`)})
				require.NoError(t, err)
				require.Equal(t, step.Queue, destination)
				require.Positive(t, outbound.TimeLimit())
				require.NotNil(t, step.Retry, "an outbound step is retried by default")
			}
		})
	}
}
