package rules

import (
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// CEL adds up a call's cost after it has returned, which is too late for one
// that makes a terabyte of text. So each call that can be large is priced from its
// arguments first, in about the bytes that it will read and make.

// maxWork bounds the prices of one evaluation's calls.
const maxWork = 128 << 20

// unmetered are the calls whose work does not grow with their arguments.
var unmetered = []string{
	operators.Add, operators.Equals, operators.Negate, operators.LogicalNot, operators.NotStrictlyFalse, // CEL's own, as in macros
	overloads.TypeConvertDyn, overloads.TypeConvertType, overloads.StartsWith, overloads.EndsWith,
	hasFunction, truthFunction, "blank", ownOperator(operators.Index),
	ownOperator(operators.Less), ownOperator(operators.LessEquals), ownOperator(operators.Greater), ownOperator(operators.GreaterEquals),
	ownOperator(operators.Subtract), ownOperator(operators.Multiply), ownOperator(operators.Divide), ownOperator(operators.Modulo),
}

// implementations gives each function by its name. All places have the same.
var implementations = sync.OnceValue(func() map[string]*functions.Overload {
	byName := map[string]*functions.Overload{}
	for name, declared := range InTrigger.env().Functions() {
		bindings, _ := declared.Bindings() // no program could be made if this failed
		if i := slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == name }); i >= 0 {
			byName[name] = bindings[i]
		}
	}
	return byName
})

var metering = cel.CustomDecoratorV2(func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall || implementations()[call.Function()] == nil || slices.Contains(unmetered, call.Function()) {
		return step, nil
	}
	args := call.Args()
	constant, endsInConstant := args[len(args)-1].(interpreter.InterpretableConst)
	switch name := call.Function(); {
	case name == overloads.Matches && endsInConstant:
		if p, err := compilePattern(constant.Value()); err != nil || p.isWorthKeeping() {
			return &metered{step, args[:1], p.match}, err
		}
		fallthrough
	case name == overloads.Matches:
		return &metered{step, args, matchAny}, nil
	case overloads.IsTypeConversionFunction(name) && endsInConstant:
		return step, nil // CEL works it out now
	default:
		return &metered{step, args, priced(priceOf(name), implementations()[name])}, nil
	}
})

// metered is a call that pays before it works.
type metered struct {
	interpreter.InterpretableV2
	args  []interpreter.InterpretableV2
	apply func(*meter, []ref.Val) ref.Val
}

func (m *metered) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, m.Exec)
}

func (m *metered) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(m.args))
	for i, arg := range m.args {
		if args[i] = arg.Exec(frame); types.IsError(args[i]) {
			return args[i]
		}
	}
	scope, _ := frame.ResolveName(scopeVariable)
	return m.apply(&scope.(scopeValue).scope.meter, args)
}

func priced(price price, f *functions.Overload) func(*meter, []ref.Val) ref.Val {
	return func(m *meter, args []ref.Val) ref.Val {
		switch {
		case m.work > maxWork || !m.pay(price(m, args)):
			return tooMuchWork()
		case f.OperandTrait != 0 && !args[0].Type().HasTrait(f.OperandTrait):
		case len(args) == 1 && f.Unary != nil:
			return f.Unary(args[0])
		case len(args) == 2 && f.Binary != nil:
			return f.Binary(args[0], args[1])
		case f.Function != nil:
			return f.Function(args...)
		}
		return types.NewErr("%s() does not work on %s", f.Operator, describe(args[0]))
	}
}

// meter is what one evaluation has spent.
type meter struct {
	work int // the prices of its calls
	cost int // by CEL's count, once it has ended
}

func (m *meter) pay(price int) bool {
	m.work += min(price, maxWork+1)
	return m.work <= maxWork
}

func tooMuchWork() ref.Val {
	return types.NewErr("its functions would handle more than the limit of %d MiB of data", maxWork>>20)
}
