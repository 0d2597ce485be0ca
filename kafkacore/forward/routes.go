package forward

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dlclark/regexp2/v2"
)

// pattern is a regular expression that must match whole, with lookahead as in Java.
type pattern struct{ *regexp2.Regexp }

func compilePattern(expression string) (pattern, error) {
	// Neither a status nor a topic can hold a backslash, so a doubled one was escaped once too often.
	expression = strings.ReplaceAll(expression, `\\`, `\`)
	if _, err := regexp2.Compile(expression); err != nil {
		return pattern{}, err
	}
	whole, err := regexp2.Compile(`\A(?:` + expression + `)\z`)
	return pattern{whole}, err
}

func (p pattern) matches(text string) bool {
	matched, _ := p.MatchString(text) // fails only on a timeout, and none is set
	return matched
}

type router struct {
	routes   []Route
	patterns []pattern
	urls     []string
	known    sync.Map // topic to URL
}

func newRouter(c Config) (*router, error) {
	if len(c.Routes) == 0 {
		return nil, errors.New("at least one is required")
	}
	r := &router{routes: c.Routes}
	for _, route := range c.Routes {
		switch route.Topics {
		case "":
			return nil, errors.New("a route has no topics")
		case c.DeadLetterTopic:
			return nil, fmt.Errorf("%q is also the dead-letter topic", route.Topics)
		}
		compiled, err := compilePattern(route.Topics)
		if err != nil {
			return nil, err
		}
		url := join(c.Target, route.Path)
		if _, err := parseURL(url); err != nil {
			return nil, fmt.Errorf("the path of %q is not valid in a URL", route.Topics)
		}
		r.patterns, r.urls = append(r.patterns, compiled), append(r.urls, url)
	}
	return r, nil
}

// url returns "" for a topic without a route.
func (r *router) url(topic string) string {
	if url, ok := r.known.Load(topic); ok {
		return url.(string)
	}
	i := slices.IndexFunc(r.routes, func(route Route) bool { return route.Topics == topic })
	if i < 0 {
		i = slices.IndexFunc(r.patterns, func(p pattern) bool { return p.matches(topic) })
	}
	if i < 0 {
		return ""
	}
	r.known.Store(topic, r.urls[i])
	return r.urls[i]
}

// verdict is what a status code means for its record.
type verdict byte

const (
	accepted verdict = iota
	failed           // worth another attempt
	refused          // for good
	unavailable
)

func (p *plan) compileVerdicts() error {
	retry, err := compilePattern(p.RetryWhen)
	if err != nil {
		return &settingError{"retry-when", err}
	}
	deadLetter, err := compilePattern(p.DeadLetterWhen)
	if err != nil {
		return &settingError{"dead-letter-when", err}
	}
	used := false
	for code := 100; code < len(p.verdicts); code++ {
		text := strconv.Itoa(code)
		used = used || deadLetter.matches(text)
		switch {
		case code >= http.StatusBadGateway && code <= http.StatusGatewayTimeout:
			p.verdicts[code] = unavailable
		case retry.matches(text):
			p.verdicts[code] = failed
		case deadLetter.matches(text):
			p.verdicts[code] = refused
		}
	}
	// A status that matches nothing counts as delivered, so a mistyped expression would lose records.
	if !used {
		return invalid("dead-letter-when", "%s matches no three-digit status code", p.DeadLetterWhen)
	}
	return nil
}
