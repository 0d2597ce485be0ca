package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/java"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/e2e/need"
)

type composeService struct {
	Image       string
	Command     []string
	Environment map[string]string
	Ports       []string
	Healthcheck struct{ Test []string }
}

func (s composeService) variables() (list []string) {
	for name, value := range s.Environment {
		list = append(list, name+"="+value)
	}
	return list
}

// composeStack is docker-compose.yml and the Dockerfile's variables, with a
// free loopback address for each port and a new folder for each volume.
type composeStack struct {
	Services map[string]composeService
	imageEnv []string
	addrs    map[string]string // by the port in the file
}

func readComposeStack(t *testing.T) composeStack {
	stack := composeStack{addrs: map[string]string{}}
	volumes := strings.NewReplacer("/var/lib/kafka/data", t.TempDir(), "/data", t.TempDir())
	address := regexp.MustCompile(`(- )?(0\.0\.0\.0|127\.0\.0\.1|localhost|kafka):(\d{4,5})`)
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return address.ReplaceAllStringFunc(volumes.Replace(string(text)), func(found string) string {
			part := address.FindStringSubmatch(found)
			if part[1] != "" { // a published port
				return found
			}
			if stack.addrs[part[3]] == "" {
				stack.addrs[part[3]] = kafka.FreeAddr()
			}
			return stack.addrs[part[3]]
		})
	}
	if err := yaml.Unmarshal([]byte(read("../docker-compose.yml")), &stack); err != nil {
		t.Fatal(err)
	}
	stack.imageEnv = regexp.MustCompile(`TIDEMARK_\w+=\S+`).FindAllString(read("../Dockerfile"), -1)
	return stack
}

// startComposeKafka runs the class with which Apache's image turns variables
// into settings and formats the storage, and then the broker.
func startComposeKafka(t *testing.T, service composeService) {
	if service.Image != "apache/kafka:"+java.KafkaVersion {
		t.Fatalf("the image is %s, but the tests run Kafka %s", service.Image, java.KafkaVersion)
	}
	defaults, mounted, final := t.TempDir(), t.TempDir(), t.TempDir()
	for _, name := range []string{"log4j2.yaml", "tools-log4j2.yaml"} {
		if err := os.WriteFile(filepath.Join(defaults, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := func(main string, args ...string) *exec.Cmd {
		cmd, err := java.Program{Main: main, Artifacts: kafka.Artifacts}.Command(args...)
		if err != nil {
			t.Fatal(err)
		}
		cmd.Env = service.variables()
		return cmd
	}
	if output, err := command("kafka.docker.KafkaDockerWrapper", "setup", "-D", defaults, "-M", mounted, "-F", final).CombinedOutput(); err != nil {
		t.Fatalf("setting Kafka up: %v\n%s", err, output)
	}
	broker := command("kafka.Kafka", filepath.Join(final, "server.properties"))
	if err := broker.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = broker.Process.Kill()
		_ = broker.Wait()
	})
	check := service.Healthcheck.Test
	if filepath.Base(check[1]) != "kafka-cluster.sh" {
		t.Fatalf("the health check is %v", check)
	}
	// This is the class behind that script. It waits for the broker by itself.
	if output, err := command("org.apache.kafka.tools.ClusterTool", check[2:]...).CombinedOutput(); err != nil {
		t.Fatalf("Kafka's health check: %v\n%s", err, output)
	}
}

// TestComposeStack runs the file's own commands and settings as plain processes.
func TestComposeStack(t *testing.T) {
	need.Java(t)
	kcat, stack := need.Kcat(t), readComposeStack(t)
	published := map[string]string{}
	for name, service := range stack.Services {
		for _, port := range service.Ports {
			host, inside, _ := strings.Cut(strings.TrimPrefix(port, "127.0.0.1:"), ":")
			if stack.addrs[inside] == "" || host != inside {
				t.Fatalf("%s publishes %s, which is not a port of its own on loopback", name, port)
			}
			published[host] = stack.addrs[inside]
		}
	}
	startComposeKafka(t, stack.Services["kafka"])

	service := stack.Services["console"]
	env := append(stack.imageEnv, service.variables()...)
	console := harness.Start(t, env, service.Command...)
	console.AwaitLog(t, "The demo is ready")
	check := service.Healthcheck.Test
	if output, err := exec.Command(need.Program(t, check[1]), check[2:]...).CombinedOutput(); err != nil {
		t.Fatalf("the console's health check: %v\n%s", err, output)
	}

	printLink := harness.Command(t, "user", "link")
	printLink.Env = append(printLink.Env, env...)
	link, err := printLink.Output()
	if err != nil || !strings.HasPrefix(string(link), "http://"+published["8080"]) {
		t.Fatalf("the sign-in link is %q: %v", link, err)
	}
	b := console.As("").Browser(t)
	b.Open(strings.TrimSpace(string(link)))
	b.See("tbody", "fx-rates")

	write := exec.Command(kcat, "-P", "-b", published["9092"], "-t", "fx-rates", "-K", "=")
	write.Stdin = strings.NewReader(`XAU/USD={"rate":2650.5}` + "\n")
	if output, err := write.CombinedOutput(); err != nil {
		t.Fatalf("kcat: %v\n%s", err, output)
	}
	b.Open("http://" + published["8081"])
	b.See(".card", "2650.5")

	fromHost := kafka.Broker{Addrs: []string{published["9092"]}}
	admin := fromHost.Admin(t)
	kafka.Eventually(t, "the forwarder to dead-letter a shipment", func() bool {
		letters, err := admin.ListEndOffsets(t.Context(), "shipments-dead-letters")
		return err == nil && letters.Error() == nil && len(fromHost.Read(t, "shipments-dead-letters")) > 0
	})
}
