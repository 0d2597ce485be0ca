package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector keeps large caches from doubling the process's memory. They
// hold no pointers, so collecting often beside them costs little, where Go's
// default would let garbage grow as large as they are. It runs again after each
// collection. GOGC overrules it.
func paceCollector() {
	const freeGarbage = 192 << 20 // below this, the default holds
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	live, scanned := samples[0].Value.Uint64()+1, samples[1].Value.Uint64()
	debug.SetGCPercent(int(min(100, 100*max(freeGarbage, scanned+live/8)/live)))
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceCollector() }, struct{}{})
}
