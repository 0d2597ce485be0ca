package auth

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/problem"
)

// Action is what a request wants to do. The zero Action is allowed to nobody.
type Action int

// The actions.
const (
	Open       Action = iota + 1 // needs no sign-in: probes, static files, signing in
	SignedIn                     // needs only a known caller: one's own account
	Stream                       // follow the record stream
	Read                         // see topics, records, changes, groups, health and audit entries
	Write                        // change records
	Manage                       // create, delete and configure topics; reset groups; pause forwarders
	Decrypt                      // see encrypted values in clear
	Administer                   // manage users and tokens
)

var verbs = map[Action]string{
	Stream: "stream", Read: "read", Write: "write to", Manage: "manage", Decrypt: "decrypt", Administer: "manage access to",
}

// Role is a set of actions.
type Role string

// The roles. Each may do all that the one before it may.
const (
	Streamer Role = "stream"
	Viewer   Role = "viewer"
	Editor   Role = "editor"
	Admin    Role = "admin"
)

// Roles lists the roles from the weakest to the strongest.
var Roles = []Role{Streamer, Viewer, Editor, Admin}

var weakestRole = map[Action]Role{
	Stream: Streamer, Read: Viewer, Write: Editor, Manage: Admin, Decrypt: Admin, Administer: Admin,
}

// Grant gives a role on some topics of some clusters. In its patterns, * stands
// for any run of characters. A list that is left out covers everything.
type Grant struct {
	Role     Role     `json:"role" yaml:"role" required:"" help:"stream, viewer, editor or admin."`
	Clusters []string `json:"clusters,omitempty" yaml:"clusters" placeholder:"PATTERN" help:"Clusters that the role holds in; all if unset."`
	Topics   []string `json:"topics,omitempty" yaml:"topics" placeholder:"PATTERN" help:"Topics that the role holds on, such as rates*; all if unset."`
	// Decrypt gives a role below admin the right to see encrypted values in clear.
	Decrypt bool `json:"decrypt,omitempty" yaml:"decrypt" help:"Also allow seeing encrypted values in clear."`

	ceiling *Grant // what the giver of the grant may give
}

var patternSyntax = regexp.MustCompile(`^[a-zA-Z0-9._*-]{1,249}$`)

// Validate reports an unknown role or a pattern that can match no name.
func (g Grant) Validate() error {
	if !slices.Contains(Roles, g.Role) {
		return problem.New(problem.Invalid, "role %q is unknown: use stream, viewer, editor or admin", g.Role)
	}
	if g.Topics != nil && len(g.Topics) == 0 || g.Clusters != nil && len(g.Clusters) == 0 {
		return problem.New(problem.Invalid, "an empty list of topics or clusters is ambiguous: name some, or write * for all")
	}
	for _, pattern := range slices.Concat(g.Clusters, g.Topics) {
		if !patternSyntax.MatchString(pattern) {
			return problem.New(problem.Invalid, "%q is not a name or a pattern: use letters, digits, '.', '_', '-', and * for any run of them", pattern)
		}
	}
	return nil
}

// String reads like "editor on rates* in prod".
func (g Grant) String() string {
	text := string(g.Role) + " on " + listOr(g.Topics, "all topics")
	if len(g.Clusters) > 0 {
		text += " in " + strings.Join(g.Clusters, ", ")
	}
	if g.Decrypt {
		text += ", may decrypt"
	}
	return text
}

func listOr(items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	return strings.Join(items, ", ")
}

func (g Grant) allows(action Action, cluster, topic string) bool {
	if g.ceiling != nil && !g.ceiling.allows(action, cluster, topic) {
		return false
	}
	weakest, known := weakestRole[action]
	strong := known && slices.Index(Roles, g.Role) >= slices.Index(Roles, weakest)
	return (strong || action == Decrypt && g.Decrypt) && covers(g.Clusters, cluster) && covers(g.Topics, topic)
}

func covers(patterns []string, name string) bool {
	return name == Any || len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // validated patterns hold no syntax but *
		return matched
	})
}
