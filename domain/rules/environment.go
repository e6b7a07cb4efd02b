package rules

import (
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
)

// Place is where an expression is written, which decides what it can read.
type Place int

// The places, each of which can read all that the one before it can.
const (
	InTrigger Place = iota
	InStep          // adds input and steps
	InRequest       // adds secret()
)

var environments = [...]func() *cel.Env{
	InTrigger: environment(),
	InStep:    environment(stepVariables...),
	InRequest: environment(stepVariables...),
}

var stepVariables = []cel.EnvOption{cel.Variable("input", cel.DynType), cel.Variable("steps", cel.DynType)}

func (p Place) env() *cel.Env { return environments[p]() }

func environment(extra ...cel.EnvOption) func() *cel.Env {
	return sync.OnceValue(func() *cel.Env {
		env, err := cel.NewEnv(slices.Concat([]cel.EnvOption{
			cel.ParserExpressionSizeLimit(MaxLength),
			cel.DefaultUTCTimeZone(true),
			cel.Variable("record", cel.DynType),
			cel.Variable("prior", cel.DynType),
			cel.Variable("activity", cel.DynType),
			cel.Variable("now", cel.TimestampType),
			cel.Variable(scopeVariable, cel.DynType),
			ext.Strings(), ext.Lists(), ext.Encoders(), ext.Bindings(),
		}, operatorDeclarations(), functionDeclarations(), extra)...)
		if err != nil {
			panic(err) // the declarations are fixed, and any test builds them
		}
		return env
	})
}
