package changes_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/changes"
)

// A writer races the change for its own keys, from before the preview until
// after the apply. Wherever its records fall, none may be lost: an undo gives
// each key the last value that the writer sent.
func TestUndoLosesNothingOfALiveWriter(t *testing.T) {
	const keys = 400
	b := kafka.Shared(t)
	for _, req := range []changes.Request{{}, {Atomic: true}, {Mode: changes.Replace}} {
		for _, how := range []changes.OnConflict{changes.Overwrite, changes.Skip} {
			c := open(t, b, b.Topic(t, 3, compact))
			first, want := numbered(keys, "1")
			c.apply(c.preview(changes.Request{}, first))

			var writing sync.WaitGroup
			var sent atomic.Int64
			client := b.Client(t, kgo.DefaultProduceTopic(c.topic), kgo.ProducerLinger(0))
			live, stop := context.WithCancel(t.Context())
			t.Cleanup(func() { stop(); writing.Wait() })
			writing.Go(func() {
				for i := 0; live.Err() == nil; i++ {
					key, value := fmt.Sprintf("k%05d", i*7%keys), fmt.Sprint("live-", i)
					record := kafka.Put(key, value)
					if want[key] = value; i%5 == 4 {
						record.Value = nil
						delete(want, key)
					}
					if err := client.ProduceSync(context.WithoutCancel(live), record).FirstErr(); err != nil {
						t.Error(err)
						return
					}
					sent.Add(1)
				}
			})

			file, _ := numbered(keys, `"wrong"`)
			change := c.preview(req, file)
			previewed := sent.Load()
			kafka.Eventually(t, "keys to move", func() bool { return sent.Load() > previewed+5 })
			_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
			conflicts(t, err)
			change = c.run(change, how, changes.Applied)
			stop()
			writing.Wait()

			written := 0
			for _, r := range b.Read(t, c.topic) {
				if strings.Contains(string(r.Value), "wrong") {
					written++
				}
			}
			equal(t, "keys written or skipped", written+change.Skipped, keys)
			c.apply(c.undo(change, changes.Skip))
			equal(t, "state after the undo", c.state(), want)
		}
	}
}
