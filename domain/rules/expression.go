// Package rules compiles and evaluates what users write to decide things: CEL
// expressions, templates and conditions. It does no I/O; other records reach
// an expression only through the Source that the caller supplies.
package rules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// Limits on one expression and one evaluation of it.
const (
	MaxLength = 16 << 10
	maxCost   = 5_000_000
	maxTime   = 2 * time.Second
	maxResult = 32 << 20
)

// MaxExpressions limits the number of expressions in one workflow, and therefore in any part of it.
const MaxExpressions = 2000

// ErrExpression refuses an expression that does not compile.
var ErrExpression = refusal.New(refusal.Invalid, "invalid_expression")

// Expression is compiled CEL, safe for concurrent use.
type Expression struct {
	Source string
	Uses
	program cel.Program
	result  *cel.Type
	members []string
}

// Uses says what an expression reads, so that callers load no more than that.
type Uses struct {
	Prior   bool
	Lookups bool
	Now     bool
	Steps   bool // the expression reads the results of earlier steps
	Secrets []string
	Links   []string // the steps whose links approval_url() gives
	Fields  []string // paths such as record.total or input.sku
	// MessageParts lists the parts of body, headers, query and message that the expression reads whole, each as its names from the variable on.
	MessageParts [][]string
	loops        bool
	count        int  // the number of expressions
	Costly       bool // the expression loops or calls a library function; otherwise its length bounds its cost
}

// Add merges in what another expression reads.
func (u *Uses) Add(other Uses) {
	u.Prior, u.Lookups = u.Prior || other.Prior, u.Lookups || other.Lookups
	u.Costly, u.count = u.Costly || other.Costly, u.count+other.count
	u.Now, u.Links = u.Now || other.Now, append(u.Links, other.Links...)
	u.Steps, u.Secrets = u.Steps || other.Steps, append(u.Secrets, other.Secrets...)
	u.Fields, u.MessageParts = append(u.Fields, other.Fields...), append(u.MessageParts, other.MessageParts...)
}

// AddWithin is Add, and refuses more than MaxExpressions.
func (u *Uses) AddWithin(other Uses) error {
	if u.Add(other); u.count > MaxExpressions {
		return refusal.ErrInvalid.Because("the workflow has more than the limit of %d expressions", MaxExpressions)
	}
	return nil
}

// Compile checks source and prepares it to run in the given place.
func Compile(place Place, source string) (*Expression, error) {
	env := place.env()
	tree, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, compileError(issues)
	}
	uses, issues := rewrite(tree, place)
	if issues.Err() != nil {
		return nil, compileError(issues)
	}
	if tree, issues = env.Check(tree); issues.Err() != nil {
		return nil, compileError(issues)
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize), metering}
	if uses.Costly {
		options = append(options, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(16))
	}
	program, err := env.Program(tree, options...)
	if err != nil {
		return nil, ErrExpression.Because("%v", err)
	}
	uses.count = 1
	return &Expression{Source: source, Uses: uses, program: program, result: tree.OutputType(), members: literalMembers(tree.NativeRep().Expr())}, nil
}

func compileError(issues *cel.Issues) error {
	first := issues.Errors()[0]
	message, _, _ := strings.Cut(withoutTokenNames(asWritten.Replace(first.Message)), " (in container")
	line, column := max(first.Location.Line(), 1), max(first.Location.Column()+1, 1)
	err := ErrExpression.Because("%s (at %d:%d, line and column of the expression)", message, line, column)
	err.Column = column
	return err
}

// Value evaluates the expression to JSON.
func (e *Expression) Value(scope *Scope) (data.JSON, error) {
	result, err := e.eval(scope)
	if err != nil {
		return nil, err
	}
	return appendJSON(nil, result)
}

// holds evaluates a yes-or-no expression. Null counts as no.
func (e *Expression) holds(scope *Scope) (bool, error) {
	result, err := e.eval(scope)
	if err != nil {
		return false, err
	}
	answer, ok := truth(result).(types.Bool)
	if !ok {
		return false, fmt.Errorf("the result is %s, not true or false", describe(result))
	}
	return bool(answer), nil
}

func (e *Expression) canBe(kind types.Kind) bool {
	return slices.Contains([]types.Kind{kind, types.DynKind}, e.result.Kind())
}

func (e *Expression) eval(scope *Scope) (result ref.Val, err error) {
	var details *cel.EvalDetails
	if scope.meter = (meter{}); e.loops {
		ctx, cancel := context.WithTimeout(context.Background(), maxTime)
		defer cancel()
		result, details, err = e.program.ContextEval(ctx, scope)
	} else {
		result, details, err = e.program.Eval(scope)
	}
	if cost := details.ActualCost(); cost != nil {
		scope.meter.cost = int(min(*cost, maxCost))
	}
	if err != nil {
		return nil, explain(err)
	}
	return result, nil
}

var errTooCostly = fmt.Errorf("it takes more than the limit of %d steps or %s", maxCost, maxTime)

func explain(err error) error {
	if message := err.Error(); !strings.HasPrefix(message, "operation cancelled") && !strings.HasPrefix(message, "operation interrupted") {
		return errors.New(asWritten.Replace(message))
	}
	return errTooCostly
}

// Members returns the member names of the object that the expression builds, or of the objects in the
// list that it builds. Known is false if the source text alone does not determine the names.
func (e *Expression) Members() (names []string, known bool) { return e.members, e.members != nil }

func literalMembers(e ast.Expr) []string {
	switch e.Kind() {
	case ast.MapKind:
		names := []string{}
		for _, entry := range e.AsMap().Entries() {
			name, ok := entry.AsMapEntry().Key().AsLiteral().(types.String)
			if !ok {
				return nil
			}
			names = append(names, string(name))
		}
		return names
	case ast.ListKind:
		if elements := e.AsList().Elements(); len(elements) == 1 {
			return literalMembers(unwrapUntyped(elements[0]))
		}
	case ast.ComprehensionKind:
		if step := e.AsComprehension().LoopStep().AsCall(); step.FunctionName() == operators.Add {
			return literalMembers(step.Args()[1])
		}
	}
	return nil
}

// Inputs returns the value of each field of record and prior that the expression names.
func (e *Expression) Inputs(scope *Scope) map[string]data.JSON {
	values := map[string]data.JSON{}
	for _, path := range e.Fields {
		switch variable, field, _ := strings.Cut(path, "."); variable {
		case "record":
			values[path] = data.Raw(data.ParsePath(field).In(scope.Record))
		case "prior":
			values[path] = data.Raw(data.ParsePath(field).In(scope.Prior))
		}
	}
	return values
}
