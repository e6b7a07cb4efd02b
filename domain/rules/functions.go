package rules

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
)

func functionDeclarations() []cel.EnvOption {
	dyn, text := cel.DynType, cel.StringType
	return []cel.EnvOption{
		cel.Function("lookup", scoped("lookup_reference", lookupReference, dyn, dyn), scoped("lookup_id", lookupID, dyn, text, dyn)),
		cel.Function("referrers", scoped("referrers", referrers, anyList, text, text, dyn)),
		cel.Function("changed", scoped("changed", changed, cel.BoolType, text)),
		cel.Function("secret", scoped("secret", secret, text, text)),
		cel.Function("approval_url", scoped("approval_url", approvalURL, text, text)),
		cel.Function("ref", cel.Overload("ref", []*cel.Type{text, dyn}, dyn, cel.BinaryBinding(reference))),
		cel.Function("blank", cel.Overload("blank", []*cel.Type{dyn}, cel.BoolType, cel.UnaryBinding(blank))),
		conversion("string", text), conversion("double", cel.DoubleType), conversion("int", cel.IntType),
	}
}

// scoped declares a function whose hidden first argument is the scope.
func scoped(id string, f func(*Scope, []ref.Val) ref.Val, result *cel.Type, args ...*cel.Type) cel.FunctionOpt {
	return cel.Overload(id, slices.Concat([]*cel.Type{cel.DynType}, args), result, cel.FunctionBinding(func(args ...ref.Val) ref.Val {
		return f(args[0].(scopeValue).scope, args[1:])
	}))
}

func conversion(name string, to *cel.Type) cel.EnvOption {
	return cel.Function(name, cel.Overload("long_number_to_"+name, []*cel.Type{longNumberType}, to, cel.UnaryBinding(func(n ref.Val) ref.Val {
		if to == cel.IntType {
			n = n.ConvertToType(types.DoubleType)
		}
		return n.ConvertToType(to)
	})))
}

// withReference calls f with the reference that a type and an id make. If the id is null or empty, it
// returns the argument otherwise.
func withReference(recordType, id, otherwise ref.Val, f func(data.Reference) ref.Val) ref.Val {
	t, err := data.ParseRecordType(fmt.Sprint(recordType.Value()))
	if err != nil {
		return types.WrapErr(err)
	}
	if namesNothing(id) {
		return otherwise
	}
	encoded, err := appendJSON(nil, id)
	if err != nil {
		return types.WrapErr(err)
	}
	text, err := data.IDOf(data.Parse(encoded))
	if err != nil {
		return types.WrapErr(err)
	}
	return f(data.Reference{RecordType: t, ID: text})
}

func namesNothing(id ref.Val) bool { return id == types.NullValue || id == types.String("") }

func reference(recordType, id ref.Val) ref.Val {
	return withReference(recordType, id, types.NullValue, referenceValue)
}

func lookupID(s *Scope, args []ref.Val) ref.Val {
	if namesNothing(args[1]) {
		s.Unnamed++
	}
	return withReference(args[0], args[1], types.NullValue, func(r data.Reference) ref.Val {
		record, err := s.Source.Lookup(r)
		if err != nil {
			return types.WrapErr(err)
		}
		return s.openFound(record)
	})
}

func lookupReference(s *Scope, args []ref.Val) ref.Val {
	if args[0] == types.NullValue {
		s.Unnamed++
		return types.NullValue
	}
	connection, first := index(args[0], types.String("connection")).(types.String)
	name, second := index(args[0], types.String("type")).(types.String)
	if !first || !second {
		return types.NewErr("lookup() takes a reference, or 'connection/type' and an id, not %s", describe(args[0]))
	}
	return lookupID(s, []ref.Val{connection + "/" + name, index(args[0], types.String("id"))})
}

func referrers(s *Scope, args []ref.Val) ref.Val {
	none := types.NewRefValList(types.DefaultTypeAdapter, nil)
	return withReference(args[0], args[2], none, func(r data.Reference) ref.Val {
		found, err := s.Source.Referrers(r.RecordType, string(args[1].(types.String)), r.ID)
		if err != nil {
			return types.WrapErr(err)
		}
		return valueOf(data.Parse(data.Encode(found)))
	})
}

// changed reports whether a field differs between prior and record. Like every read of a field, it
// treats a missing value as null.
func changed(s *Scope, args []ref.Val) ref.Val {
	path := data.ParsePath(string(args[0].(types.String)))
	before, after := path.In(s.Prior), path.In(s.Record)
	return types.Bool((before.Type != gjson.Null || after.Type != gjson.Null) && !data.Same(before, after))
}

func secret(s *Scope, args []ref.Val) ref.Val {
	name := string(args[0].(types.String))
	if value, found := s.Secrets[name]; found {
		return types.String(value)
	}
	return types.NewErr("there is no secret %q", name)
}

// approvalURL returns the link of an approval step. Whoever has the link can decide, so its token is redacted like a
// secret.
func approvalURL(s *Scope, args []ref.Val) ref.Val {
	if s.ApprovalLink == nil {
		return types.NewErr("approval_url() works only in a step")
	}
	base, token := s.ApprovalLink(string(args[0].(types.String)))
	s.Revealed = append(s.Revealed, token)
	return types.String(base + token)
}

func blank(v ref.Val) ref.Val {
	switch value := v.(type) {
	case *object:
		return types.Bool(data.Blank(value.json))
	case types.String, traits.Lister, traits.Mapper:
		return types.Bool(length(v) == 0)
	}
	n, isNumber := numberOf(v)
	return types.Bool(v == types.NullValue || isNumber && n == data.Number{})
}
