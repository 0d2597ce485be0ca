// Package harness runs the built console for tests, and drives it by API and by browser.
package harness

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. It is long, because machines that run tests are busy.
const patience = 60 * time.Second

// Main runs a package's tests, then closes the browser that they shared.
func Main(m *testing.M) {
	m.Run()
	closeChromium()
}

// build compiles the console, with the race detector if the tests have it. Its
// place stays the same from run to run, so an unchanged one is not linked again.
var build = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(string(bytes.TrimSpace(module)))
	// Reading the folders tells go test that cached results depend on them.
	for _, dir := range []string{"cmd", "web", "handlers", "views", "static", "internal", "kafkacore", "migrations"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	info, _ := debug.ReadBuildInfo()
	race := fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
	dir := filepath.Join(cache, "tidemark-e2e", fmt.Sprintf("%.6x", sha256.Sum256([]byte(root+race))))
	command := exec.Command("go", "build", race, "-o", dir+string(filepath.Separator), "./cmd/console")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the console: %w\n%s", err, output)
	}
	return filepath.Join(dir, "console"), nil
})

// Command prepares the console with these arguments and no TIDEMARK_ variables.
// It is killed when the test ends.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := build()
	check(t, err)
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TIDEMARK_") })
	command.Env = append(command.Env, "GORACE=atexit_sleep_ms=0")
	return command
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a command of the console to its end.
func Run(t testing.TB, stdin string, args ...string) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	command := Command(t, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// File writes a file that lasts as long as the test, and returns its path.
func File(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
