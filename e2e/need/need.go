// Package need skips tests whose outside programs are not installed.
// Under CI=true it fails them instead, so that CI never passes by skipping.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program returns the path of the first of names that is installed. A name
// may be a path with wildcards.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		matches, _ := filepath.Glob(name) // a bad pattern just matches nothing
		for _, candidate := range append(matches, name) {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed, and CI may not skip", names[0])
	}
	t.Skipf("%s is not installed", names[0])
	return ""
}

// Java needs a JDK and Maven.
func Java(t testing.TB) {
	t.Helper()
	Program(t, "javac")
	Program(t, "mvn")
}

// Chromium returns the path of Chromium or Chrome.
func Chromium(t testing.TB) string {
	t.Helper()
	return Program(t, "chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
}

// Kcat returns the path of kcat.
func Kcat(t testing.TB) string {
	t.Helper()
	return Program(t, "kcat")
}

// Nginx returns the path of nginx.
func Nginx(t testing.TB) string {
	t.Helper()
	return Program(t, "nginx", "/usr/sbin/nginx")
}

// PostgreSQL returns the folder that holds initdb and postgres.
func PostgreSQL(t testing.TB) string {
	t.Helper()
	return filepath.Dir(Program(t, "initdb", "/usr/lib/postgresql/*/bin/initdb"))
}
