package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/tidemark-kafka/tidemark/internal/config"
)

// load parses flags and a file into a command's settings, as the console does.
func load(t *testing.T, into interface{ Load(*kong.Context) error }, file string, flags ...string) error {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tidemark.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	parsed, err := kong.Must(into, kong.DefaultEnvars("TIDEMARK")).Parse(append(flags, "--config", path))
	if err != nil {
		return err
	}
	return into.Load(parsed)
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	t.Setenv("TIDEMARK_LISTEN", "variable:1")
	t.Setenv("TIDEMARK_DATA_DIR", "variable")
	var cfg config.Config
	err := load(t, &cfg, "listen: file:1\ndata-dir: file\ncache-memory: 2 GiB\nbrokers: [file:9092]\nread-only: true\n",
		"--listen", "flag:1", "--brokers", "a:1,b:2", "--read-only=false")
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%v %v %v %v %v %v", cfg.Listen, cfg.DataDir, cfg.CacheMemory, cfg.Default.Brokers, cfg.Default.ReadOnly, cfg.LogFormat)
	if want := "flag:1 variable 2 GiB [a:1 b:2] false text"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "brokers: [kafka:9092]\nbase-path: tools/kafka/\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, file := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", " \r\n"), utf16, "---\n" + clean + "---\n", strings.TrimSpace(clean)} {
		var cfg config.Config
		if err := load(t, &cfg, file); err != nil || cfg.BasePath != "/tools/kafka" || !slices.Equal(cfg.Default.Brokers, []string{"kafka:9092"}) {
			t.Errorf("%q gives %q, %q, %v", file, cfg.BasePath, cfg.Default.Brokers, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		"brokers: [a:1]\nlisen: x":                                         `line 2: unknown key "lisen"`,
		"clusters:\n\t- name: a":                                           "line 2 is indented with a tab",
		"brokers: [a:1]\nlisten:\u00a0x\nread-only: true":                  "line 2 has a no-break space",
		"brokers: [a:1]\nmax-streams: '5'":                                 `line 2: "5" must be a whole number`,
		"brokers: a:1":                                                     "line 1: a list is expected",
		"clusters: [{name: a, broker: x}]":                                 `unknown key "broker"`,
		"brokers: [a:1]\n---\nread-only: true":                             "second document",
		"brokers: [a:1]\n---\n---\nread-only: true":                        "second document",
		"brokers: [a:1]\nlisten: ''":                                       "listen",
		"brokers: [a:1]\ncache-memory: lots":                               `"lots" is not a size`,
		"brokers: [a:1]\ncache-memory: 512":                                "cache-memory",
		"brokers: [a:1]\nlog-format: xml":                                  "log-format",
		"brokers: [a:1]\ntls-cert: a.pem":                                  "tls-key",
		"brokers: [a:1]\npublic-url: example.com":                          "public-url",
		"brokers: [a:1]\nbase-path: /a b":                                  "base-path",
		"public-url: https://example.com/a\nbase-path: /b":                 "but base-path is /b",
		"database: ${TIDEMARK_TEST_UNSET}":                                 "${TIDEMARK_TEST_UNSET} is empty or not set",
		"":                                                                 "no cluster is given",
		"clusters: [{brokers: [a:1]}]":                                     "needs a name",
		"clusters: [{name: a}, {name: a}]":                                 `two clusters are named "a"`,
		"kafka-user: ops\nclusters: [{name: a}]":                           "outside any cluster",
		"brokers: [a:1]\ntopics: [{name: 'a[', partitioner: crc32}]":       `"a[" is not`,
		"brokers: [a:1]\ntopics: [{name: rates, partitioner: consistent}]": "murmur2 or crc32",
	} {
		var cfg config.Config
		err := load(t, &cfg, file)
		if err == nil {
			_, err = cfg.AllClusters()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestSecretsComeFromFilesAndVariablesAndDoNotPrint(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(path, []byte("\uFEFFfrom-file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DATABASE_URL", "from-variable")
	var cfg config.Config
	if err := load(t, &cfg, "database: ${DATABASE_URL}", "--kafka-password", "${file:"+path+"}"); err != nil {
		t.Fatal(err)
	}
	if cfg.Database != "from-variable" || cfg.Default.Password != "from-file" {
		t.Errorf("got %q and %q", string(cfg.Database), string(cfg.Default.Password))
	}
	if printed := fmt.Sprintf("%v %+v %#v", cfg, cfg, cfg); strings.Contains(printed, "from-") {
		t.Errorf("a secret prints: %s", printed)
	}
}

func TestACommandChoosesOneCluster(t *testing.T) {
	const file = `
read-only: true
clusters:
  - {name: live, brokers: [live:9092], topics: [{name: "rates*", partitioner: crc32}, {name: "*"}]}
  - {name: test, brokers: [test:9092]}`
	if err := load(t, &config.Connection{}, file); err == nil || !strings.Contains(err.Error(), "--cluster: live, test") {
		t.Errorf("without a choice: %v", err)
	}
	var c config.Connection
	if err := load(t, &c, file, "--cluster", "live", "--kafka-user", "ops"); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%v %v %v %q %q", c.Brokers, c.User, c.ReadOnly, c.Topic("rates.eu").Partitioner, c.Topic("orders").Partitioner)
	if want := `[live:9092] ops true "crc32" ""`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
