package e2e

import (
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestDemo(t *testing.T) {
	console := harness.Start(t, nil, "demo")
	ready := console.AwaitLog(t, `(?s)Kafka is at (\S+),.*front-end is at (\S+).*?(`+linkPattern+`)`)
	embedded := &kafka.Broker{Addrs: []string{ready[1]}}

	b := console.As("").Browser(t)
	b.Open(ready[3])
	b.See(".banner", "Demo.")
	b.See("tbody", "fx-rates")
	b.Audit("demo-topics")
	b.Click("a", "fx-rates")
	b.See("tr.flash", "")
	b.Audit("demo-rates")
	b.Open(harness.Pages + "/topics/customers")
	b.See("tbody", "73314510714175489")
	b.Audit("demo-customers")
	b.Open(harness.Pages + "/topics/gateway-log/log?q=timeout")
	b.See("mark", "timeout")
	b.Open(harness.Pages + "/topics/feature-flags/history?key=checkout.wallets")
	b.See(".timeline a", "Switch off checkout.wallets")
	b.Click(".tabs a", "Compare")
	b.See("tr", "billing.legacy-invoices")

	b.Click(".banner a", "example front-end")
	b.See("#status", "live")
	embedded.Produce(t, "fx-rates", kafka.Put("XAU/USD", `{"rate":2650.5}`))
	b.See(".card", "XAU/USD\n2650.5")
	if origin := b.Eval("location.origin"); origin != ready[2] || origin == console.URL {
		t.Errorf("the example is at %s", origin)
	}
	b.Audit("demo-example")

	if second := harness.Run(t, "", "demo", "--data-dir", console.DataDir, "--listen", console.Addr); !strings.Contains(second.Stderr, "already running") {
		t.Errorf("a second demo in the same folder: %+v", second)
	}
	console.Restart(t)
	console.AwaitLog(t, `(?s)The demo is ready.*The demo is ready`)
	console.Get(t, harness.API+"/topics/fx-rates/key?key=XAU/USD").Expect(200, "2650.5")
	console.Get(t, harness.API+"/topics/feature-flags/state").Expect(200, `"count":6`, `"offset":8`)
}

func TestDemoLeavesAConfiguredClusterAlone(t *testing.T) {
	command := harness.Command(t, "demo", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir())
	command.Env = append(command.Env, "TIDEMARK_BROKERS="+kafka.Fake(t).Addr())
	if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), "the demo writes sample data") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestDemoStartsAgainAfterACrash(t *testing.T) {
	console := harness.Start(t, nil, "demo")
	console.AwaitLog(t, "The demo is ready")
	console.Kill()
	console.Restart(t)
	console.AwaitLog(t, `(?s)The demo is ready.*The demo is ready`)
	console.Get(t, harness.API+"/topics/customers/state").Expect(200, `"count":300`)
}
