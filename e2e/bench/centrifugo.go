package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

const centrifugoConfig = `{
  "http_server": {"address": "127.0.0.1", "port": %s},
  "log": {"level": "error"},
  "usage_stats": {"disabled": true},
  "uni_sse": {"enabled": true},
  "client": {"insecure": true, "queue_max_size": 16777216},
  "channel": {"without_namespace": {"allow_subscribe_for_anonymous": true, "allow_subscribe_for_client": true}},
  "consumers": [{"enabled": true, "name": "records", "type": "kafka", "kafka": {
    "brokers": [%q], "topics": [%[3]q], "consumer_group": %[3]q, "max_poll_records": 1000, "publication_data_mode": {"enabled": true}}}]
}`

func centrifugo(batching bool) proxy {
	binary := buildCentrifugo(batching)
	return func(topic string) (*process, string) {
		addr, config := kafka.FreeAddr(), filepath.Join(workDir, "centrifugo.json")
		_, port, err := net.SplitHostPort(addr)
		check(err)
		check(os.WriteFile(config, fmt.Appendf(nil, centrifugoConfig, port, *brokers, topic), 0o600))
		return start(addr, nil, binary, "--config", config), centrifugoPath
	}
}

// buildCentrifugo builds the release into the user's cache folder. Its open
// edition has no setting for write batching, though its library does, so for
// that a copy of the source gets the library's two options set.
func buildCentrifugo(batching bool) string {
	const release = "github.com/centrifugal/centrifugo/v6@v6.9.1"
	binary := filepath.Join(must(os.UserCacheDir()), "tidemark", fmt.Sprint("centrifugo-6.9.1-batching-", batching))
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	source := filepath.Join(workDir, filepath.Base(binary))
	check(os.CopyFS(source, os.DirFS(gjson.Get(shell("cd "+workDir+" && go mod download -json "+release), "Dir").String())))
	if batching {
		file, reply := filepath.Join(source, "internal", "client", "handler.go"), []byte("centrifuge.ConnectReply{\n")
		text := must(os.ReadFile(file))
		expect("places to set batching", bytes.Count(text, reply), 1)
		check(os.WriteFile(file, bytes.Replace(text, reply, append(reply, "WriteDelay: 25e6, MaxMessagesInFrame: -1,\n"...), 1), 0o600))
	}
	shell("go build -C " + source + " -o " + binary)
	return binary
}
