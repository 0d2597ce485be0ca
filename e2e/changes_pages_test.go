package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func applyOnPage(b *harness.Browser) {
	b.Click("#apply button", "Apply")
	b.See(".badge", "applied")
}

func TestImportPages(t *testing.T) {
	broker := kafka.Fake(t)
	broker.CreateTopic(t, "rates", 2, "cleanup.policy=compact")
	broker.Produce(t, "rates",
		kafka.Put("EUR/USD", `{"rate":1.1232,"venue":"London"}`), kafka.Put("GBP/USD", `{"rate":1.31,"venue":"London"}`),
		kafka.Put("USD/JPY", `{"rate":149.5,"venue":"Tokyo"}`), kafka.Put("USD/CHF", `{"rate":0.88,"venue":"Zurich"}`))
	b := harness.Serve(t, broker).Browser(t)
	b.Open(harness.Pages + "/topics/rates")
	b.Click("a", "Import")

	b.Fill("#text", "EUR/USD, 1\nno separator\nGBP/USD, {\"rate\":")
	b.Click("button", "Preview")
	b.See("#result", "nothing was written")
	b.See("#result tbody th", "3")
	b.Audit("import-errors")

	file := `EUR/USD, {"rate":11.232,"venue":"London"}
GBP/USD, {"rate":"1.32"}
USD/JPY, {"rate":149.6,"venue":"<b>Osaka</b>"}
`
	for i := range 60 {
		file += fmt.Sprintf("X%02d, {\"rate\":%d}\n", i, i)
	}
	b.Eval(`(() => { const dataTransfer = new DataTransfer(); dataTransfer.items.add(new File([` + harness.Quote(file) + `], "rates.txt"));
		document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true })) })()`)
	b.Click("label", "Replace")
	b.Click("button", "Preview")
	b.See("h2", "rates.txt")
	b.See(".diff-rows tbody tr:nth-child(1)", "type changes")
	b.See(".diff-rows tbody tr:nth-child(2)", "+900%")
	b.See("ins", "<b>Osaka</b>")
	b.Audit("change-preview")
	b.Click("a", "Next")
	b.See("main", "Rows 51 to 64")

	broker.Produce(t, "rates", kafka.Put("USD/JPY", `{"rate":150}`))
	b.Fill("[name=confirm]", "rates")
	b.Click("#apply button", "Apply 64 records")
	b.See(".conflicts", "USD/JPY")
	b.Audit("change-conflicts")
	slow := broker.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{1}, Err: kerr.NotEnoughReplicas, Count: -1})
	b.Click("button", "Skip 1 and apply the other 63")
	b.See("main", "Writing records")
	b.Audit("change-progress")
	b.Click("button", "Stop")
	b.See(".notice", "It was stopped by")
	b.Audit("change-failed")
	slow.Remove()
	b.Fill("[name=confirm]", "rates")
	b.Click("button", "Finish")
	b.See("#undo", "63 records written")

	broker.Produce(t, "rates", kafka.Put("EUR/USD", `{"rate":1.13}`))
	b.Click("button", "Undo")
	b.See(".conflicts", "EUR/USD")
	b.Audit("change-undo")
	b.Click("button", "Undo the other 62")
	b.See("h2", "Undo: rates.txt")
	applyOnPage(b)
	expectTopicState(t, broker, "rates", map[string]string{
		"EUR/USD": `{"rate":1.13}`, "GBP/USD": `{"rate":1.31,"venue":"London"}`, "USD/JPY": `{"rate":150}`, "USD/CHF": `{"rate":0.88,"venue":"Zurich"}`,
	})
	b.Click("#navigation a", "Changes")
	b.See("tbody tr:nth-child(2)", "undone")
	b.Audit("changes")
}

func TestImportCSVColumns(t *testing.T) {
	broker := kafka.Fake(t)
	broker.CreateTopic(t, "shops", 1, "cleanup.policy=compact")
	b := harness.Serve(t, broker).Browser(t)
	b.Open(harness.Pages + "/topics/shops/import")
	b.Upload("#file", harness.File(t, "shops.csv", "city,code,zip\nBern,BE1,3011\nBasel,BS1,4051\n"))
	b.Click("button", "Preview")
	b.See("ins", `{"code":"BE1","zip":3011}`)
	b.Click("#key-code", "")
	b.See("ins", `{"city":"Bern","zip":3011}`)
	b.Fill("#type-zip", "text")
	b.See("ins", `{"city":"Bern","zip":"3011"}`)
	b.Audit("import-csv")
	b.Click("a", "Continue")
	applyOnPage(b)
	expectTopicState(t, broker, "shops", map[string]string{"BE1": `{"city":"Bern","zip":"3011"}`, "BS1": `{"city":"Basel","zip":"4051"}`})

	b.Open(harness.Pages + "/topics/shops/import")
	b.Fill("[name=format]", "csv")
	b.Fill("#text", "city;code;sales\nBern;BE1;1,234\n")
	b.Click("button", "Preview")
	b.See("#result", "holds keys of the topic")
	b.Click("#key-code", "")
	b.Gone("#result", "holds keys of the topic")
	b.See("#result", "is ambiguous")
	b.Audit("import-doubts")
	b.Fill("#type-sales", "number")
	b.See("ins", "1234")
}

func TestImportAppendsToAPlainLog(t *testing.T) {
	broker := kafka.Shared(t)
	topic := broker.Topic(t, 1)
	b := harness.Serve(t, broker).Browser(t)
	b.Open(harness.Pages + "/topics/" + topic + "/import")
	b.Fill("#text", `{"key":"a","value":1}`+"\n"+`{"key":"a","value":1}`+"\n"+`{"key":null,"value":2}`)
	b.Click("button", "Preview")
	b.See(".notice", "There is no diff and no undo")
	applyOnPage(b)
	b.See("#undo button:disabled", "Undo")
	b.Audit("change-append")
	if log := broker.Read(t, topic); len(log) != 3 || log[2].Key != nil {
		t.Errorf("the log holds %v", log)
	}
}

func TestKeyEditPages(t *testing.T) {
	broker := kafka.Fake(t)
	broker.CreateTopic(t, "settings", 2, "cleanup.policy=compact")
	odd := map[string]string{"lines": "\n{\n  \"a\": 1\n}\n", "windows": "a\r\nb", "mixed": "a\r\nb\n", "binary": "\x00\xff", "empty": ""}
	for key, value := range odd {
		broker.Produce(t, "settings", &kgo.Record{Key: []byte(key), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "of", Value: []byte(value)}}})
	}
	broker.ProduceTo(t, "settings", 0, &kgo.Record{Key: []byte("limit"), Value: []byte("{max=1}"), Timestamp: time.Now().Add(-time.Hour)})
	broker.ProduceTo(t, "settings", 1, &kgo.Record{Key: []byte("limit"), Value: []byte("{max=5}"), Headers: []kgo.RecordHeader{{Key: "by", Value: []byte("ops")}}})
	b, topic := harness.Serve(t, broker).Browser(t), harness.Pages+"/topics/settings"

	for key := range odd { // a form that nobody touched changes no byte
		b.Open(topic + "/edit?key=" + key)
		b.Click("button", "Preview")
		b.See(".notice", "There is nothing to write")
	}

	b.Open(topic)
	b.Click("button", "Preview a repair")
	b.See(".diff-rows", "Partitions 0, 1 → 1")
	applyOnPage(b)

	b.Open(topic + "/key?key=limit")
	b.Click("a", "Edit")
	b.Wait(`document.querySelector("[name=value]")?.value === "{max=5}"`)
	b.Audit("key-edit")
	b.Fill("[name=value]", "{max=6}")
	b.Click("button", "Preview")
	b.See(".diff", "+20%")
	applyOnPage(b)
	log := broker.Read(t, "settings")
	if last := log[len(log)-1]; fmt.Sprintf("%s %d %s", last.Value, last.Partition, last.Headers) != "{max=6} 1 [{by ops}]" {
		t.Errorf("the edit wrote %+v", last)
	}

	b.Open(topic)
	b.Click("a", "Add key")
	b.Fill("[name=key]", "theme")
	b.Fill("[name=value]", "dark")
	b.Fill("[name=headers]", "by support")
	b.Click("button", "Preview")
	b.See(".form-error", "header line 1")
	b.Fill("[name=headers]", "by: support")
	b.Click("button", "Preview")
	b.See(".diff-rows", `"support"`)
	applyOnPage(b)

	b.Open(topic + "/key?key=limit")
	b.Click("#delete-key", "")
	b.See("h2", "Delete limit")
	applyOnPage(b)

	b.Open(topic)
	for key := range odd {
		b.Click("#selection tbody input", "Select "+key)
	}
	b.Click("#delete-selected", "Delete 5 keys")
	b.Fill("[name=confirm]", "settings")
	applyOnPage(b)
	expectTopicState(t, broker, "settings", map[string]string{"theme": "dark"})

	b.Open(topic + "/changes?key=limit")
	if titles := b.Eval(`[...document.querySelectorAll("tbody th")].map(th => th.innerText).join("|")`); !strings.HasPrefix(titles, "Delete limit|Edit limit|Repair") {
		t.Errorf("the changes of the key are %s", titles)
	}
}

func TestDemoHasFilesToTry(t *testing.T) {
	c := harness.Start(t, nil, "demo")
	c.AwaitLog(t, "The demo is ready")
	b := c.Browser(t)
	b.Open(harness.Pages + "/topics/shipping-rates/import")
	b.Audit("import")
	for _, try := range [][2]string{{"bad.txt", "nothing was written"}, {"spreadsheet.csv", "1 added, 1 changed"}, {"good.txt", "Look twice"}} {
		b.Click("button", try[0])
		b.Click("button", "Preview")
		b.See("main", try[1])
	}
	b.Audit("change-demo")
}
