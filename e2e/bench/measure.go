package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// figures is what one run measured. The first is usually seconds.
type figures []float64

// race runs contenders in turn, so that all meet the same conditions, and returns the medians of each.
func race(contenders ...func() figures) []figures {
	samples := make([][]figures, len(contenders))
	for run := range *runs + 1 {
		for i, contender := range contenders {
			if f := contender(); run > 0 {
				samples[i] = append(samples[i], f)
			}
		}
	}
	medians := make([]figures, len(contenders))
	for i, all := range samples {
		for figure := range all[0] {
			var values []float64
			for _, f := range all {
				values = append(values, f[figure])
			}
			medians[i] = append(medians[i], percentile(values, 50))
		}
	}
	return medians
}

func percentile(values []float64, p int) float64 {
	slices.Sort(values)
	return values[len(values)*p/100]
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func timed(work func()) func() figures { return func() figures { return figures{seconds(work)} } }

func heading(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	row(columns...)
	row(slices.Repeat([]string{"---"}, len(columns))...)
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func comparison(title string) { heading(title, "Work", "Tidemark", "Beside", "", "Ratio", "Target") }

// faster reports how many times ours is faster; a target of 0 is none.
func faster(work string, ours float64, peer string, theirs, target float64) {
	row(work, duration(ours), peer, duration(theirs), fmt.Sprintf("%.2f× the speed", theirs/ours), verdict("≥", target, theirs/ours >= target))
}

// atMost reports ours as a multiple of theirs; a limit of 0 is none.
func atMost(work string, ours float64, peer string, theirs, limit float64, unit func(float64) string) {
	row(work, unit(ours), peer, unit(theirs), fmt.Sprintf("%.2f× as much", ours/theirs), verdict("≤", limit, ours/theirs <= limit))
}

func verdict(sign string, target float64, met bool) string {
	switch {
	case target == 0:
		return ""
	case met:
		return fmt.Sprintf("%s %g, met", sign, target)
	}
	return fmt.Sprintf("%s %g, **missed**", sign, target)
}

func duration(s float64) string {
	if s < 0.9995 {
		return fmt.Sprintf("%.3g ms", s*1000)
	}
	return fmt.Sprintf("%.3g s", s)
}

func size(bytes float64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.0f KB", bytes/1e3)
	}
	return fmt.Sprintf("%.0f MB", bytes/1e6)
}
