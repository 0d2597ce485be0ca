package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

const adminToken = "the-benchmark-token-of-32-characters"

// process is a server that the benchmark started.
type process struct {
	*exec.Cmd
	url string
}

var running = map[*process]bool{}

// start runs a server and waits until it answers on addr, if it has one.
func start(addr string, env []string, command ...string) *process {
	p := &process{exec.Command(command[0], command[1:]...), "http://" + addr}
	var log bytes.Buffer
	p.Dir, p.Env, p.Stderr = workDir, append(os.Environ(), env...), &log
	check(p.Start())
	running[p] = true
	for deadline := time.Now().Add(time.Minute); addr != ""; time.Sleep(10 * time.Millisecond) {
		if response, err := http.Get(p.url + "/healthz"); err == nil {
			check(response.Body.Close())
			return p
		}
		if time.Now().After(deadline) {
			p.stop()
			panic(fmt.Sprintf("%s did not start: %s", command[0], &log))
		}
	}
	return p
}

func (p *process) stop() {
	check(p.Process.Kill())
	_ = p.Wait() // it was killed
	delete(running, p)
}

func stopAll() {
	for p := range running {
		p.stop()
	}
}

// memory reads VmRSS (resident now) or VmHWM (at its peak).
func (p *process) memory(field string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))
	return 1024 * must(strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64))
}

func (p *process) cpuSeconds() float64 {
	fields := strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid)))))
	return (must(strconv.ParseFloat(fields[13], 64)) + must(strconv.ParseFloat(fields[14], 64))) / 100
}

func consolePath() string { return filepath.Join(workDir, "console") }

// serve starts a console with default settings and a new store.
func serve(flags ...string) *process {
	addr := kafka.FreeAddr()
	command := []string{consolePath(), "serve", "--brokers", *brokers, "--listen", addr, "--data-dir", must(os.MkdirTemp(workDir, ""))}
	return start(addr, []string{"TIDEMARK_ADMIN_TOKEN=" + adminToken}, append(command, flags...)...)
}

const api = "/api/v1/clusters/default"

var client = &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 256, ReadBufferSize: 1024, WriteBufferSize: 1024}}

func (p *process) open(method, path string, body io.Reader) io.ReadCloser {
	request := must(http.NewRequest(method, p.url+path, body))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response := must(client.Do(request))
	if response.StatusCode >= 300 {
		panic(fmt.Sprintf("%s: %s: %.500s", path, response.Status, must(io.ReadAll(response.Body))))
	}
	return response.Body
}

func (p *process) do(method, path string, body io.Reader) string {
	answer := p.open(method, path, body)
	defer func() { check(answer.Close()) }()
	return string(must(io.ReadAll(answer)))
}

func (p *process) get(path string) string { return p.do(http.MethodGet, path, nil) }

// shell runs a command line to its end and returns what it printed.
func shell(line string) string { return output(exec.Command("bash", "-o", "pipefail", "-c", line)) }

func output(command *exec.Cmd) string {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		panic(fmt.Sprintf("%s: %v: %s", command, err, &stderr))
	}
	return strings.TrimSpace(string(out))
}

// peerCommand runs one of the peers in a process of its own, so that it starts as cold as the console does.
func peerCommand(name string, args ...string) []string {
	return append([]string{must(os.Executable()), "peer", name, *brokers}, args...)
}

// numbers reads the figures that a peer printed.
func numbers(text string) (f figures) {
	for field := range strings.FieldsSeq(text) {
		f = append(f, must(strconv.ParseFloat(field, 64)))
	}
	return f
}

func kcat(topic string) string {
	return fmt.Sprintf(`kcat -b %s -C -t %s -e -q -X fetch.wait.max.ms=10 -X queued.min.messages=1000000`, *brokers, topic)
}

func peakMemory(finished *exec.Cmd) float64 {
	return 1024 * float64(finished.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}
