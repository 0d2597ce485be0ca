package kafkacore

import (
	"strings"
	"testing"
)

func TestDeclaredPublishersGetUniqueClientIDs(t *testing.T) {
	clientIDs := func(keep bool) (first, second string) {
		var declared struct {
			First, Second *Publisher[string, string] `topic:"orders"`
		}
		bound, err := Bind(&declared, BindOptions{
			Config:       Config{Brokers: []string{"127.0.0.1:1"}, ClientID: "shop"}, // never dialled
			Properties:   map[string]map[string]string{"Second": {"client.id": "till"}},
			KeepClientID: keep,
		})
		if err == nil {
			err = bound.Close(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		return bound.clusters[0].sarama.ClientID, bound.clusters[1].sarama.ClientID
	}
	first, second := clientIDs(false)
	if again, _ := clientIDs(false); first == again || !strings.HasPrefix(first, "shop-orders-") || !strings.HasPrefix(second, "till-orders-") {
		t.Errorf("generated %s, %s and %s", first, again, second)
	}
	if first, second := clientIDs(true); first != "shop" || second != "till" {
		t.Errorf("kept %s and %s", first, second)
	}
}
