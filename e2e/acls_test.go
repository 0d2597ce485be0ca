package e2e

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// testDocumentedACLs grants the rows of docs/deployment.md one by one, and uses what each allows.
func (k securedKafka) testDocumentedACLs(t *testing.T) {
	admin := k.Admin(t)
	allow := func(on *kadm.ACLBuilder, operations ...kadm.ACLOperation) {
		t.Helper()
		on.Allow("User:tidemark").Operations(operations...)
		created, err := admin.CreateACLs(t.Context(), on)
		for _, acl := range created {
			err = errors.Join(err, acl.Err)
		}
		if err != nil {
			t.Fatal(err)
		}
		kafka.Eventually(t, "the broker to know the ACL", func() bool {
			found, err := admin.DescribeACLs(t.Context(), on.AllowHosts())
			return err == nil && len(found) == len(created) && len(found[len(found)-1].Described) > 0
		})
	}
	prefixed := func() *kadm.ACLBuilder { return kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed) }
	k.CreateTopic(t, "shop-rates", 1, "cleanup.policy=compact")
	k.Produce(t, "shop-rates", kafka.Put("EUR/USD", "1.1232"))
	var committed kadm.Offsets
	committed.AddOffset("shop-rates", 0, 0, -1)
	kafka.Eventually(t, "a group", func() bool { return admin.CommitAllOffsets(t.Context(), "shop-billing", committed) == nil })
	const rates, group = harness.API + "/topics/shop-rates", harness.API + "/groups/shop-billing"

	t.Log("look and stream")
	allow(prefixed().Topics("shop-"), kadm.OpRead, kadm.OpDescribeConfigs)
	allow(prefixed().Groups("shop-"), kadm.OpDescribe)
	allow(kadm.NewACLs().ResourcePatternType(kadm.ACLPatternLiteral).Clusters(), kadm.OpDescribe)
	c := harness.Start(t, []string{"TIDEMARK_KAFKA_PASSWORD=tidemark-pass"},
		strings.Fields(k.fill("serve --brokers $SASL --kafka-ca $DIR/ca.pem --kafka-sasl SCRAM-SHA-512 --kafka-user tidemark"))...)
	c.Stream(t, "topic=shop-rates").Expect("reset", "put EUR/USD=1.1232", "ready")
	c.Get(t, rates+"/export").Expect(200, "1.1232")
	c.Get(t, rates+"/policy").Expect(200, "compact")
	awaitAnswer(t, c.Client, group, `"lag":1`)
	c.Get(t, harness.API+"/health").Expect(200, `"status":"up"`).Lacks("denied")

	apply := func(file, options string) {
		t.Helper()
		var change struct{ ID string }
		c.Post(t, rates+"/changes"+options, file).Expect(201).JSON(&change)
		c.Post(t, harness.API+"/changes/"+change.ID+"/apply", nil).Expect(202)
		awaitAnswer(t, c.Client, harness.API+"/changes/"+change.ID, `"status":"applied"`)
	}
	t.Log("change records")
	allow(prefixed().Topics("shop-"), kadm.OpWrite)
	apply("EUR/USD, 1.2", "")
	allow(prefixed().TransactionalIDs("tidemark-"), kadm.OpWrite)
	apply("EUR/USD, 1.3", "?atomic=true")

	t.Log("manage groups")
	allow(prefixed().Groups("shop-"), kadm.OpRead, kadm.OpDelete)
	c.Post(t, group+"/reset", c.Post(t, group+"/reset/preview", `{"to":"latest"}`).Expect(200).Body).Expect(200)
	c.Do(t, http.MethodDelete, group+"?confirm=shop-billing", nil).Expect(204)

	t.Log("manage topics")
	allow(prefixed().Topics("shop-"), kadm.OpCreate, kadm.OpAlter, kadm.OpAlterConfigs, kadm.OpDelete)
	const made = harness.API + "/topics/shop-orders"
	c.Post(t, harness.API+"/topics", `{"name":"shop-orders","partitions":1}`).Expect(201)
	c.Do(t, http.MethodPatch, made+"/policy", `{"segment.ms":"1h"}`).Expect(200)
	c.Post(t, made+"/partitions", `{"partitions":2}`).Expect(200)
	c.Post(t, made+"/empty?confirm=shop-orders", nil).Expect(204)
	c.Do(t, http.MethodDelete, made+"?confirm=shop-orders", nil).Expect(204)
}
