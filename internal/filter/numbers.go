package filter

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

var arithmetic = map[string]func(a, b ref.Val) ref.Val{
	operators.Add:      operator(traits.Adder.Add),
	operators.Subtract: operator(traits.Subtractor.Subtract),
	operators.Multiply: operator(traits.Multiplier.Multiply),
	operators.Divide:   operator(divide),
}

// mixNumbers lets integers and decimals meet in arithmetic. JSON has one kind of
// number, but plain CEL would fail value.price * 1.2 wherever the price is whole.
func mixNumbers(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok || arithmetic[call.Function()] == nil {
		return node, nil
	}
	apply := arithmetic[call.Function()]
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		a, b := args[0], args[1]
		if isInteger(a) && b.Type() == types.DoubleType || isInteger(b) && a.Type() == types.DoubleType {
			a, b = a.ConvertToType(types.DoubleType), b.ConvertToType(types.DoubleType)
		}
		return apply(a, b)
	}), nil
}

func isInteger(v ref.Val) bool { return v.Type() == types.IntType || v.Type() == types.UintType }

func operator[T any](apply func(T, ref.Val) ref.Val) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if operand, ok := a.(T); ok {
			return apply(operand, b)
		}
		return types.NoSuchOverloadErr()
	}
}

// divide makes 5 / 2 the same as 5.0 / 2.
func divide(a traits.Divider, b ref.Val) ref.Val {
	x, whole := a.(types.Int)
	if y, ok := b.(types.Int); whole && ok && y != 0 && x%y != 0 {
		return types.Double(x) / types.Double(y)
	}
	return a.Divide(b)
}
