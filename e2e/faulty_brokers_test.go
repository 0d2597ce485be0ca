package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// TestThreeBrokers takes one Apache Kafka cluster through an operator's bad day.
func TestThreeBrokers(t *testing.T) {
	t.Parallel()
	cluster := kafka.Start(t, kafka.Options{
		Nodes:     3,
		Listeners: map[string]string{"USERS": "SASL_PLAINTEXT"},
		Settings: map[string]string{
			"connections.max.idle.ms":      "3000", // less than the time between polls
			"broker.session.timeout.ms":    "6000",
			"broker.heartbeat.interval.ms": "500",
			"authorizer.class.name":        "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                  "User:ANONYMOUS",

			"listener.name.users.sasl.enabled.mechanisms": "PLAIN",
			"listener.name.users.plain.sasl.jaas.config":  `org.apache.kafka.common.security.plain.PlainLoginModule required user_reader="reader-pass";`,
		},
	})
	b, admin := cluster.Broker, cluster.Admin(t)
	backlog(t, b, "orders", "billing")
	b.CreateTopic(t, "strict", 3, "min.insync.replicas=3")
	if _, err := admin.CreateTopic(t.Context(), 3, 1, nil, "lone"); err != nil { // a partition on each broker, and no copies
		t.Fatal(err)
	}
	commitAt(t, b, "archive", "lone", 0, 0, 0)
	console := harness.Serve(t, b)

	var health struct {
		Controller int
		Brokers    []struct{ DiskUsed, DiskTotal int64 }
	}
	awaitAnswer(t, console.Client, harness.API+"/health", `"status":"up"`, `"lag":12`, `"offline":0`)
	kafka.Eventually(t, "the controller", func() bool {
		console.Get(t, harness.API+"/health").JSON(&health)
		return health.Controller > 0
	})
	if leader := quorumLeader(t, b); health.Controller != leader || len(health.Brokers) != 3 || health.Brokers[0].DiskTotal == 0 {
		t.Errorf("%+v; the controller is %d", health, leader)
	}

	t.Run("a denied user sees the rest", func(t *testing.T) {
		acls := kadm.NewACLs().Allow("User:reader").Topics("orders").Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral)
		if _, err := admin.CreateACLs(t.Context(), acls); err != nil {
			t.Fatal(err)
		}
		reader := harness.Start(t, nil, "serve", "--brokers", cluster.Nodes[0].Listeners["USERS"],
			"--kafka-protocol=SASL_PLAINTEXT", "--kafka-sasl=PLAIN", "--kafka-user=reader", "--kafka-password=reader-pass")
		awaitAnswer(t, reader.Client, harness.API+"/topics", `"name":"orders"`, `"size":null,"records":20`).Lacks("lone")
		awaitAnswer(t, reader.Client, harness.API+"/health", `"status":"up"`, `"controller":null`, `"diskUsed":null`,
			`{"what":"controller","why":"Kafka denies`, `{"what":"disk use and sizes","why":"Kafka denies`, `{"what":"topic policies","why":"Kafka denies`)
		for _, page := range []string{"/health", "/groups", "/topics", "/topics/orders", "/topics/orders/groups"} {
			reader.Get(t, harness.Pages+page).Expect(200)
		}
		reader.Get(t, harness.API+"/topics/orders/state").Expect(200, `"count":20`)
		reader.Get(t, harness.API+"/groups/billing").Expect(403, "denied by Kafka")
	})

	t.Run("idle connections are reopened", func(t *testing.T) {
		next := healthEvents(t, console.Client, harness.API+"/health/stream")
		for range 2 {
			next().Expect(200, `"status":"up"`, `"lag":12`)
		}
		console.Get(t, harness.API+"/health/outages").Expect(200, `"outages":[]`)
	})

	// Not the controller, whose election would only make the test longer.
	dead, frozen := cluster.Nodes[health.Controller%3], cluster.Nodes[(health.Controller+1)%3]
	t.Run("one dead", func(t *testing.T) {
		dead.Kill()
		awaitAnswer(t, console.Client, harness.API+"/health", `"status":"degraded"`, `"offline":1`, `"belowMinimum":3`,
			fmt.Sprintf(`"id":%d,"address":%q,"state":"lost"`, dead.ID, dead.Addr), `"kind":"under-replicated","topic":"orders"`)
		awaitAnswer(t, console.Client, harness.API+"/groups", `"name":"billing","state":"Empty","lag":12,"members"`, `"lag":0,"partial":true`)
		console.Get(t, harness.API+"/topics/orders/state").Expect(200, `"count":20`)
		console.Get(t, harness.API+"/topics/orders/records").Expect(200, `"offset":0`)
		console.Get(t, harness.API+"/topics/lone/records").Expect(503)
		console.Get(t, harness.Pages+"/topics/lone/log").Expect(200, "cannot be reached")
		console.Get(t, harness.Pages+"/topics/lone/log/search").Expect(200, `"done":true`)
		everyPageAnswers(t, console, "orders", "lone")
	})

	// With that the quorum is gone too, so Kafka goes on listing the frozen broker as a leader.
	t.Run("and one frozen", func(t *testing.T) {
		frozen.Freeze(t)
		awaitAnswer(t, console.Client, harness.API+"/health", `"status":"degraded"`, `"kind":"unreachable","topic":"lone"`,
			fmt.Sprintf(`"id":%d,"address":%q,"state":"silent"`, frozen.ID, frozen.Addr))
		console.Get(t, harness.API+"/topics").Expect(200, `"name":"lone"`, `"partial":true`)
		console.Get(t, harness.API+"/groups").Expect(200, "archive", "billing", `"incomplete"`)
		everyPageAnswers(t, console, "lone")
		console.Get(t, harness.API+"/health/outages").Expect(200, `"status":"degraded"`, `"ongoing":true`)

		page := console.Browser(t)
		page.Open(harness.Pages + "/health")
		page.See("[aria-label=Brokers]", "not answering")
		page.Audit("health-degraded")
		page.Click("[aria-label='Partitions that need attention'] a", "lone")
		page.See("h1", "lone")
	})
}

var clusterLink = regexp.MustCompile(`href="` + harness.Pages + `(/[^"?]*)"`)

// everyPageAnswers asks at once for all that the navigation, the groups and the topics' tabs lead to.
func everyPageAnswers(t *testing.T, console *harness.Console, topics ...string) {
	paths := map[string]bool{"/groups/archive/reset": true}
	for _, topic := range topics {
		for _, link := range clusterLink.FindAllStringSubmatch(console.Get(t, harness.Pages+"/topics/"+topic+"/groups").Expect(200).Body, -1) {
			paths[link[1]] = true
		}
	}
	if !paths["/health"] || !paths["/topics/lone"] || !paths["/groups/archive"] {
		t.Fatalf("found only %v", paths)
	}
	var wg sync.WaitGroup
	for path := range paths {
		wg.Go(func() {
			start := time.Now()
			page := console.Get(t, harness.Pages+path, "Accept", "text/html")
			if page.Status != 200 || !strings.Contains(page.Body, "Kafka is degraded") {
				t.Errorf("%s: status %d, banner %t", path, page.Status, strings.Contains(page.Body, "Kafka is degraded"))
			}
			t.Logf("%s answered in %v", path, time.Since(start).Round(100*time.Millisecond))
		})
	}
	wg.Wait()
}

func quorumLeader(t *testing.T, b *kafka.Broker) int {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response, err := request.RequestWith(t.Context(), b.Client(t))
	if err != nil {
		t.Fatal(err)
	}
	return int(response.Topics[0].Partitions[0].LeaderID)
}
