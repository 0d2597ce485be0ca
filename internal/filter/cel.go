package filter

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/containers"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/tidemark-kafka/tidemark/internal/problem"
)

// The limits of an expression.
const (
	maxLength    = 4096      // characters
	maxCost      = 1_000_000 // CEL's cost units on one record, about one a step
	maxRegexSize = 2000      // instructions
)

type predicate func(*subject) bool

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("key", cel.StringType),
		cel.Variable("value", cel.DynType),
		cel.Variable("deleted", cel.BoolType),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("partition", cel.IntType),
		cel.Variable("offset", cel.IntType),
		cel.Variable("timestamp", cel.IntType),
		cel.Variable("time", cel.TimestampType),
		stringMethod("lower", strings.ToLower),
		stringMethod("upper", strings.ToUpper),
		stringMethod("trim", strings.TrimSpace),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.RegexProgramSizeLimit(maxRegexSize),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateDurationLiterals()),
	)
})

func stringMethod(name string, apply func(string) string) cel.EnvOption {
	return cel.Function(name, cel.MemberOverload("string_"+name, []*cel.Type{cel.StringType}, cel.StringType,
		cel.UnaryBinding(func(s ref.Val) ref.Val { return types.String(apply(string(s.(types.String)))) })))
}

func compile(expression string) (predicate, error) {
	if utf8.RuneCountInString(expression) > maxLength {
		return nil, problem.New(problem.Invalid, "The filter is longer than %d characters.", maxLength)
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, mistake(expression, issues.Errors()[0])
	}
	if env, err = env.Extend(fieldVariables(parsed)...); err != nil {
		return nil, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, mistake(expression, issues.Errors()[0])
	}
	if t := checked.OutputType(); t.Kind() != types.BoolKind && t.Kind() != types.DynKind {
		return nil, problem.New(problem.Invalid, "The filter gives a %s, not true or false. Compare it with something, as in value.rate > 1.1.", t)
	}
	return interpret(env, checked)
}

// fieldVariables declares each path such as value.a.b as a variable of its own.
// CEL then asks for it by that name, and only that field is read from the JSON.
func fieldVariables(parsed *cel.Ast) (variables []cel.EnvOption) {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.SelectKind)) {
		if name, ok := containers.ToQualifiedName(e); ok && fieldPath.MatchString(name) {
			variables = append(variables, cel.Variable(name, cel.DynType))
		}
	}
	return variables
}

var fieldPath = regexp.MustCompile(`^value(\.[A-Za-z_]\w*)+$`)

func interpret(env *cel.Env, checked *cel.Ast) (predicate, error) {
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize), cel.CustomDecoratorV2(mixNumbers)}
	// Counting cost is slow, and without a loop each node runs only once.
	if len(ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.ComprehensionKind))) > 0 {
		options = append(options, cel.CostLimit(maxCost))
	}
	program, err := env.Program(checked, options...)
	if err != nil {
		return nil, problem.New(problem.Invalid, "The filter cannot run: %w.", err)
	}
	return func(s *subject) bool {
		result, _, err := program.Eval(s)
		if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
			s.failure = problem.New(problem.Invalid,
				"The filter takes more than %d steps on the record at partition %d, offset %d. Use fewer nested loops.",
				maxCost, s.record.Partition, s.record.Offset)
		}
		return result == types.True
	}, nil
}

// mistake quotes the line with a caret under the fault.
func mistake(expression string, fault *cel.Error) error {
	lines := strings.Split(expression, "\n")
	line, column := min(max(fault.Location.Line(), 1), len(lines)), max(fault.Location.Column(), 0)
	return problem.New(problem.Invalid, "The filter has a mistake at column %d: %s\n%s\n%s^",
		column+1, plainly(fault.Message), lines[line-1], strings.Repeat(" ", column)).
		With("line", line).With("column", column+1)
}

var (
	undeclared = regexp.MustCompile(`^undeclared reference to ('.*?').*`)
	noOverload = regexp.MustCompile(`^found no matching overload for '[_@]?(.*?)_?' applied to '(.*)'`)
	expecting  = regexp.MustCompile(`^Syntax error: (?:mismatched|extraneous|no viable alternative at) input ('.*?')(?: expecting .*)?$`)
)

// plainly rewords the commonest of CEL's messages.
func plainly(message string) string {
	switch {
	case strings.Contains(message, "error at: '="):
		return "compare with ==, not ="
	case strings.Contains(message, "<EOF>' expecting"), strings.HasSuffix(message, "<EOF>'"):
		return "it ends too soon"
	case strings.HasSuffix(message, "'(int, timestamp)'"):
		return "timestamp is a number of milliseconds; compare time with timestamp(…)"
	}
	message = undeclared.ReplaceAllString(message,
		"$1 is unknown. A field is value.NAME, text goes in quotes, and the other names are key, headers, partition, offset, timestamp, time and deleted")
	message = noOverload.ReplaceAllString(message, "$1 does not work on $2")
	return expecting.ReplaceAllString(message, "$1 was not expected here")
}
