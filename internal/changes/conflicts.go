package changes

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	conflictsListed = 100
	conflictsInText = 5
)

// Conflicts is the error for keys that others have changed.
type Conflicts struct {
	Count int
	Keys  []string // the first hundred, as the topic's format shows them
	// Others counts the keys that can still be written as planned.
	Others int
	since  string
}

func (k *Conflicts) add(l *lens, key []byte) {
	if k.Count++; len(k.Keys) < conflictsListed {
		k.Keys = append(k.Keys, l.Key(key).String())
	}
}

func (k *Conflicts) Error() string {
	var names []string
	for _, key := range k.Keys[:min(len(k.Keys), conflictsInText)] {
		names = append(names, strconv.Quote(printable(key)))
	}
	list := strings.Join(names, ", ")
	if k.Count > len(names) {
		list += fmt.Sprintf(" and %d more", k.Count-len(names))
	}
	return fmt.Sprintf("%s changed since %s: %s. Pass onConflict=skip to leave them and write the other %d, or onConflict=overwrite",
		keys(k.Count), k.since, list, k.Others)
}

func (k *Conflicts) problem() error {
	return problem.New(problem.Conflict, "%w", k).With("conflicts", k.Count).With("keys", k.Keys).With("others", k.Others)
}

func keys(n int) string {
	if n == 1 {
		return "1 key"
	}
	return strconv.Itoa(n) + " keys"
}

// resolve compares c with the topic's state. If keys have moved, it fails, or
// gives c a journal in which they are skipped or hold their new previous values.
func (s *Service) resolve(ctx context.Context, c *Change, st *state, l *lens, how OnConflict) error {
	conflicts := &Conflicts{since: "the preview"}
	var named map[xxh3.Uint128]bool
	if c.Mode == Replace {
		named = make(map[xxh3.Uint128]bool, c.ledger.Entries)
	}
	moved := func(e *entry) ([]kafkacore.Record, bool) {
		if e.kind == Skipped || e.flags&landed != 0 {
			return nil, false
		}
		current := st.Copies(e.key)
		return current, !holds(current, e.before) && (c.Status != Failed || !e.halfway(current))
	}
	newcomers := func(yield func(*entry) bool) {
		if named != nil {
			st.deletions(func(key xxh3.Uint128) bool { return named[key] })(yield)
		}
	}

	for e, err := range s.entries(ctx, c) {
		if err != nil {
			return err
		}
		if named != nil {
			named[xxh3.Hash128(e.key)] = true
		}
		if _, yes := moved(e); yes {
			conflicts.add(l, e.key)
		} else if e.kind < Skipped && e.flags&landed == 0 {
			conflicts.Others++
		}
	}
	for e := range newcomers {
		conflicts.add(l, e.key)
	}
	if conflicts.Count == 0 {
		return nil
	}
	if how == "" {
		return conflicts.problem()
	}

	w := s.newJournal(ctx)
	defer w.close()
	decide := func(e *entry, current []kafkacore.Record) error {
		if l.plan(c.ledger.Rules, e, current); how == Skip {
			e.kind = Skipped
		}
		return w.add(e)
	}
	for e, err := range s.entries(ctx, c) {
		if err != nil {
			return err
		}
		if current, yes := moved(e); yes {
			err = decide(e, current)
		} else {
			err = w.add(e)
		}
		if err != nil {
			return err
		}
	}
	for e := range newcomers {
		if err := decide(e, e.before); err != nil {
			return err
		}
	}
	return w.finish(c)
}
