package rules

import (
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
)

// Place is where an expression is written, which decides what it can read.
type Place int

// The places.
const (
	InTrigger Place = iota
	InStep          // adds input and steps
	InRequest       // adds secret()
	InCall          // adds body, headers and query; record and input are also the body
	InMap           // adds body, item, headers, query and message
)

var environments = [...]func() *cel.Env{
	InTrigger: environment(),
	InStep:    environment(stepVariables...),
	InRequest: environment(stepVariables...),
	InCall:    environment(dynamic("input"), dynamic("body"), dynamic("headers"), dynamic("query"), dynamic("raw_body")),
	InMap:     environment(dynamic("body"), dynamic("item"), dynamic("headers"), dynamic("query"), dynamic("message")),
}

var stepVariables = []cel.EnvOption{dynamic("input"), dynamic("steps"), dynamic("raw_body")}

func dynamic(name string) cel.EnvOption { return cel.Variable(name, cel.DynType) }

func (p Place) env() *cel.Env { return environments[p]() }

func environment(extra ...cel.EnvOption) func() *cel.Env {
	return sync.OnceValue(func() *cel.Env {
		env, err := cel.NewEnv(slices.Concat([]cel.EnvOption{
			cel.ParserExpressionSizeLimit(MaxLength),
			cel.DefaultUTCTimeZone(true),
			cel.Variable("record", cel.DynType),
			cel.Variable("prior", cel.DynType),
			cel.Variable("activity", cel.DynType),
			cel.Variable("trusted", cel.DynType),
			cel.Variable("now", cel.TimestampType),
			cel.Variable(scopeVariable, cel.DynType),
			ext.Strings(), ext.Lists(), ext.Encoders(), ext.Bindings(),
		}, operatorDeclarations(), functionDeclarations(), readerDeclarations(), extra)...)
		if err != nil {
			panic(err) // the declarations are constant, so any test would find this error
		}
		return env
	})
}
