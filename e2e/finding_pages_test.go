package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// logRows waits until the log shows so many rows, from the one with the first key to the one with the last.
func logRows(b *harness.Browser, count int, first, last string) {
	b.Wait(`(keys => [keys.length, keys[0]?.innerText, [...keys].at(-1)?.innerText].join())(document.querySelectorAll(".log-table td.key")) === ` +
		harness.Quote(fmt.Sprint(count, ",", first, ",", last)))
}

func numberedOrders(from, to int) (records []*kgo.Record) {
	for n := from; n < to; n++ {
		records = append(records, kafka.Put(fmt.Sprint("ord-", n), fmt.Sprintf(`{"n":%d,"id":73314510714175489,"note":"<b>order</b> number %[1]d"}`, n)))
	}
	return records
}

func TestLogPage(t *testing.T) {
	broker := kafka.Shared(t)
	topic := broker.Topic(t, 2)
	b := harness.Serve(t, broker).Browser(t)
	b.Open(harness.Pages + "/topics/" + topic)
	b.Click(".tabs a", "Log")
	b.See("main", "This topic holds no records")
	b.See(".live", "Live")

	// More than a page at once: the newest show, and the rest is a page away.
	b.Click("button", "Pause")
	b.See(".live", "Paused")
	broker.ProduceTo(t, topic, 1, numberedOrders(0, 130)...)
	b.Click("button", "Resume")
	logRows(b, 100, "ord-129", "ord-30")
	b.See("td", `{"n":129,"id":73314510714175489,"note":"<b>order</b> number 129"}`)

	// New rows wait while the reader points at the table.
	b.Do(chromedp.MouseEvent("mouseMoved", 700, 500))
	broker.ProduceTo(t, topic, 0, kafka.Tombstone("ord-7"), &kgo.Record{Value: []byte{0xff, 0}, Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("abc")}}})
	b.See("button", "Show new records")
	logRows(b, 100, "ord-129", "ord-30")
	b.Click("button", "Show new records")
	logRows(b, 102, "no key", "ord-30")
	b.Click("a", "Older")
	logRows(b, 30, "ord-29", "ord-0")
	b.Gone("a", "Older")
	b.Click("a", "Back to the newest")

	b.Click("td", "no key")
	b.See("h2", "A record without a key")
	b.See(".headers", "abc")
	b.Wait(`document.querySelector("[aria-label='Copy the value']").dataset.copy === "ff00"`)
	b.Audit("record")
	b.Click("a", "Show in the log")
	logRows(b, 2, "no key", "ord-7")
	b.Audit("log")

	b.Fill("[name=offset]", "120")
	b.Fill("[name=partition]", "1")
	logRows(b, 100, "ord-120", "ord-21")
	b.Fill("[name=from]", "earliest")
	logRows(b, 10, "ord-120", "ord-129")

	b.Click(".tabs a", "Log")
	logRows(b, 100, "no key", "ord-32")
	b.Fill("[name=q]", "NUMBER 12")
	b.Fill("[name=filter]", "value.n % 2 == 0")
	b.Click("button", "Search")
	logRows(b, 6, "ord-128", "ord-12")
	b.See("mark", "number 12")
	b.See("main", "132 of 132 offsets read")
	broker.ProduceTo(t, topic, 1, numberedOrders(1199, 1202)...)
	logRows(b, 7, "ord-1200", "ord-12")
	b.Audit("log-search")
	b.Fill("[name=since]", minute(600)[:16])
	b.Click("button", "Search")
	b.See("main", "No record matches")
	b.Fill("[name=filter]", "value.n = 1")
	b.Click("button", "Search")
	b.See("[role=alert]", "compare with ==")
}

func TestLiveLogDropsRowsOntoTheNextPage(t *testing.T) {
	broker := kafka.Fake(t)
	topic := broker.Topic(t, 1)
	broker.Produce(t, topic, numberedOrders(0, 90)...)
	b := harness.Serve(t, broker).Browser(t)
	b.Open(harness.Pages + "/topics/" + topic + "/log")
	b.See(".live", "Live")
	for n := 90; n < 540; n += 90 {
		b.Click("button", "Pause") // so that the records arrive together
		broker.Produce(t, topic, numberedOrders(n, n+90)...)
		b.Click("button", "Resume")
		b.See("td.key", fmt.Sprint("ord-", n+89))
	}
	logRows(b, 450, "ord-539", "ord-90")
	b.Click("a", "Older")
	logRows(b, 90, "ord-89", "ord-0")
}

func TestLogSearchShowsMatchesEarlyAndStops(t *testing.T) {
	broker := kafka.Fake(t)
	topic := broker.Topic(t, 1)
	broker.Produce(t, topic, numberedOrders(0, 1000)...)
	// The start of the log does not answer until the test says so.
	release := make(chan struct{})
	broker.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset == 0 {
			broker.Fake.SleepControl(func() { <-release })
		}
		return nil, nil, false
	})
	b := harness.Serve(t, broker).Browser(t)
	b.Open(harness.Pages + "/topics/" + topic + "/log?filter=value.n+in+[5,995]")
	logRows(b, 1, "ord-995", "ord-995")
	b.See("main", "108 of 1,000 offsets read")
	b.Audit("log-searching")
	b.Click("button", "Stop")
	b.See("main", "Stopped at 1 match")
	close(release)
	b.Click("a", "Search on")
	logRows(b, 1, "ord-5", "ord-5")
}

func TestHistoryAndThePast(t *testing.T) {
	broker := kafka.Shared(t)
	topic := broker.Topic(t, 2, "cleanup.policy=compact")
	const first, second = `{"rate":1.10,"venue":"London"}`, `{"rate":1.21,"venue":"London","open":true}`
	broker.Produce(t, topic, writtenAt(1, kafka.Put("EUR/USD", first)), writtenAt(1, kafka.Put("USD/JPY", `{"rate":149}`)),
		writtenAt(3, kafka.Put("EUR/USD", second)), writtenAt(4, kafka.Put("GBP/USD", `{"rate":1.31}`)), writtenAt(5, kafka.Tombstone("EUR/USD")))
	console := harness.Serve(t, broker)
	b, pages := console.Browser(t), harness.Pages+"/topics/"+topic

	b.Open(pages + "/key?key=EUR/USD")
	b.Click("a", "History")
	b.See("main", "3 versions")
	b.See(".timeline li:nth-child(1)", "deleted")
	b.See(".timeline li:nth-child(2)", "+10%")
	b.See(".timeline li:nth-child(3)", "added")
	b.Click(".timeline li:nth-child(2) button", "Restore this version")
	applyOnPage(b)
	expectTopicState(t, broker, topic, map[string]string{"EUR/USD": second, "USD/JPY": `{"rate":149}`, "GBP/USD": `{"rate":1.31}`})
	b.Open(pages + "/history?key=EUR/USD")
	b.See("main", "4 versions")
	b.Audit("history")
	b.Click(".timeline li:nth-child(1) a", "Restore EUR/USD to")
	b.See(".badge", "applied")

	b.Open(pages)
	b.Click("button", "Past")
	b.Fill("[name=at]", strings.TrimSuffix(minute(2), ":00Z"))
	b.Audit("past-dialog")
	b.Click("dialog button", "Show")
	stateRow(b, "EUR/USD", "1.10", "London")
	b.Gone("tr", "GBP/USD")
	b.Audit("past")
	b.Click("a", "Compare with now")
	b.See("tr", "+10%")
	b.Audit("compare")
	b.Click(".tabs a", "Added")
	b.Gone("tr", "EUR/USD")
	b.See("tr", "GBP/USD")
	b.Click("button", "Restore the whole topic")
	b.Fill("[name=confirm]", topic)
	applyOnPage(b)
	expectTopicState(t, broker, topic, map[string]string{"EUR/USD": first, "USD/JPY": `{"rate":149}`})

	viewer := clientWithRole(t, console, "viewer").Browser(t)
	viewer.Open(pages + "/history?key=GBP/USD")
	viewer.See("button:disabled", "Restore this version")
}

func TestPagesSayWhenRecordsAreGone(t *testing.T) {
	broker := kafka.Shared(t)
	topic := broker.Topic(t, 1)
	broker.Produce(t, topic, writtenAt(1, kafka.Put("a", "1")), writtenAt(2, kafka.Put("b", "1")), writtenAt(4, kafka.Put("a", "2")), writtenAt(4, kafka.Put("b", "2")))
	trimLog(t, broker, topic, 1)
	b, pages := harness.Serve(t, broker).Browser(t), harness.Pages+"/topics/"+topic
	b.Open(pages + "/history?key=a")
	b.See(".notice", "versions of this key may be missing")
	b.See(".badge", "oldest known")
	b.Open(pages + "/compare?from=" + minute(3))
	b.See(".notice", "has removed records")
	b.See("tbody .badge", "unknown")
	b.Audit("compare-inexact")
	b.Click("a", "Open the earlier state")
	b.See(".notice", "unknown, not deleted")
	b.Audit("past-inexact")
	b.Click("button", "Restore the topic to then")
	b.See(".notice", "leaves 1 key alone")
	applyOnPage(b)
	expectTopicState(t, broker, topic, map[string]string{"a": "2", "b": "1"})
}
