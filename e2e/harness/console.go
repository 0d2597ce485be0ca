package harness

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// AdminToken is the TIDEMARK_ADMIN_TOKEN of every console under test.
const AdminToken = "admin-token-for-tests-0123456789abcdef"

// Console is a running console. Its Client calls it as the admin.
type Console struct {
	Client
	// Addr is the host and port that it listens on.
	Addr    string
	DataDir string

	args, env []string
	process   *exec.Cmd
	exited    chan struct{}
	log       transcript
}

// Serve runs "console serve" on a broker, with more flags, until the test ends.
func Serve(t testing.TB, broker *kafka.Broker, flags ...string) *Console {
	t.Helper()
	return Start(t, nil, append([]string{"serve", "--brokers", broker.Addr()}, flags...)...)
}

// Start runs "serve" or "demo" with more variables, as NAME=value, until the
// test ends. It gets a free port and a new data folder unless flags name others.
func Start(t testing.TB, env []string, args ...string) *Console {
	t.Helper()
	c := &Console{Addr: "127.0.0.1:0", DataDir: t.TempDir(), args: args, env: env}
	t.Cleanup(func() {
		c.Stop()
		if log := c.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Error("the console raced or panicked")
		}
		if t.Failed() {
			t.Logf("the console's log:\n%s", c.Log())
		}
	})
	c.Restart(t)
	return c
}

var listening = regexp.MustCompile(`listening\W+address\W+(\d[^\s"]+)\W+url\W+([^\s"]+)`)

// Restart stops the console if it runs, and starts it on the same port and data.
func (c *Console) Restart(t testing.TB) {
	t.Helper()
	c.Stop()
	earlier := len(c.Log())
	process, exited := Command(t, c.args...), make(chan struct{})
	process.Env = append(process.Env, "TIDEMARK_LISTEN="+c.Addr, "TIDEMARK_DATA_DIR="+c.DataDir, "TIDEMARK_ADMIN_TOKEN="+AdminToken)
	process.Env = append(process.Env, c.env...)
	process.Stdout, process.Stderr, process.Cancel = &c.log, &c.log, nil
	check(t, process.Start())
	c.process, c.exited = process, exited
	go func() {
		_ = process.Wait() // Stop reports the exit code
		close(exited)
	}()
	found := c.await(t, listening, earlier)
	c.Addr, c.Client = found[1], Client{URL: found[2], Token: AdminToken}
}

// AwaitLog waits until the console's output matches, and returns the match and its groups.
func (c *Console) AwaitLog(t testing.TB, pattern string) []string {
	t.Helper()
	return c.await(t, regexp.MustCompile(pattern), 0)
}

func (c *Console) await(t testing.TB, pattern *regexp.Regexp, from int) (found []string) {
	t.Helper()
	kafka.Eventually(t, "the console to print "+pattern.String(), func() bool {
		ended := c.Exited()
		if found = pattern.FindStringSubmatch(c.Log()[from:]); found == nil && ended {
			t.Fatalf("the console ended without printing %s", pattern)
		}
		return found != nil
	})
	return found
}

// Exited reports whether the process has ended.
func (c *Console) Exited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// Stop shuts the console down in good order, and returns its exit code.
func (c *Console) Stop() int { return c.end(syscall.SIGTERM) }

// Kill ends the console as a crash would.
func (c *Console) Kill() { c.end(os.Kill) }

func (c *Console) end(signal os.Signal) int {
	if c.process == nil {
		return 0
	}
	if c.process.Process.Signal(signal) != nil {
		_ = c.process.Process.Kill() // it has ended already, or this is Windows
	}
	<-c.exited
	return c.process.ProcessState.ExitCode()
}

// Log returns all that the console has printed, over all its starts.
func (c *Console) Log() string {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return c.log.text.String()
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}
