// Command bench measures Tidemark beside its peers on Apache Kafka, through the
// interfaces that users call, and prints medians and ratios as Markdown. It
// needs Linux, Java, Maven, kcat and jq.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

var (
	runs    = flag.Int("runs", 5, "runs of each contender, after one to warm up")
	only    = flag.String("only", "", "run the sections that match this expression")
	brokers = flag.String("brokers", "", "use this Apache Kafka, and keep its topics for the next run")
)

var sections = []struct {
	name string
	run  func()
}{
	{"replay", replay}, {"heap", heap}, {"lookup", lookup}, {"typed", typedCache}, {"search", search},
	{"export", export}, {"snapshot", snapshot}, {"publish", publish}, {"fanout", fanOut}, {"forward", forwarding},
	{"shapes", shapes}, {"growth", growth}, {"routes", routes},
}

var (
	workDir string
	admin   *kadm.Client
)

func main() {
	if len(os.Args) > 2 && os.Args[1] == "peer" {
		peers[os.Args[2]](os.Args[3:])
		return
	}
	flag.Parse()
	workDir = must(os.MkdirTemp("", "tidemark-bench-"))
	defer func() { check(os.RemoveAll(workDir)) }()
	defer stopAll()
	shell("go build -C ../.. -o " + consolePath() + " ./cmd/console")
	if *brokers == "" {
		cluster := must(kafka.Launch(kafka.Options{FullSpeed: true}))
		defer cluster.Close()
		*brokers = cluster.Addr()
	}
	admin = kadm.NewClient(must(kgo.NewClient(kgo.SeedBrokers(*brokers))))
	fmt.Printf("%d cores, %s, medians of %d runs\n", runtime.NumCPU(), runtime.Version(), *runs)
	for _, section := range sections {
		if regexp.MustCompile(*only).MatchString(section.name) {
			log.Print(section.name)
			section.run()
		}
	}
}

// check panics, so that deferred calls still stop what was started.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// expect keeps a contender from winning by doing less.
func expect[T comparable](what string, got, want T) {
	if got != want {
		panic(fmt.Sprintf("%s: got %v, want %v", what, got, want))
	}
}
