// Package changes is the one way in which a person writes to a topic.
//
// A change is previewed against the topic's state, journalled with the values
// that it replaces, applied, and can be undone. Kafka has no compare-and-set,
// so an apply checks for conflicts just before it writes, and reads the log
// afterwards to learn what landed and what it overwrote in between.
//
// Each call checks the rights of the caller in its context.
package changes

import (
	"fmt"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Status is how far a change has come.
type Status string

// The statuses. A failed change can be finished, by applying it again, or undone.
const (
	Previewed Status = "previewed"
	Applying  Status = "applying"
	Applied   Status = "applied"
	Failed    Status = "failed"
)

// Mode says how a change's records meet the topic.
type Mode string

// The modes.
const (
	Merge   Mode = "merge"   // set and delete the keys that are named; the last record of a key counts
	Replace Mode = "replace" // also delete every other key
	Append  Mode = "append"  // write the records as they are, with no diff and no undo
)

// OnConflict says what to do with keys that others have changed. The zero value stops.
type OnConflict string

// The ways past a conflict.
const (
	Skip      OnConflict = "skip"
	Overwrite OnConflict = "overwrite"
)

func (o OnConflict) check() error {
	if o != "" && o != Skip && o != Overwrite {
		return problem.New(problem.Invalid, "onConflict is skip or overwrite, not %q", o)
	}
	return nil
}

// Counts sums up a change. All but Records count keys; in an append, each
// record counts as added.
type Counts struct {
	Added     int `json:"added"`
	Changed   int `json:"changed"`
	Deleted   int `json:"deleted"`
	Unchanged int `json:"unchanged"`
	Skipped   int `json:"skipped"` // left alone because others had changed them

	Repeated   int `json:"repeated"`   // named more than once
	Retyped    int `json:"retyped"`    // with a field that changes its type
	LostFields int `json:"lostFields"` // with a field that goes
	Renewed    int `json:"renewed"`    // unchanged, but rewritten so that retention keeps them
	Overwrote  int `json:"overwrote"`  // written by others between the check for conflicts and our write

	Records int `json:"records"` // to write in all
}

// Change is one write to one topic. Its JSON is also how it is stored.
type Change struct {
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	Topic   string `json:"topic"`
	Status  Status `json:"status"`
	Title   string `json:"title"`
	File    *File  `json:"file,omitempty"`
	Mode    Mode   `json:"mode"`
	Atomic  bool   `json:"atomic"`
	// NoDiff says why an append has no diff and no undo.
	NoDiff string `json:"noDiff,omitempty"`
	// Inexact is set on a restore from a state that is not exact.
	Inexact *Inexact `json:"inexact,omitempty"`
	Counts
	Written int    `json:"written"`
	Error   string `json:"error,omitempty"`

	Author    string    `json:"author"`
	CreatedAt time.Time `json:"createdAt"`
	AppliedBy string    `json:"appliedBy,omitempty"`
	AppliedAt time.Time `json:"appliedAt,omitzero"`
	UndoOf    string    `json:"undoOf,omitempty"`
	UndoneBy  string    `json:"undoneBy,omitempty"`
	// Expired is set once the journal, and with it diff and undo, has been cleaned up.
	Expired bool `json:"expired,omitempty"`

	number  int64
	version int
	turn    int64
	settled bool
	journal string
	ledger  ledger
}

// ledger is what applying a change needs beside its journal.
type ledger struct {
	TopicID    string `json:"topicId"`
	Partitions int    `json:"partitions"`
	Entries    int    `json:"entries"`
	Guarded    bool   `json:"guarded,omitempty"`
	Rules      rules  `json:"rules"`
	// UndoneTurn is the attempt that an undo takes back.
	UndoneTurn int64 `json:"undoneTurn,omitempty"`
	// WrittenBefore counts the records of earlier attempts, which an aborted transaction leaves.
	WrittenBefore int `json:"writtenBefore,omitempty"`
	// From is where the part of the log begins that may hold writes the journal does not know of.
	From kafkacore.Offsets `json:"from,omitempty"`
}

// NeedsConfirm reports whether applying takes the topic's name.
func (c *Change) NeedsConfirm() bool { return c.ledger.Guarded && c.Deleted > 0 }

// CheckApply says why a change that is previewed or has failed cannot be applied.
func (c *Change) CheckApply() error {
	if c.UndoneBy != "" {
		return problem.New(problem.Conflict, "this change has been undone, so it cannot be finished")
	}
	return c.checkJournal()
}

// CheckUndo says why the change cannot be undone.
func (c *Change) CheckUndo() error {
	switch {
	case c.Mode == Append:
		return problem.New(problem.Conflict, "an append cannot be undone")
	case c.Status == Previewed:
		return problem.New(problem.Conflict, "this change has not been applied, so there is nothing to undo")
	case c.Status == Applying:
		return problem.New(problem.Conflict, "this change is still being applied")
	}
	return c.checkJournal()
}

func (c *Change) checkJournal() error {
	switch {
	case c.Expired:
		return problem.New(problem.Conflict, "the values of this change are past the undo retention and have been cleaned up")
	case c.version > journalVersion:
		return problem.New(problem.Conflict, "this change was made by a newer release of Tidemark")
	}
	return nil
}

// describe is the change for the audit log. It holds no key or value.
func (c *Change) describe() string {
	text := "change " + c.ID
	if c.File != nil && c.File.Name != "" {
		text += " from " + c.File.Name
	}
	if c.UndoOf != "" {
		text += ", the undo of " + c.UndoOf
	}
	if c.Mode == Append {
		return fmt.Sprintf("%s: %d appended", text, c.Added)
	}
	text = fmt.Sprintf("%s: %d added, %d changed, %d deleted", text, c.Added, c.Changed, c.Deleted)
	if c.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", c.Skipped)
	}
	if c.Overwrote > 0 {
		text += fmt.Sprintf("; overwrote %d that others had just written", c.Overwrote)
	}
	return text
}
