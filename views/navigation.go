package views

import "github.com/tidemark-kafka/tidemark/internal/auth"

// link is an entry of the navigation, shown to those who may do its action.
type link struct {
	label, icon, path string
	action            auth.Action
}

// clusterLinks lead to pages below /c/{cluster}.
var clusterLinks = []link{
	{"Topics", "table", "/topics", auth.Read},
	{"Changes", "diff", "/changes", auth.Read},
	{"Consumer groups", "layers", "/groups", auth.Read},
	{"Health", "pulse", "/health", auth.Read},
	{"Streams", "radio", "/streams", auth.Read},
	{"Policies", "shield", "/policies", auth.Manage},
	{"Forwarders", "send", "/forwarders", auth.Read},
}

// consoleLinks lead to pages that belong to no cluster.
var consoleLinks = []link{
	{"Audit log", "list", "/audit", auth.Read},
	{"Users", "users", "/users", auth.Administer},
	{"Tokens", "key", "/tokens", auth.Administer},
}

// topicTabs lead to pages below /c/{cluster}/topics/{topic}.
var topicTabs = []link{
	{"State", "", "", auth.Read},
	{"Log", "", "/log", auth.Read},
	{"Compare", "", "/compare", auth.Read},
	{"Changes", "", "/changes", auth.Read},
	{"Policy", "", "/policy", auth.Read},
	{"Formats", "", "/formats", auth.Read},
	{"Consumers", "", "/groups", auth.Read},
}
