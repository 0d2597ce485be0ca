package e2e

import (
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/e2e/need"
)

// stateRow waits until the table has a row whose key and value cells read exactly so.
func stateRow(b *harness.Browser, cells ...string) {
	b.Wait(`[...document.querySelectorAll("#selection tbody tr:not(.deleted)")].some(row =>
		[...row.cells].slice(0, -1).map(cell => cell.innerText.trim()).join("|") === ` + harness.Quote(strings.Join(cells, "|")) + `)`)
}

func TestStatePageIsLive(t *testing.T) {
	broker := kafka.Shared(t)
	topic := broker.Topic(t, 3, "cleanup.policy=compact")
	b := harness.Serve(t, broker).Browser(t)
	b.Open(harness.Pages + "/topics/" + topic)
	b.See("main", "This topic holds no keys")
	b.See(".live", "Live")

	broker.Produce(t, topic, kafka.Put("EUR/USD", `{"rate":1.10,"id":73314510714175489}`), kafka.Put("USD/JPY", `{rate=149.5, id=2}`))
	stateRow(b, "EUR/USD", "1.10", "73314510714175489")
	stateRow(b, "USD/JPY", "149.5", "2")
	b.See("#key-count", "2 keys")

	// A row changes in place, digit for digit, also while the reader points at it.
	b.Click("#selection tbody input", "Select EUR/USD")
	b.Eval(`window.first = document.querySelector("#selection tbody tr")`)
	kcat := exec.Command(need.Kcat(t), "-P", "-b", broker.Addr(), "-t", topic, "-K", "=", "-X", "partitioner=murmur2")
	kcat.Stdin = strings.NewReader(`EUR/USD={"rate":1.2500,"id":73314510714175491}` + "\n")
	if output, err := kcat.CombinedOutput(); err != nil {
		t.Fatalf("kcat: %v\n%s", err, output)
	}
	stateRow(b, "EUR/USD", "1.2500", "73314510714175491")

	// What would move rows waits until the reader lets go.
	broker.Produce(t, topic, kafka.Put("AUD/USD", `{"rate":0.65,"venue":"Sydney"}`), kafka.Tombstone("USD/JPY"))
	b.See("tr.deleted", "USD/JPY")
	b.See("button", "Show what has changed")
	if b.Eval(`first === document.querySelector("#selection tbody tr")`) != "true" {
		t.Error("the table moved under the pointer")
	}
	b.Do(chromedp.MouseEvent("mouseMoved", 0, 0))
	stateRow(b, "AUD/USD", "0.65", "Sydney", "")
	b.Gone("tr", "USD/JPY")
	b.See("#delete-selected", "Delete 1 key")

	b.Click("button", "Pause")
	b.See(".live", "Paused")
	broker.Produce(t, topic, kafka.Put("AUD/USD", `{"rate":0.66}`), kafka.Put("NZD/USD", `{"rate":0.6}`))
	b.See("#key-count", "3 keys")
	stateRow(b, "AUD/USD", "0.65", "Sydney", "")
	b.Click("button", "Resume")
	stateRow(b, "NZD/USD", "0.6", "")

	b.Click("td", "0.66")
	b.See(".key-name", "AUD/USD")
	b.See(".live", "Live")
	broker.Produce(t, topic, kafka.Put("AUD/USD", `{"rate":0.67}`))
	b.Do(chromedp.MouseEvent("mouseMoved", 0, 0))
	b.See(".value", `"rate": 0.67`)
	broker.Produce(t, topic, kafka.Tombstone("AUD/USD"))
	b.See("main", "This key has no value")
}

func TestStatePageSearchesAndPages(t *testing.T) {
	broker := kafka.Fake(t)
	broker.CreateTopic(t, "stock", 2, "cleanup.policy=compact")
	var records []*kgo.Record
	for n := range 250 {
		records = append(records, kafka.Put(fmt.Sprintf("sku-%03d", n), fmt.Sprintf(`{"count":%d,"colour":%q}`, n, []string{"red", "teal"}[n%2])))
	}
	broker.Produce(t, "stock", records...)
	console := harness.Serve(t, broker)
	console.Get(t, harness.Pages+"/topics/missing", "Accept", "text/html").Expect(404, "missing")
	console.Get(t, harness.API+"/topics").Expect(200).Lacks("missing")

	b := console.Browser(t)
	b.Open(harness.Pages + "/topics/stock")
	b.See("#key-count", "250 keys")
	for _, step := range [][2]string{{"Next", "101–200"}, {"Next", "201–250"}, {"Previous", "101–200"}} {
		b.Click("a", step[0])
		b.See("nav", step[1]+" of 250")
	}

	// The page's stream carries its own keys and no others.
	stream := console.Open(t, "GET", b.Eval(`document.querySelector(".live").dataset.stream`), nil)
	if keys := strings.Count(readUntil(t, stream.Body, "event: ready"), "event: put"); keys != 100 {
		t.Errorf("the page's stream covers %d keys", keys)
	}

	// A key that arrives above the rows in view does not move them.
	const rowTop = `[...document.querySelectorAll("tr")].find(row => row.innerText.includes("sku-150")).getBoundingClientRect().top`
	b.Do(chromedp.MouseEvent("mouseMoved", 0, 0))
	before := b.Eval(`(document.querySelector(".table").scrollTop = 1500, ` + rowTop + `)`)
	broker.Produce(t, "stock", kafka.Put("sku-100a", `{"count":0}`))
	b.See("tr", "sku-100a")
	if after := b.Eval(rowTop); after != before {
		t.Errorf("a row moved from %s to %s", before, after)
	}
	broker.Produce(t, "stock", kafka.Tombstone("sku-100a"))
	b.Gone("tr", "sku-100a")

	b.Fill("[name=prefix]", "sku-1")
	b.See("#key-count", "100 of 250 keys")
	b.Fill("[name=q]", "teal")
	b.See("#key-count", "50 of 250 keys")
	b.Fill("[name=filter]", "value.count >")
	b.Press(kb.Enter)
	b.See("[role=alert]", "^")
	b.Fill("[name=filter]", "value.count > 190")
	b.Press(kb.Enter)
	b.See("#key-count", "5 of 250 keys")
	b.Do(chromedp.Reload())
	b.See("#key-count", "5 of 250 keys")
	b.See(".live", "Live")
	b.Audit("state-search")

	broker.Produce(t, "stock", kafka.Put("sku-199", `{"count":0,"colour":"teal"}`), kafka.Put("sku-100", `{"count":500,"colour":"teal"}`))
	b.Do(chromedp.MouseEvent("mouseMoved", 0, 0))
	stateRow(b, "sku-100", "500", "teal")
	b.Gone("tr", "sku-199")

	b.Click("button", "Connect")
	b.Audit("state-connect")
	console.Get(t, strings.TrimPrefix(b.Eval(`[...document.querySelectorAll("dialog pre")].at(-1).innerText.split("'")[1]`), console.URL)).Expect(200, `"count":5`)
}

func TestPagesKeepOddRecordsAsTheyAre(t *testing.T) {
	const markup = "<b id=\"x\">it's</b>\r\n&amp;"
	broker := kafka.Fake(t)
	broker.CreateTopic(t, "odd", 2, "cleanup.policy=compact", "max.message.bytes=9000000")
	big := strings.Repeat("0123456789", 500_000)
	withHeaders := kafka.Put(markup, `{"<i>":"<b>bold</b>","list":[1.0,{}]}`)
	withHeaders.Headers = []kgo.RecordHeader{{Key: "by", Value: []byte("<ops>")}, {Key: "trace", Value: []byte{0, 255}}}
	broker.ProduceTo(t, "odd", 0, withHeaders, kafka.Put("\x00\xff", "\x00\x01\x02"), kafka.Put("", "no name"), kafka.Put("empty", ""),
		kafka.Put("null", "null"), kafka.Put("twice", "first"), &kgo.Record{Value: []byte("keyless")})
	broker.ProduceTo(t, "odd", 1, kafka.Put("twice", "second"), kafka.Put("big", big))
	console := harness.Serve(t, broker)
	const page = harness.Pages + "/topics/odd"
	for _, path := range []string{page, page + "/key?key=big"} {
		if size := len(console.Get(t, path).Expect(200).Body); size > 100_000 {
			t.Errorf("%s has %d bytes", path, size)
		}
	}
	download := console.Get(t, page+"/download?key=big").Expect(200)
	if download.Body != big || !strings.HasPrefix(download.Header.Get("Content-Disposition"), "attachment") {
		t.Errorf("the download has %d bytes and the headers %v", len(download.Body), download.Header)
	}
	if got := console.Get(t, page+"/download?part=key&key="+url.QueryEscape(markup)).Expect(200).Body; got != markup {
		t.Errorf("the key downloads as %q", got)
	}

	b := console.Browser(t)
	b.Open(page)
	label := fmt.Sprintf("%q", markup)
	stateRow(b, label, "<b>bold</b>", "[1.0,{}]")
	stateRow(b, "0x00ff", "AAEC")
	stateRow(b, "empty", "empty")
	stateRow(b, "null", "null")
	stateRow(b, "twice several partitions", "second")
	b.See("main", "1 record without a key")
	b.See(".live", "Live")
	broker.ProduceTo(t, "odd", 0, kafka.Put(markup, `{"<i>":"<u>live</u>","list":[2.50]}`), kafka.Put("\x00\xff", "<u>text</u>"), withHeaders)
	stateRow(b, "0x00ff", "<u>text</u>")
	b.Audit("state-odd")

	b.Click("a", `""`)
	b.See(".value", "no name")
	b.Open(page + "/key?key=twice")
	b.See("main", "This key lives in 2 partitions")
	b.See("tbody", "first")
	b.Audit("key-copies")
	b.Open(page + "/key?key=big")
	b.See("main", "This is the first 64 KiB of 4.8 MiB")
	b.Open(page)
	b.Click("tbody a", "it's")
	b.See(".value", "{\n  \"<i>\": \"<b>bold</b>\",\n  \"list\": [\n    1.0,\n    {}\n  ]\n}")
	b.See(".headers", "<ops>")
	b.See(".headers", "0x00ff")
	b.Audit("key")
	b.Click("a", "Raw")
	b.See(".value", `"list":[1.0,{}]`)
	b.Click("a", "Hex")
	b.See(".value", "7b 22 3c 69 3e 22")
}

func TestStatePageWaitsForReplayAndKnowsItsLimit(t *testing.T) {
	broker := kafka.Fake(t)
	broker.CreateTopic(t, "small", 1)
	broker.CreateTopic(t, "large", 1)
	broker.Produce(t, "small", kafka.Put("a", "1"))
	for n := range 12 {
		broker.Produce(t, "large", kafka.Put(fmt.Sprint("k", n), strings.Repeat("v", 900_000)))
	}
	b := harness.Serve(t, broker, "--cache-memory", "8MiB").Browser(t)
	b.Open(harness.Pages + "/topics/large")
	b.See("main", "This topic does not fit in memory")
	b.Fill("[name=key]", "k7")
	b.Press(kb.Enter)
	b.See(".value", "vvvv")

	held := make(chan struct{})
	broker.Fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		broker.Fake.SleepControl(func() {
			select {
			case <-held:
			case <-t.Context().Done():
			}
		})
		return nil, nil, false
	})
	b.Open(harness.Pages + "/topics/small")
	b.See("main", "Reading the topic")
	b.See("progress", "")
	b.Audit("state-replay")
	close(held)
	stateRow(b, "a", "1")
}
