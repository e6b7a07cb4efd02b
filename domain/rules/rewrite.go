package rules

import (
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

// rewriter replaces CEL's operators in a parsed expression with Onset's operators, which read missing
// fields as null and mix numeric types exactly. It also collects what the expression reads.
type rewriter struct {
	ast.ExprFactory
	place  Place
	lastID int64
	paths  map[int64]string
	parts  map[int64][]string // the parts of a message that are read, by the longest selection that names each
	uses   Uses
	issues *cel.Issues
}

var (
	scopeFunctions   = []string{"lookup", "referrers", "changed", "secret", "approval_url"}
	logicOperators   = []string{operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot}
	messageVariables = []string{"body", "headers", "query", "message"}
	activityFields   = []string{"id", "change", "at", "ref"}
)

func rewrite(parsed *cel.Ast, place Place) (Uses, *cel.Issues) {
	tree := parsed.NativeRep()
	r := rewriter{
		ExprFactory: ast.NewExprFactory(), place: place, lastID: ast.MaxID(tree), paths: map[int64]string{}, parts: map[int64][]string{},
		issues: cel.NewIssuesWithSourceInfo(common.NewErrors(parsed.Source()), tree.SourceInfo()),
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(r.visit))
	for _, id := range slices.Sorted(maps.Keys(r.parts)) {
		r.uses.MessageParts = append(r.uses.MessageParts, r.parts[id])
	}
	return r.uses, r.issues
}

func (r *rewriter) visit(e ast.Expr) {
	switch e.Kind() {
	case ast.IdentKind:
		r.paths[e.ID()] = e.AsIdent()
		r.uses.Prior = r.uses.Prior || e.AsIdent() == "prior"
		r.uses.Now = r.uses.Now || e.AsIdent() == "now"
		r.uses.Steps = r.uses.Steps || strings.TrimPrefix(e.AsIdent(), ".") == "steps"
		if name := strings.TrimPrefix(e.AsIdent(), "."); r.place == InMap && slices.Contains(messageVariables, name) {
			r.parts[e.ID()] = []string{name}
		}
	case ast.ComprehensionKind:
		r.uses.loops, r.uses.Costly = true, true
	case ast.ListKind:
		e.SetKindCase(r.NewList(e.ID(), r.untyped(e.AsList().Elements()...), e.AsList().OptionalIndices()))
	case ast.MapKind:
		r.entries(e, e.AsMap().Entries())
	case ast.SelectKind:
		r.selection(e, e.AsSelect())
	case ast.CallKind:
		name := e.AsCall().FunctionName()
		r.uses.Costly = r.uses.Costly || e.AsCall().IsMemberFunction() || name == "matches"
		if !e.AsCall().IsMemberFunction() {
			r.call(e, name, e.AsCall().Args())
		}
	}
}

// untyped hides the types of a value's parts from CEL's type checker. A type that contains another
// type twice doubles in size with each map(), and so would the time to check it.
func (r *rewriter) untyped(parts ...ast.Expr) (hidden []ast.Expr) {
	for _, part := range parts {
		if part.Kind() != ast.LiteralKind {
			part = r.NewCall(r.nextID(), overloads.TypeConvertDyn, part)
		}
		hidden = append(hidden, part)
	}
	return hidden
}

// unwrapUntyped returns the original of a part that untyped wrapped.
func unwrapUntyped(part ast.Expr) ast.Expr {
	if call := part.AsCall(); call.FunctionName() == overloads.TypeConvertDyn {
		return call.Args()[0]
	}
	return part
}

func (r *rewriter) entries(e ast.Expr, entries []ast.EntryExpr) {
	for i, entry := range entries {
		pair := r.untyped(entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		entries[i] = r.NewMapEntry(entry.ID(), pair[0], pair[1], entry.AsMapEntry().IsOptional())
	}
	e.SetKindCase(r.NewMap(e.ID(), entries))
}

func (r *rewriter) selection(e ast.Expr, s ast.SelectExpr) {
	parent, named := r.paths[s.Operand().ID()]
	if parent == "activity" && !slices.Contains(activityFields, s.FieldName()) {
		r.issues.ReportErrorAtID(e.ID(), "activity has no field %q; it has %s", s.FieldName(), strings.Join(activityFields, ", "))
	}
	if named && !s.IsTestOnly() {
		r.paths[e.ID()] = parent + "." + s.FieldName()
		r.uses.Fields = append(r.uses.Fields, r.paths[e.ID()])
	}
	r.narrow(e, s.Operand(), s.FieldName())
	function := ownOperator(operators.Index)
	if s.IsTestOnly() {
		function = hasFunction
	}
	e.SetKindCase(r.NewCall(e.ID(), function, s.Operand(), r.NewLiteral(r.nextID(), types.String(s.FieldName()))))
}

// narrow notes that an expression reads only one member of its operand, if that is a part of a message.
func (r *rewriter) narrow(e, operand ast.Expr, member string) {
	if part, found := r.parts[operand.ID()]; found {
		delete(r.parts, operand.ID())
		r.parts[e.ID()] = append(part, member)
	}
}

func (r *rewriter) call(e ast.Expr, name string, args []ast.Expr) {
	if name == operators.Index {
		if member, isText := args[1].AsLiteral().(types.String); isText {
			r.narrow(e, args[0], string(member))
		}
	}
	switch {
	case slices.Contains(scopeFunctions, name):
		r.noteCall(e, name, args)
		args = append([]ast.Expr{r.NewIdent(r.nextID(), scopeVariable)}, args...)
	case slices.Contains(logicOperators, name):
		for i := range args {
			args[i] = r.nullAsFalse(args[i])
		}
	case name == operators.Conditional:
		args[0] = r.nullAsFalse(args[0])
	case name == overloads.TypeConvertType:
		args = r.untyped(args...)
	case isReplaced(name) && !isAccumulator(args[0]):
		name = ownOperator(name)
	}
	if reader, replaces := readerOf(name); replaces && len(args) == 1 {
		if name = ownOperator(name); args[0].Kind() == ast.LiteralKind {
			if err, failed := reader.read(args[0].AsLiteral()).(*types.Err); failed {
				r.issues.ReportErrorAtID(args[0].ID(), "%v", err)
			}
		}
	}
	e.SetKindCase(r.NewCall(e.ID(), name, args...))
}

func (r *rewriter) noteCall(e ast.Expr, name string, args []ast.Expr) {
	r.uses.Add(Uses{Prior: name == "changed", Lookups: name == "lookup" || name == "referrers"})
	switch {
	case name != "secret" && name != "approval_url":
	case name == "secret" && r.place != InRequest:
		r.issues.ReportErrorAtID(e.ID(), "secret() works only in an http or a publish step, and not in its if or its topic")
	case r.place == InTrigger:
		r.issues.ReportErrorAtID(e.ID(), "approval_url() works only in a step")
	case len(args) != 1 || args[0].Kind() != ast.LiteralKind || args[0].AsLiteral().Type() != types.StringType:
		r.issues.ReportErrorAtID(e.ID(), "%s() takes one name in quotes", name)
	case name == "secret":
		r.uses.Secrets = append(r.uses.Secrets, string(args[0].AsLiteral().(types.String)))
	default:
		r.uses.Links = append(r.uses.Links, string(args[0].AsLiteral().(types.String)))
	}
}

func (r *rewriter) nullAsFalse(e ast.Expr) ast.Expr {
	if e.Kind() == ast.CallKind && e.AsCall().FunctionName() == ownOperator(operators.Index) {
		return r.NewCall(r.nextID(), truthFunction, e)
	}
	return e
}

// isAccumulator reports whether an expression is the accumulator of a macro. Arithmetic on the
// accumulator must use CEL's own operator, which appends to a list in place.
func isAccumulator(e ast.Expr) bool {
	return e.Kind() == ast.IdentKind && (e.AsIdent() == "@result" || e.AsIdent() == "__result__")
}

func (r *rewriter) nextID() int64 {
	r.lastID++
	return r.lastID
}
