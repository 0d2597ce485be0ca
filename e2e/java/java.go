// Package java runs Java programs against artifacts from Maven, for tests,
// cross-checks and benchmarks.
package java

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/tidemark-kafka/tidemark/e2e/need"
)

// KafkaClient is the artifact of Apache Kafka's Java client.
const KafkaClient = "org.apache.kafka:kafka-clients:" + KafkaVersion

// KafkaVersion is the release of Apache Kafka that the tests use.
const KafkaVersion = "4.4.0"

// Classpath resolves artifacts ("group:name:version") and what they depend on
// into the user's cache folder, once, and returns a class path that holds them.
// An artifact that ends in ":type:classifier" is a bundle, and comes alone.
func Classpath(artifacts ...string) (string, error) {
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		part := strings.Split(artifact, ":")
		var packaging string
		if len(part) == 5 {
			packaging = "<type>" + part[3] + "</type><classifier>" + part[4] + "</classifier>" +
				"<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
		} else if len(part) != 3 {
			return "", fmt.Errorf("artifact %q is not group:name:version", artifact)
		}
		fmt.Fprintf(&dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>%s</dependency>", part[0], part[1], part[2], packaging)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "tidemark", "maven")
	dir := filepath.Join(cache, fmt.Sprintf("%.8x", sha256.Sum256([]byte(dependencies.String()))))
	jars := filepath.Join(dir, "jars")
	classpath := filepath.Join(jars, "*")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if _, err := os.Stat(jars); err == nil {
		return classpath, nil
	}

	// One lock for all, since Maven's own repository is not safe to share.
	lock := flock.New(filepath.Join(cache, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	if _, err := os.Stat(jars); err == nil {
		return classpath, nil
	}
	pom := "<project><modelVersion>4.0.0</modelVersion><groupId>tidemark</groupId><artifactId>tests</artifactId><version>1</version>" +
		"<dependencies>" + dependencies.String() + "</dependencies></project>"
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o644); err != nil {
		return "", err
	}
	mvn := exec.Command("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=partial")
	mvn.Dir = dir
	mvn.Env = append(os.Environ(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS"))
	if output, err := mvn.CombinedOutput(); err != nil {
		return "", fmt.Errorf("resolving %v: %w\n%s", artifacts, err, output)
	}
	return classpath, os.Rename(filepath.Join(dir, "partial"), jars)
}

// Program is a Java program and what it runs with.
type Program struct {
	// Main is a source file, or a class in one of the artifacts.
	Main      string
	Artifacts []string
	// FullSpeed is for benchmarks: the JVM keeps its optimising compiler, its
	// default collector and its default heap. Otherwise it is made cheap to start.
	FullSpeed bool
	// Flags are further options for the JVM.
	Flags []string
}

// Command returns the command that runs p with args.
func (p Program) Command(args ...string) (*exec.Cmd, error) {
	flags := []string{"-Dfile.encoding=UTF-8"}
	if !p.FullSpeed {
		flags = append(flags, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms96m", "-Xmx512m")
	}
	if len(p.Artifacts) > 0 {
		classpath, err := Classpath(p.Artifacts...)
		if err != nil {
			return nil, err
		}
		flags = append(flags, "-cp", classpath)
	}
	return exec.Command("java", slices.Concat(flags, p.Flags, []string{p.Main}, args)...), nil
}

// Run runs p to its end and returns its standard output. It skips the test
// where Java or Maven is missing.
func (p Program) Run(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	need.Java(t)
	cmd, err := p.Command(args...)
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", p.Main, err, &stderr)
	}
	return string(stdout)
}
