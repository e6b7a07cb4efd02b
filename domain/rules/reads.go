package rules

import (
	"maps"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Read is a field of a record that an expression names.
type Read struct {
	Type string // the connection/type that a lookup names, or "" for the expression's own record
	Path string // "" for the whole record
}

// ReadsOf lists the fields that CEL names, as far as its text alone shows. It returns nil for text that is not CEL.
func ReadsOf(source string) []Read {
	parsed, issues := InStep.env().Parse(source)
	if issues.Err() != nil {
		return nil
	}
	var f readFinder
	f.visit(parsed.NativeRep().Expr(), bindings{"record": {}, "prior": {}})
	return f.reads
}

// ReadsOfTemplate is ReadsOf for each expression of a template.
func ReadsOfTemplate(text string) (reads []Read) {
	t, err := CompileTemplate(InRequest, text)
	for i := 0; err == nil && i < len(t.expressions); i++ {
		reads = append(reads, ReadsOf(t.Source(i))...)
	}
	return reads
}

// bindings has the variables that hold a record, or a field of one.
type bindings map[string]Read

type readFinder struct{ reads []Read }

func (f *readFinder) visit(e ast.Expr, bound bindings) {
	if read, known := f.resolve(e, bound); known && read != (Read{}) {
		f.reads = append(f.reads, read)
	}
}

// resolve returns the record or the field that an expression stands for, and visits the expression's other parts.
func (f *readFinder) resolve(e ast.Expr, bound bindings) (read Read, known bool) {
	switch e.Kind() {
	case ast.IdentKind:
		read, known = bound[e.AsIdent()]
	case ast.SelectKind:
		return f.member(e.AsSelect().Operand(), e.AsSelect().FieldName(), bound)
	case ast.CallKind:
		return f.call(e.AsCall(), bound)
	case ast.ListKind:
		f.visitAll(e.AsList().Elements(), bound)
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			f.visitAll([]ast.Expr{entry.AsMapEntry().Key(), entry.AsMapEntry().Value()}, bound)
		}
	case ast.ComprehensionKind:
		f.comprehension(e.AsComprehension(), bound)
	}
	return read, known
}

func (f *readFinder) visitAll(all []ast.Expr, bound bindings) {
	for _, e := range all {
		f.visit(e, bound)
	}
}

func (f *readFinder) member(of ast.Expr, name string, bound bindings) (Read, bool) {
	read, known := f.resolve(of, bound)
	read.Path = strings.TrimPrefix(read.Path+"."+name, ".")
	return read, known
}

func (f *readFinder) call(call ast.CallExpr, bound bindings) (Read, bool) {
	args := call.Args()
	if call.FunctionName() == operators.Index && literalText(args, 1) != "" {
		return f.member(args[0], literalText(args, 1), bound)
	}
	if f.visitAll(args, bound); call.IsMemberFunction() {
		f.visit(call.Target(), bound)
		return Read{}, false
	}
	switch name, first := call.FunctionName(), literalText(args, 0); {
	case name == "lookup" && len(args) == 1:
		return referredTo(args[0])
	case name == "lookup" && first != "":
		return Read{Type: first}, true
	case name == "changed" && first != "":
		f.reads = append(f.reads, Read{Path: first})
	case name == "referrers" && first != "":
		f.reads = append(f.reads, Read{first, literalText(args, 1)})
	}
	return Read{}, false
}

// referredTo returns the record that a reference names, if the reference is a call of ref() or activity.ref.
func referredTo(reference ast.Expr) (Read, bool) {
	if call := reference.AsCall(); call.FunctionName() == "ref" {
		return Read{Type: literalText(call.Args(), 0)}, literalText(call.Args(), 0) != ""
	}
	return Read{}, reference.Kind() == ast.SelectKind && reference.AsSelect().FieldName() == "ref" && reference.AsSelect().Operand().AsIdent() == "activity"
}

// comprehension visits a macro. For cel.bind, the accumulator is the variable that is bound.
func (f *readFinder) comprehension(c ast.ComprehensionExpr, bound bindings) {
	f.visit(c.IterRange(), bound)
	inner := maps.Clone(bound)
	delete(inner, c.IterVar())
	delete(inner, c.AccuVar())
	if read, known := f.resolve(c.AccuInit(), bound); known {
		inner[c.AccuVar()] = read
	}
	f.visitAll([]ast.Expr{c.LoopStep(), c.Result()}, inner)
}

func literalText(args []ast.Expr, i int) string {
	if i >= len(args) {
		return ""
	}
	text, _ := args[i].AsLiteral().(types.String)
	return string(text)
}
